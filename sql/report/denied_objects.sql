-- The objects that the judge denies in the most images.

select
    claim as terms,
    count(distinct image_id) as image_count
from claims
where is_false and kind = 'object'
group by claim
order by image_count desc, claim
limit 12
