-- The images of an export, each with its captions. A file name that two images have names neither.

with namesakes as (
    select file_name from parts.manifest group by file_name having count(*) > 1
),

sources as (
    select
        image_id,
        any_value(source_run) filter (rank = 1) as source_run,
        list_sort(list(trim(source_caption)) filter (decision != 'kept' and source_rank = 1)) as former_captions
    from parts.decisions
    group by image_id
)

select
    images.image_id,
    case when namesakes.file_name is null then images.file_name end as file_name,
    images.path,
    images.image_hash,
    images.metadata,
    images.width,
    images.height,
    {captions} as captions,
    sources.source_run,
    sources.former_captions,
    images.position
from staging.stg_images as images
left join staging.selections as selections on images.image_id = selections.image_id
left join namesakes on images.file_name = namesakes.file_name
left join sources on images.image_id = sources.image_id
