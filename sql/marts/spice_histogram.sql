-- A bin of single-caption SPICE, 0.01 wide, from 0 to the run's highest, for creative and for memorised captions.

with counted as (
    select
        run,
        is_creative,
        floor(round(spice * 100, 9))::bigint as bin,
        count(*) as size
    from caption_analysis
    where spice is not null
    group by run, is_creative, bin
),

highest as (
    select distinct
        run,
        is_creative,
        max(bin) over (partition by run) as last_bin
    from counted
),

bins as (
    select
        run,
        is_creative,
        unnest(generate_series(0, least(last_bin, 100))) as bin
    from highest
)

select
    bins.run,
    bins.is_creative,
    bins.bin / 100 as bin_start,
    coalesce(size, 0) as caption_count,
    coalesce(size, 0) / sum(size) over (partition by bins.run, bins.is_creative) as share,
    least(bins.bin + 1, 100) / 100 as bin_end
from bins
left join counted
    on bins.run = counted.run and bins.is_creative is not distinct from counted.is_creative and bins.bin = counted.bin
order by bins.run, bins.is_creative, bin_start
