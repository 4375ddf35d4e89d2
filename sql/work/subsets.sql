-- The images on which the chosen captions are compared with other subsets.

select
    images.scored_outcome_item as item,
    images.image_id,
    selections.choice_order,
    selections.selected_count,
    list_transform(images.captions, lambda kept: kept.caption) as texts,
    list_transform(images.reference_list, lambda reference: reference.caption) as reference_texts
from staging.stg_images as images
inner join parts.selections as selections on images.outcome_item = selections.item
where images.scored_outcome_item is not null
