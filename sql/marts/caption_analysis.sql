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
    {declared_columns}
from staging.stg_captions as kept
{declared_joins}
