-- How many creative and memorised captions have each SPICE score.

select
    spice,
    count_if(is_creative)::bigint as creative,
    count_if(not is_creative)::bigint as memorised
from caption_analysis
where spice is not null and is_creative is not null
group by spice
