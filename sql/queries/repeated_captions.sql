-- The commonest texts that stand on several photos. Hashes are counted, since texts may be long.

with repeated as (
    select
        hash(text) as text_hash,
        count(distinct hash(photo)) as photo_count
    from staging.stg_unboxed_texts
    where text != ''
    group by text_hash
    having photo_count > 1
    order by photo_count desc, text_hash
    limit 100000
)

select distinct
    texts.text,
    repeated.photo_count
from staging.stg_unboxed_texts as texts
inner join repeated on hash(texts.text) = repeated.text_hash
order by repeated.photo_count desc, texts.text
