-- Each object whose mentions could be judged, with the images in which it was invented.

select
    object,
    list(distinct image_id) filter (is_hallucinated) as image_ids
from mentions
where is_hallucinated is not null
group by object
