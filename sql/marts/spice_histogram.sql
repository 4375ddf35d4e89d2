-- A bin of single-caption SPICE, 0.01 wide, for creative and for memorised captions.

select
    run,
    is_creative,
    floor(round(spice * 100, 9)) / 100 as bin_start,
    count(*) as caption_count,
    count(*) / sum(count(*)) over (partition by run, is_creative) as share
from caption_analysis
where spice is not null
group by run, is_creative, bin_start
order by run, is_creative, bin_start
