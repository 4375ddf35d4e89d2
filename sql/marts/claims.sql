-- An object, attribute or relation that a sentence asserts of the scene, for an image's ten best captions.

with unnested as (
    select
        run,
        image_id,
        unnest(claim_list) as one
    from staging.claims
)

select
    run,
    image_id,
    image_id || '#' || one.rank as caption_id,
    one.rank,
    one.sentence_number,
    one.claim,
    ['object', 'attribute', 'relation'][len(one.claim)] as kind,
    one.is_supported
from unnested
