-- The images to caption. Copies of one file are captioned once.

select
    outcome_item as item,
    min(image_id) as image_id,
    arg_min(path, image_id) as path,
    any_value(image_hash) as image_hash,
    arg_min(reference_list, image_id) as reference_list,
    any_value(given_caption) as given_caption
from parts.manifest
group by outcome_item
