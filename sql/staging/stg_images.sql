-- An image of a run that has been captioned, with its captions and references.

select
    manifest.run,
    manifest.image_id,
    manifest.file_name,
    manifest.path,
    manifest.image_hash,
    manifest.outcome_item,
    manifest.references_hash,
    manifest.reference_list,
    outcomes.width,
    outcomes.height,
    outcomes.box_frame,
    outcomes.captions,
    -- Null without references, so that nothing joins to it.
    md5(outcomes.captions_hash || manifest.references_hash) as score_item,
    records.bases['phrases'] as phrases_basis,
    records.bases['novelty'] as novelty_basis,
    records.bases['scores'] as scores_basis
from parts.manifest as manifest
inner join parts.run_records as records on manifest.run = records.run
inner join parts.outcomes as outcomes
    on records.bases['outcomes'] = outcomes.basis and manifest.outcome_item = outcomes.item
where outcomes.reason is null
