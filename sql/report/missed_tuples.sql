-- The references' tuples that no caption has, in the most images. Some are no claims, so there are spares.

select
    kind,
    tuple as terms,
    count(distinct image_id) as image_count
from image_tuples
where verdict = 'missed'
group by kind, tuple
qualify row_number() over (partition by kind order by count(distinct image_id) desc, tuple) <= 40
order by image_count desc, tuple
