-- A caption that has been scored against its image's references.

with unnested as (
    select
        run,
        image_id,
        unnest(caption_scores) as scored
    from staging.stg_image_scores
)

select
    run,
    image_id,
    scored.rank,
    scored.mso_reference,
    scored.nearest_reference,
    scored.spice,
    scored.spice_delta
from unnested
