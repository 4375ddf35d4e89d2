-- An image, with how many of its captions have a defect.

select
    images.run,
    images.image_id,
    images.caption_count,
    coalesce(list_unique([one.rank for one in defects.defect_list]), 0) as defective_count
from staging.stg_images as images
left join staging.defects as defects on images.run = defects.run and images.image_id = defects.image_id
