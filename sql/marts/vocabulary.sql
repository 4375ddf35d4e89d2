-- A word that a run's captions use.

with used as (
    select
        run,
        unnest(string_split(normalised, ' ')) as word
    from staging.stg_caption_words
    where normalised != ''
)

select
    run,
    word,
    count(*) as output_count
from used
group by run, word
