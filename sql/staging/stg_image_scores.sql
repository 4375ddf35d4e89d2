-- An image of a run that has been scored against references.

select
    images.run,
    images.image_id,
    scores.spice_all,
    scores.spice_distinct,
    scores.spice_object,
    scores.spice_attribute,
    scores.spice_relation,
    scores.spice_color,
    scores.spice_count,
    scores.spice_size,
    scores.matched_tuples,
    scores.wrong_tuples,
    scores.missed_tuples,
    scores.caption_scores
from staging.stg_images as images
inner join parts.scores as scores on images.scores_basis = scores.basis and images.score_item = scores.item
