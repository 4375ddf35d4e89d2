-- The images that $1 lists, in that order, each with its captions, their faults and its references.
-- The connection holds those images alone. One that the run lacks has a row too, with no `is_held`.

with wanted as (
    select
        unnest($1::varchar[]) as image_id,
        generate_subscripts($1::varchar[], 1) as position
),

invented as (
    select
        caption_id,
        list({
            'object': object,
            'start': char_start,
            'end': char_end,
            'kind': if(is_invented, 'invented', 'unreferenced')
        } order by char_start) as mentions
    from mentions_corrected
    where is_hallucinated
    group by caption_id
),

faulted as (
    select
        caption_id,
        list({
            'claim': claim,
            'number': sentence_number,
            'unsupported': not is_supported,
            'false': is_false
        } order by sentence_number, len(claim), claim) as claims
    from claims
    where not is_supported or is_false
    group by caption_id
),

listed_sentences as (
    select
        caption_id,
        list({
            'number': sentence_number,
            'start': char_start,
            'end': char_end,
            'belief': p_true,
            'false': is_false,
            'distance': levenshtein,
            'training': nearest_training_caption
        } order by sentence_number) as sentences,
        bool_and(unsupported_count is null) as is_unchecked
    from sentences
    group by caption_id
),

listed_defects as (
    select
        image_id,
        caption_id,
        list([defect, detail] order by defect) as found
    from defects
    group by image_id, caption_id
),

listed_decisions as (
    select
        image_id,
        list({
            'decision': decision,
            'source': source_run,
            'reason': reason,
            'detail': detail,
            'text': source_caption,
            'rank': rank
        } order by source_run, source_rank) as decisions
    from parts.decisions
    semi join wanted using (image_id)
    group by image_id
),

listed_captions as (
    select
        caption_analysis.image_id,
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
            'mismatch': is_probably_wrong::boolean,
            'belief': round(p_true, 2),
            'unchecked': listed_sentences.is_unchecked,
            'defects': listed_defects.found,
            'mentions': invented.mentions,
            'claims': faulted.claims,
            'sentences': listed_sentences.sentences,
            'added': $caption_analysis
        } order by rank) as captions
    from caption_analysis
    left join invented using (caption_id)
    left join faulted using (caption_id)
    left join listed_sentences using (caption_id)
    left join listed_defects using (caption_id)
    group by caption_analysis.image_id
),

listed_references as (
    select
        image_id,
        list(caption order by reference_number) as reference_texts
    from reference_captions
    group by image_id
)

select
    wanted.image_id,
    images.image_id is not null as is_held,
    images.file_name,
    images.path,
    images.image_hash,
    images.width,
    images.height,
    images.box_frame,
    images.spice_all,
    images.spice_distinct,
    images.spice_selected,
    images.invented_count is not null as has_objects,
    images.claim_f is not null as has_checked_claims,
    $image_analysis as added,
    own_defects.found as defects,
    coalesce(listed_decisions.decisions, []) as decisions,
    coalesce(listed_captions.captions, []) as captions,
    coalesce(listed_references.reference_texts, []) as reference_texts
from wanted
left join image_analysis as images on wanted.image_id = images.image_id
left join listed_captions on wanted.image_id = listed_captions.image_id
left join listed_references on wanted.image_id = listed_references.image_id
left join listed_decisions on wanted.image_id = listed_decisions.image_id
left join (from listed_defects where caption_id is null) as own_defects on wanted.image_id = own_defects.image_id
order by wanted.position
