-- An image's selected captions and, where it has references, the subsets that they are compared with.

select
    images.run,
    images.image_id,
    selections.choice_order[:selections.selected_count] as selected_ranks,
    subsets.oracle_ranks,
    subsets.subset_scores,
    subsets.curves
from staging.stg_images as images
inner join parts.selections as selections
    on images.selections_basis = selections.basis and images.outcome_item = selections.item
left join parts.subsets as subsets
    on images.subsets_basis = subsets.basis and images.scored_outcome_item = subsets.item
