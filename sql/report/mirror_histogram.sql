-- Images by the share of their tuples that mirroring changes, in bins of 10 %.

select
    least(floor(round(tuple_change * 10, 9)), 9) * 10 as bin_start,
    count(*) as image_count
from mirror_images
group by bin_start
order by bin_start
