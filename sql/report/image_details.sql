-- The images that $1 lists, in that order, each with its captions and references.

with wanted as (
    select
        unnest($1::varchar[]) as image_id,
        generate_subscripts($1::varchar[], 1) as position
),

listed_captions as (
    select
        image_id,
        list({
            'rank': rank,
            'text': caption,
            'box': if(x is null, null, [round(x, 2), round(y, 2), round(w, 2), round(h, 2)]),
            'score': round(score, 2),
            'delta': round(spice_delta, 8),
            'distance': levenshtein,
            'training': nearest_training_caption,
            'reference': nearest_reference,
            'distinct': is_distinct,
            'selected': is_selected,
            'novel': is_creative,
            'added': $caption_analysis
        } order by rank) as captions
    from caption_analysis
    semi join wanted using (image_id)
    group by image_id
),

listed_references as (
    select
        image_id,
        list(caption order by reference_number) as reference_texts
    from reference_captions
    semi join wanted using (image_id)
    group by image_id
)

select
    images.image_id,
    images.file_name,
    images.path,
    images.image_hash,
    images.width,
    images.height,
    images.box_frame,
    images.spice_all,
    images.spice_distinct,
    images.spice_selected,
    $image_analysis as added,
    coalesce(listed_captions.captions, []) as captions,
    coalesce(listed_references.reference_texts, []) as reference_texts
from wanted
inner join image_analysis as images on wanted.image_id = images.image_id
left join listed_captions on wanted.image_id = listed_captions.image_id
left join listed_references on wanted.image_id = listed_references.image_id
order by wanted.position
