-- The captions behind the thesis's shares.

select
    count(*) as captions,
    count(distinct caption) as different,
    count(is_creative) as compared,
    count(*) filter (not is_creative) as memorised,
    count(*) filter (is_creative) as creative,
    count(spice) as scored,
    count(*) filter (spice = 0) as unconfirmed,
    count(*) filter (is_distinct) as distinct_ones,
    count(*) filter (is_selected) as selected
from caption_analysis
