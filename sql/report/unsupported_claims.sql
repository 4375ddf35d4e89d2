-- The ten claims of each kind that no reference makes, in the most images.

select
    kind,
    claim as terms,
    count(distinct image_id) as image_count
from claims
where not is_supported
group by kind, claim
qualify row_number() over (partition by kind order by count(distinct image_id) desc, claim) <= 10
order by image_count desc, claim
