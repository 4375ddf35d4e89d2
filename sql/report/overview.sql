-- The run's row, with what its captions carry.

with carried as (
    select
        count(x) as box_count,
        count(score) as score_count,
        coalesce(max(rank), 0) as most_captions
    from captions
)

select
    runs.listed_count,
    runs.image_count,
    runs.scored_count,
    runs.caption_count,
    runs.rejected_count,
    carried.box_count,
    carried.score_count,
    carried.most_captions
from runs
cross join carried
