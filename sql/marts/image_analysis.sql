-- An image of a run, also one that kept no caption. Rejected images are in `rejected`.

with wordings as (
    select
        run,
        image_id,
        count(distinct normalised) as unique_caption_count,
        count(distinct content_words) as unique_word_set_count
    from staging.stg_caption_words
    group by run, image_id
)

select
    images.run,
    images.image_id,
    images.file_name,
    images.path,
    images.image_hash,
    images.width,
    images.height,
    images.box_frame,
    len(images.reference_list) as reference_count,
    images.caption_count,
    wordings.unique_caption_count,
    wordings.unique_word_set_count,
    1 - wordings.unique_word_set_count / images.caption_count as redundancy,
    {declared_columns}
from staging.stg_images as images
left join wordings on images.run = wordings.run and images.image_id = wordings.image_id
{declared_joins}
