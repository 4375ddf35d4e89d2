-- The images that have each kind of defect, and those of which `curate` trimmed or dropped a caption.

select
    'defective' as group_name,
    list(distinct image_id) as image_ids
from defects
group by defect
union all
select
    'curated' as group_name,
    list(distinct image_id) as image_ids
from parts.decisions
where decision != 'kept'
group by decision
