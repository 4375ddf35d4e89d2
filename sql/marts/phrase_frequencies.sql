-- A distinct normalised caption: its frequency in a run's output beside that in the training captions.

with counted as (
    select
        worded.run,
        worded.normalised as phrase,
        count(*) as output_count,
        max(novelty.training_count) as training_count
    from staging.stg_caption_words as worded
    left join staging.novelty as novelty on worded.run = novelty.run and worded.caption = novelty.item
    group by worded.run, worded.normalised
)

select
    counted.run,
    counted.phrase,
    counted.output_count,
    counted.output_count / sum(counted.output_count) over (partition by counted.run) as output_share,
    counted.training_count,
    counted.training_count / records.training_size as training_share
from counted
inner join parts.run_records as records on counted.run = records.run
