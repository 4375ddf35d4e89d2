-- Each object whose mentions could be judged by $1, objects or references, with the images that lack it.

select
    object,
    list(distinct image_id) filter (is_hallucinated) as image_ids
from mentions_corrected
where truth = $1
group by object
