-- A COCO object that a caption claims to be there. Denials and colours are none.

with unnested as (
    select
        run,
        image_id,
        truth,
        unnest(mention_list) as one
    from staging.chair_corrected
)

select
    unnested.run,
    unnested.image_id,
    kept.caption_id,
    one.rank,
    one.word,
    one.object,
    one.is_hallucinated,
    one.char_start,
    one.char_end,
    one.char_start / length(kept.caption) as position,
    truth,
    case when truth = 'objects' then one.is_hallucinated end as is_invented
from unnested
inner join staging.stg_captions as kept
    on unnested.run = kept.run and unnested.image_id = kept.image_id and one.rank = kept.rank
