-- A kept caption.

with unnested as (
    select
        run,
        image_id,
        file_name,
        unnest(captions) as kept
    from staging.stg_images
)

select
    run,
    image_id,
    file_name,
    image_id || '#' || kept.rank as caption_id,
    kept.rank,
    kept.caption,
    kept.x,
    kept.y,
    kept.w,
    kept.h,
    kept.score
from unnested
