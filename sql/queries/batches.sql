-- A run's images in batches of $2 captions, an image itself counting as $1. Neighbours in the manifest tend to share their parts.

with listed as (select image_id, row_number() over () as place from parts.manifest),

numbered as (
    select image_id, (sum(caption_count + $1) over (order by place) - caption_count - $1) // $2 as batch
    from staging.stg_images inner join listed using (image_id)
)

select list(image_id) from numbered group by batch order by batch
