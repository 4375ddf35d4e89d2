-- The images whose mentions of objects could be judged, by what they were judged against.

select
    truth,
    list(image_id) as image_ids
from staging.chair_corrected
where truth in ('objects', 'references')
group by truth
