-- A run's images in batches of so many captions. Neighbours in the manifest tend to share their parts.

with listed as (select image_id, row_number() over () as place from parts.manifest),

numbered as (
    select image_id, (sum(caption_count) over (order by place) - caption_count) // ? as batch
    from staging.stg_images inner join listed using (image_id)
)

select list(image_id) from numbered group by batch order by batch
