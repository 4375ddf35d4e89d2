-- A defect of a caption. A caption may have several, and an image without any caption has `empty`.

with unnested as (
    select
        run,
        image_id,
        unnest(defect_list) as one
    from staging.defects
)

select
    run,
    image_id,
    image_id || '#' || one.rank as caption_id,
    one.defect,
    one.detail
from unnested
