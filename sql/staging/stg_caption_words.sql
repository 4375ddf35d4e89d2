-- A kept caption's words and tuples.

select
    kept.run,
    kept.image_id,
    kept.caption_id,
    kept.rank,
    kept.caption,
    kept.novelty_basis,
    phrases.normalised,
    phrases.content_words,
    phrases.tuples
from staging.stg_captions as kept
inner join parts.phrases as phrases on kept.phrases_basis = phrases.basis and kept.caption = phrases.item
