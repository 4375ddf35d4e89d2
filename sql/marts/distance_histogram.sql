-- A word-level Levenshtein distance from the training captions, from 0 to the run's greatest, and how many
-- captions lie at it.

with counted as (
    select
        run,
        levenshtein,
        count(*) as size
    from caption_analysis
    where levenshtein is not null
    group by run, levenshtein
),

bins as (
    select
        run,
        unnest(generate_series(0, max(levenshtein)::integer))::integer as levenshtein
    from counted
    group by run
)

select
    run,
    levenshtein,
    coalesce(size, 0) as caption_count,
    coalesce(size, 0) / sum(size) over (partition by run) as share
from bins
left join counted using (run, levenshtein)
order by run, levenshtein
