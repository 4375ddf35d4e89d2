-- A caption without a box, as it is compared with those of other photos.

with unnested as (
    select
        run,
        image_id,
        coalesce(image_hash, image_id) as photo,
        unnest(captions) as kept
    from staging.stg_images
)

select
    run,
    image_id,
    photo,
    kept.rank,
    lower(trim(regexp_replace(kept.caption, '\s\s+|[\t\n\r]', ' ', 'g'))) as text
from unnested
where kept.x is null
