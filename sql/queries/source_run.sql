-- What `curate` must know of a source run. A dense one has boxes, or else many short phrases an image.
-- Several sentences an image, as people or a sampling model write them, are rivals and no set.

select
    count(*) as image_count,
    coalesce(sum(caption_count), 0)::bigint as captions,
    coalesce(count(box_frame) > 0 or (
        avg(caption_count) >= 3
        and avg(list_avg([len(string_split(one.caption, ' ')) for one in captions])) < 7
        and (select coalesce((settings ->> 'samples')::integer, 1) = 1 from parts.run_records)
    ), false) as is_dense,
    count(references_hash) > 0 as "references",
    coalesce(bool_or(len([one for one in reference_list if one.x is not null]) > 0), false) as reference_boxes,
    count(path) > 0 as images,
    count(objects) > 0 as objects
from staging.stg_images
