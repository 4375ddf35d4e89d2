-- Each kind of defect, with its count and some examples. Those have its commonest details.

with counted as (
    select
        defect,
        count(*) as count
    from defects
    group by defect
),

chosen as (
    select
        defect,
        detail,
        min(struct_pack(image_id, caption_id)) as first
    from defects
    group by defect, detail
    qualify row_number() over (partition by defect order by count(*) desc, md5(detail)) <= $1
),

examples as (
    select
        chosen.defect,
        list({
            'image_id': images.image_id,
            'caption': images.captions[regexp_extract(chosen.first.caption_id, '\d+$')::integer].caption,
            'detail': chosen.detail
        } order by images.image_id) as examples
    from staging.stg_images as images
    inner join chosen on images.image_id = chosen.first.image_id
    group by chosen.defect
)

select
    counted.defect,
    counted.count,
    examples.examples
from counted
inner join examples on counted.defect = examples.defect
