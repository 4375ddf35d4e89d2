-- Captions by their MSO against training and, as `measure`, their MSO against references or their SPICE.
-- The bins are those of mso_histogram and spice_histogram, numbered from 0.

with binned as (
    select
        floor(round(mso_training * 20, 9))::int as training_bin,
        floor(round(mso_reference * 20, 9))::int as mso,
        floor(round(spice * 100, 9))::int as spice,
        count(*) as caption_count
    from caption_analysis
    where mso_training is not null and mso_reference is not null
    group by all
),

stacked as (
    unpivot binned on mso, spice into name measure value bin
)

select
    measure,
    bin,
    training_bin,
    sum(caption_count)::bigint as caption_count
from stacked
group by measure, bin, training_bin
