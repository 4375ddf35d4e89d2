-- Whether creative and memorised captions differ in SPICE. `spice_steps` has one batch of images after another.

with steps as (
    select
        spice,
        sum(creative) as creative,
        sum(memorised) as memorised
    from spice_steps
    group by spice
),

gaps as (
    select
        sum(creative) over () as creative_count,
        sum(memorised) over () as memorised_count,
        abs(
            sum(creative) over (order by spice) / creative_count
            - sum(memorised) over (order by spice) / memorised_count
        ) as gap
    from steps
),

widest as (
    select
        max(gap) as statistic,
        max(gap * sqrt(creative_count * memorised_count / (creative_count + memorised_count))) as scaled
    from gaps
    where creative_count > 0 and memorised_count > 0
)

select
    statistic,
    -- Kolmogorov's limiting distribution; below 0.2 the series is 1 to twelve places.
    if(
        scaled < 0.2,
        1,
        2 * list_sum(list_transform(range(1, 101), lambda k: (-1) ^ (k - 1) * exp(-2 * (k * scaled) ^ 2)))
    ) as p_value
from widest
where scaled is not null
