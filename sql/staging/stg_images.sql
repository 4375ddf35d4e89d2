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
    coalesce(outcomes.captions[1].caption, '') as best_caption,
    -- The items are null without references, so that nothing joins to them.
    md5(best_caption || manifest.references_hash) as standard_item,
    md5(manifest.outcome_item || manifest.references_hash) as scored_outcome_item,
    md5(outcomes.captions_hash || manifest.references_hash) as score_item,
    records.bases['phrases'] as phrases_basis,
    records.bases['novelty'] as novelty_basis,
    records.bases['standard_scores'] as standard_basis,
    records.bases['selections'] as selections_basis,
    records.bases['subsets'] as subsets_basis,
    records.bases['mirrored_outcomes'] as mirrored_basis,
    records.bases['scores'] as scores_basis
from parts.manifest as manifest
inner join parts.run_records as records on manifest.run = records.run
inner join parts.outcomes as outcomes
    on records.bases['outcomes'] = outcomes.basis and manifest.outcome_item = outcomes.item
where outcomes.reason is null
