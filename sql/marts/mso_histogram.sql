-- A bin of maximum sets overlap (MSO), 0.05 wide, against the training captions or the references.

with overlap_values as (
    select run, 'training' as against, mso_training as mso from caption_analysis
    union all
    select run, 'references' as against, mso_reference as mso from caption_analysis
),

counted as (
    select
        run,
        against,
        -- Rounding first keeps 3/20 out of the bin below.
        floor(round(mso * 20, 9))::bigint as bin,
        count(*) as size
    from overlap_values
    where mso is not null
    group by run, against, bin
),

bins as (
    select
        run,
        against,
        unnest(generate_series(0, 20)) as bin
    from (select distinct run, against from counted)
)

select
    run,
    against,
    bin / 20 as bin_start,
    coalesce(size, 0) as caption_count,
    coalesce(size, 0) / sum(size) over (partition by run, against) as share,
    least(bin + 1, 20) / 20 as bin_end
from bins
left join counted using (run, against, bin)
order by run, against, bin_start
