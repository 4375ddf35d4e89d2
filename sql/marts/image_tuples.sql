-- A merged tuple of an image's pooled captions or references, with SPICE's verdict on it.

with verdicts as (
    select run, image_id, 'matched' as verdict, unnest(matched_tuples) as tuple from staging.scores
    union all
    select run, image_id, 'wrong' as verdict, unnest(wrong_tuples) as tuple from staging.scores
    union all
    select run, image_id, 'missed' as verdict, unnest(missed_tuples) as tuple from staging.scores
)

select
    run,
    image_id,
    verdict,
    tuple,
    ['object', 'attribute', 'relation'][len(tuple)] as kind
from verdicts
