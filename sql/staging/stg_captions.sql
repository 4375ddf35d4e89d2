-- A kept caption.

with unnested as (
    select
        run,
        image_id,
        file_name,
        answers,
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
    kept.score,
    coalesce([one.text for one in answers if list_contains(one.ranks, kept.rank)][1], kept.caption) as raw_caption
from unnested
