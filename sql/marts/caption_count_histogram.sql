-- A number of captions per image, from the run's fewest to its most, and how many images kept that many.

with counted as (
    select
        run,
        caption_count,
        count(*) as image_count
    from staging.stg_images
    group by run, caption_count
),

bins as (
    select
        run,
        unnest(generate_series(min(caption_count), max(caption_count))) as caption_count
    from counted
    group by run
)

select
    run,
    caption_count,
    coalesce(counted.image_count, 0) as image_count
from bins
left join counted using (run, caption_count)
order by run, caption_count
