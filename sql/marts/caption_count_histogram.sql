-- A number of captions per image, and how many images kept that many.

select
    run,
    caption_count,
    count(*) as image_count
from staging.stg_images
group by run, caption_count
order by run, caption_count
