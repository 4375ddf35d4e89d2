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
    len(list_filter(scored.caption_scores, lambda one: one.spice_delta > 0)) as distinct_count,
    scored.spice_all,
    scored.spice_distinct,
    scored.spice_distinct / nullif(scored.spice_all, 0) as distinct_ratio,
    len(subsets.selected_ranks) as selected_count,
    list_filter(subsets.subset_scores, lambda one: one.method = 'selected')[1].spice as spice_selected,
    len(subsets.oracle_ranks) as oracle_count,
    list_filter(subsets.subset_scores, lambda one: one.method = 'oracle')[1].spice as spice_oracle,
    scored.spice_object,
    scored.spice_attribute,
    scored.spice_relation,
    scored.spice_color,
    scored.spice_count,
    scored.spice_size
from staging.stg_images as images
left join wordings on images.run = wordings.run and images.image_id = wordings.image_id
left join staging.stg_image_scores as scored on images.run = scored.run and images.image_id = scored.image_id
left join staging.stg_image_subsets as subsets on images.run = subsets.run and images.image_id = subsets.image_id
