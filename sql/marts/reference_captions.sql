-- A reference caption of a run's image, with its tuples.

with unnested as (
    select
        run,
        image_id,
        phrases_basis,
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
left join parts.phrases as phrases
    on unnested.phrases_basis = phrases.basis and unnested.reference.caption = phrases.item
