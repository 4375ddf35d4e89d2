-- An image of one of `curate`'s source runs, with all that bears on the choice among its captions.

with wishes as (
    select
        image_id,
        list({{'rank': rank, 'is_wanted': is_wanted, 'preference': preference}} order by rank) as wishes
    from ({wishes})
    group by image_id
)

select
    images.image_id,
    {source} as source,
    images.position,
    images.file_name,
    images.path,
    images.image_hash,
    images.references_hash,
    images.reference_list,
    images.metadata,
    images.objects,
    images.width,
    images.height,
    images.box_frame,
    images.captions,
    defects.defect_list,
    selections.choice_order[:selections.selected_count] as selected,
    wishes.wishes,
    case when judge.image_id is not null then {{{judged}}} end as judged
from staging.stg_images as images
left join staging.defects as defects on images.image_id = defects.image_id
left join staging.selections as selections on images.image_id = selections.image_id
left join staging.judge as judge on images.image_id = judge.image_id
left join wishes on images.image_id = wishes.image_id
