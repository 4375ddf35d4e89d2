-- The mean pooled SPICE of a method's first so many captions of each image.

with unnested as (
    select
        run,
        unnest(curves) as curve
    from staging.subsets
),

points as (
    select
        run,
        curve.method,
        unnest(curve.sizes) as subset_size,
        unnest(curve.scores) as spice
    from unnested
)

select
    run,
    method,
    subset_size,
    avg(spice) as spice
from points
group by run, method, subset_size
order by run, method, subset_size
