-- The images whose boxes can be matched to their references' boxes, for dense-captioning mAP.

select
    scored_outcome_item as item,
    image_id,
    width,
    height,
    captions,
    reference_list
from staging.stg_images
where
    list_bool_or(list_transform(reference_list, lambda reference: reference.x is not null))
    and (box_frame = 'source' or caption_count = 0)
