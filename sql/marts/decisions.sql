-- What `curate` did with a caption of one of its source runs, and why.

select
    run,
    image_id,
    source_run,
    decision,
    reason,
    detail,
    image_id || '#' || source_rank as source_caption_id,
    source_caption,
    image_id || '#' || rank as caption_id,
    case decision when 'kept' then source_caption when 'trimmed' then trimmed_caption end as caption
from parts.decisions
