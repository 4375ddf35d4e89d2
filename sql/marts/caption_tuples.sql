-- A scene-graph tuple of a kept caption.

with unnested as (
    select
        run,
        image_id,
        caption_id,
        caption,
        unnest(tuples) as tuple
    from staging.stg_caption_words
)

select
    run,
    image_id,
    caption_id,
    caption,
    tuple,
    ['object', 'attribute', 'relation'][len(tuple)] as kind,
    tuple[1] as subject,
    tuple[2] as predicate,
    tuple[3] as object
from unnested
