-- A reference caption of a run's image, with its tuples.

with unnested as (
    select
        run,
        image_id,
        generate_subscripts(reference_list, 1) as reference_number,
        unnest(reference_list) as reference
    from staging.stg_images
)

select
    unnested.run,
    unnested.image_id,
    unnested.reference_number,
    unnested.reference.caption,
    unnested.reference.x,
    unnested.reference.y,
    unnested.reference.w,
    unnested.reference.h,
    phrases.tuples
from unnested
left join staging.phrases as phrases on unnested.run = phrases.run and unnested.reference.caption = phrases.item
