-- The phrases of at most $1 words that the model says of several images, and the share of their uses that
-- the training captions lack. A share of the phrases themselves would grow with the run, as its tail does.

with habitual as (
    select
        caption,
        count(distinct image_id) as image_count,
        bool_or(is_creative) as is_absent
    from caption_analysis
    where is_creative is not null
    group by caption
    having image_count > 1 and len(string_split(trim(caption), ' ')) <= $1 and trim(caption) != ''
)

select
    count(*) as phrase_count,
    coalesce(sum(image_count) filter (is_absent), 0) / sum(image_count) as absent_share,
    first(caption order by image_count desc, caption) filter (is_absent) as example
from habitual
