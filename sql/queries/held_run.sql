-- What a run's list of images brings along.

select
    count(*) as images,
    (select coalesce(sum(caption_count), 0)::bigint from staging.stg_images) as captions,
    count(references_hash) > 0 as has_references,
    bool_or(len([one for one in reference_list if one.x is not null]) > 0) as has_reference_boxes,
    count(image_hash) > 0 as has_images,
    count(objects) > 0 as has_objects
from parts.manifest
