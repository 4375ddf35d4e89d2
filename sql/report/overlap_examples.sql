-- The most frequent pairs of a caption and its closest text in each quarter of the range of overlaps, and at 1.

with pairs as (
    select 'training' as against, caption, nearest_training_by_overlap as nearest, mso_training as mso
    from caption_analysis
    where is_creative and mso_training > 0
    union all
    select 'references' as against, caption, nearest_reference as nearest, mso_reference as mso
    from caption_analysis
    where mso_reference > 0
)

select
    against,
    mso,
    caption,
    nearest,
    count(*) as output_count
from pairs
group by against, mso, caption, nearest
qualify row_number() over (partition by against, floor(mso * 4) order by count(*) desc, md5(caption || nearest)) <= 2
order by against, mso desc, output_count desc, caption
