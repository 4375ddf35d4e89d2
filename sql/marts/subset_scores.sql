-- A subset of an image's captions, chosen by one method, with its pooled SPICE.

with unnested as (
    select
        run,
        image_id,
        unnest(subset_scores) as subset
    from staging.subsets
)

select
    run,
    image_id,
    subset.method,
    subset.subset_size,
    subset.spice
from unnested
