-- A word-level Levenshtein distance from the training captions, and how many captions lie at it.

select
    run,
    levenshtein,
    count(*) as caption_count,
    count(*) / sum(count(*)) over (partition by run) as share
from caption_analysis
where levenshtein is not null
group by run, levenshtein
order by run, levenshtein
