-- The images to choose captions for, which needs no references.

select
    outcome_item as item,
    image_id,
    captions,
    list_transform(captions, lambda kept: kept.caption) as texts
from staging.stg_images
