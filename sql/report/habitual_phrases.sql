-- Of the phrases that the model says of at least $1 images, those that the training captions lack.

with habitual as (
    select
        caption,
        count(distinct image_id) as image_count,
        bool_or(is_creative) as is_absent
    from caption_analysis
    where is_creative is not null
    group by caption
    having image_count >= $1
)

select
    count(*) as phrase_count,
    count(*) filter (is_absent) as absent_count,
    first(caption order by image_count desc, caption) filter (is_absent) as example
from habitual
