-- The ten tuples of each kind that are wrong, and that are missed, in the most images.

select
    verdict,
    kind,
    tuple,
    count(distinct image_id) as image_count
from image_tuples
where verdict != 'matched'
group by verdict, kind, tuple
qualify row_number() over (partition by verdict, kind order by count(distinct image_id) desc, tuple) <= 10
order by verdict, kind, image_count desc, tuple
