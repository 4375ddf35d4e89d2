-- An image of a run that has been captioned, with its captions and references.

with listed as (
    select
        manifest.*,
        records.bases,
        records.format
    from parts.manifest as manifest
    inner join parts.run_records as records on manifest.run = records.run
)

select
    listed.run,
    listed.image_id,
    listed.file_name,
    listed.path,
    listed.image_hash,
    listed.outcome_item,
    listed.references_hash,
    listed.reference_list,
    listed.metadata,
    listed.objects,
    md5(array_to_string(list_prepend('', listed.objects), ',') || len(listed.objects)) as objects_hash,
    listed.position,
    outcomes.width,
    outcomes.height,
    outcomes.box_frame,
    outcomes.captions,
    outcomes.answers,
    outcomes.caption_count,
    -- True of every image that has a caption of several sentences, and of few others.
    regexp_matches(
        array_to_string([one.caption for one in outcomes.captions], chr(1)), '[.!?…。！？\n][^\p{L}\p{N}\x01]*[\p{L}\p{N}]'
    ) as may_have_paragraph,
    outcomes.best_caption,
    outcomes.captions_hash,
    -- A model that samples may say something else if an image is ever captioned again.
    case
        when listed.format = 1 then listed.outcome_item
        else md5(listed.outcome_item || outcomes.captions_hash)
    end as outcome_hash,
    listed.bases
from parts.outcomes as outcomes
inner join listed on listed.bases['outcomes'] = outcomes.basis and listed.outcome_item = outcomes.item
where outcomes.reason is null
