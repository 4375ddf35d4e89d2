-- A distinct tuple of an image's captions or of its mirror image's, and which of the two has it.

with pairs as (
    select
        images.run,
        images.image_id,
        images.captions as original_captions,
        mirrored.captions as mirrored_captions
    from staging.stg_images as images
    inner join parts.outcomes as mirrored
        on images.bases['mirrored_outcomes'] = mirrored.basis and images.outcome_item = mirrored.item
    where mirrored.reason is null
),

texts as (
    select run, image_id, false as is_mirrored, unnest(original_captions).caption as caption from pairs
    union
    select run, image_id, true as is_mirrored, unnest(mirrored_captions).caption as caption from pairs
),

parsed as (
    select
        texts.run,
        texts.image_id,
        texts.is_mirrored,
        unnest(phrases.tuples) as tuple
    from texts
    inner join staging.phrases as phrases on texts.run = phrases.run and texts.caption = phrases.item
)

select
    run,
    image_id,
    tuple,
    bool_or(not is_mirrored) as is_in_original,
    bool_or(is_mirrored) as is_in_mirrored
from parsed
group by run, image_id, tuple
