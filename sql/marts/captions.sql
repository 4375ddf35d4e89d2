-- A kept caption.

select
    run,
    image_id,
    file_name,
    caption_id,
    rank,
    caption,
    x,
    y,
    w,
    h,
    score,
    raw_caption
from staging.stg_captions
