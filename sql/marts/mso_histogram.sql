-- A bin of maximum sets overlap (MSO), 0.05 wide, against the training captions or the references.

with overlap_values as (
    select run, 'training' as against, mso_training as mso from caption_analysis
    union all
    select run, 'references' as against, mso_reference as mso from caption_analysis
)

select
    run,
    against,
    -- Rounding first keeps 3/20 out of the bin below.
    floor(round(mso * 20, 9)) / 20 as bin_start,
    count(*) as caption_count,
    count(*) / sum(count(*)) over (partition by run, against) as share
from overlap_values
where mso is not null
group by run, against, bin_start
order by run, against, bin_start
