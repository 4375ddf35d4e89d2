-- An object, attribute or relation that a sentence asserts of the scene, for an image's ten best captions.

with unnested as (
    select
        run,
        image_id,
        unnest(claim_list) as one
    from staging.claims
),

verdicts as (
    select
        run,
        image_id,
        unnest(claim_verdicts, max_depth := 2)
    from staging.judge
)

select
    unnested.run,
    unnested.image_id,
    unnested.image_id || '#' || one.rank as caption_id,
    one.rank,
    one.sentence_number,
    one.claim,
    ['object', 'attribute', 'relation'][len(one.claim)] as kind,
    one.is_supported,
    verdicts.p_true,
    verdicts.is_false
from unnested
left join verdicts
    on unnested.run = verdicts.run and unnested.image_id = verdicts.image_id and one.rank = verdicts.rank
        and one.sentence_number = verdicts.sentence_number and one.claim = verdicts.claim
