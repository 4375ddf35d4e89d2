-- The images to score against their references.

select
    score_item as item,
    image_id,
    list_transform(captions, lambda kept: kept.caption) as texts,
    list_transform(reference_list, lambda reference: reference.caption) as reference_texts
from staging.stg_images
where score_item is not null
