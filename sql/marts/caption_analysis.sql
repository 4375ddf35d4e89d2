-- A kept caption with its analyses. Those that need references or training captions are null without them.

select
    kept.run,
    kept.image_id,
    kept.file_name,
    kept.caption_id,
    kept.rank,
    kept.caption,
    kept.x,
    kept.y,
    kept.w,
    kept.h,
    kept.score,
    novelty.levenshtein,
    novelty.nearest_training_caption,
    novelty.mso_training,
    novelty.nearest_training_by_overlap,
    novelty.training_count,
    novelty.levenshtein > 0 as is_creative,
    scored.mso_reference,
    scored.nearest_reference,
    scored.spice,
    scored.spice_delta,
    scored.spice_delta > 0 as is_distinct,
    list_contains(subsets.selected_ranks, kept.rank) as is_selected,
    list_contains(subsets.oracle_ranks, kept.rank) as is_oracle
from staging.stg_captions as kept
left join parts.novelty as novelty on kept.novelty_basis = novelty.basis and kept.caption = novelty.item
left join staging.stg_caption_scores as scored
    on kept.run = scored.run and kept.image_id = scored.image_id and kept.rank = scored.rank
left join staging.stg_image_subsets as subsets on kept.run = subsets.run and kept.image_id = subsets.image_id
