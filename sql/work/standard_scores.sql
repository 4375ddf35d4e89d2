-- The images whose best caption is scored as a whole-image caption. One that kept none scores as empty.

select
    standard_item as item,
    image_id,
    best_caption,
    list_transform(reference_list, lambda reference: reference.caption) as reference_texts
from staging.stg_images
where standard_item is not null
