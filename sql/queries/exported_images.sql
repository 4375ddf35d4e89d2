-- The images of an export, each with its captions. A file name that two images have names neither.

with namesakes as (
    select file_name from parts.manifest group by file_name having count(*) > 1
),

sources as (
    select image_id, source_run from parts.decisions where rank = 1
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
    images.position
from staging.stg_images as images
left join staging.selections as selections on images.image_id = selections.image_id
left join namesakes on images.file_name = namesakes.file_name
left join sources on images.image_id = sources.image_id
