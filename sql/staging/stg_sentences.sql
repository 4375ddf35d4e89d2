-- A sentence with the thesis's analyses. Where an image has no paragraph, they are those of its captions.

with unnested as (
    select
        run,
        image_id,
        unnest(sentence_list) as one
    from staging.sentences
),

plain_images as (
    select run, image_id from staging.stg_images where not may_have_paragraph
)

select
    run,
    image_id,
    one.*
from unnested
union all by name
select
    run,
    image_id,
    rank,
    1 as sentence_number,
    caption as sentence,
    0 as char_start,
    length(caption)::integer as char_end,
    false as is_repeated,
    levenshtein,
    nearest_training_caption,
    mso_training,
    mso_reference,
    nearest_reference,
    spice,
    spice_delta,
    is_selected
from caption_analysis
semi join plain_images using (run, image_id)
where regexp_matches(caption, '[\p{L}\p{N}]')
