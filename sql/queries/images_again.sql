-- The images of a run that have a caption which meets a condition, each with its best such caption.

with met as (
    select
        image_id,
        arg_min(caption, rank) as caption
    from (select image_id, rank, caption, {only} as is_met from caption_analysis)
    where is_met
    group by image_id
)

select
    images.image_id,
    images.file_name,
    images.path,
    images.reference_list,
    images.metadata,
    images.objects,
    coalesce(met.caption, '') as caption
from staging.stg_images as images
left join met on images.image_id = met.image_id
where met.image_id is not null or (images.caption_count = 0 and {takes_bare})
order by images.position, images.image_id
