-- A kept caption's words and tuples.

select
    kept.run,
    kept.image_id,
    kept.caption_id,
    kept.rank,
    kept.caption,
    phrases.normalised,
    phrases.content_words,
    phrases.tuples
from staging.stg_captions as kept
inner join staging.phrases as phrases on kept.run = phrases.run and kept.caption = phrases.item
