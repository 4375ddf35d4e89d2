-- An image of a run that has been captioned, with its captions and references.

with listed as (
    select
        manifest.*,
        records.bases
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
    outcomes.width,
    outcomes.height,
    outcomes.box_frame,
    outcomes.captions,
    outcomes.caption_count,
    outcomes.best_caption,
    -- The items are null without references, so that nothing joins to them.
    md5(outcomes.best_caption || listed.references_hash) as standard_item,
    md5(listed.outcome_item || listed.references_hash) as scored_outcome_item,
    md5(outcomes.captions_hash || listed.references_hash) as score_item,
    listed.bases['phrases'] as phrases_basis,
    listed.bases['novelty'] as novelty_basis,
    listed.bases['standard_scores'] as standard_basis,
    listed.bases['selections'] as selections_basis,
    listed.bases['subsets'] as subsets_basis,
    listed.bases['mirrored_outcomes'] as mirrored_basis,
    listed.bases['scores'] as scores_basis
from parts.outcomes as outcomes
inner join listed on listed.bases['outcomes'] = outcomes.basis and listed.outcome_item = outcomes.item
where outcomes.reason is null
