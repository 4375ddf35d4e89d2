-- The image to show deltas on: one with a photo, and with the largest distinct set that a figure can list ($1).

select image_id
from image_analysis
where caption_count > 1 and spice_all is not null
order by path is null, distinct_count > $1, abs(distinct_count - $1), spice_all desc, image_id
limit 1
