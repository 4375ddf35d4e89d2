-- The figures of one run that resampling images would bias or cannot reach: counts of distinct things,
-- extremes, tests and cross-validated scores. `spice_steps` has the rows of one batch of images after another.

with steps as (
    select
        spice,
        sum(creative) as creative,
        sum(memorised) as memorised
    from spice_steps
    group by spice
),

spice_gaps as (
    select
        sum(creative) over () as creative_count,
        sum(memorised) over () as memorised_count,
        abs(
            sum(creative) over (order by spice) / creative_count
            - sum(memorised) over (order by spice) / memorised_count
        ) as gap
    from steps
),

kolmogorov_smirnov as (
    select
        max(gap) as statistic,
        max(gap * sqrt(creative_count * memorised_count / (creative_count + memorised_count))) as scaled
    from spice_gaps
    where creative_count > 0 and memorised_count > 0
),

svm as (
    select * from predictors where predictor = 'svm'
),

figures as (
    select
        (select nullif(count(*), 0) from vocabulary) as words_used,
        (
            select corr(ln(output_count), ln(training_count)) from phrase_frequencies where training_count > 0
        ) as frequency_correlation,
        (select max(distinct_count) from image_terms) as distinct_size_max,
        (select statistic from kolmogorov_smirnov) as spice_creative_ks_statistic,
        (
            -- Kolmogorov's limiting distribution; below 0.2 the series is 1 to twelve places.
            select if(
                scaled < 0.2,
                1,
                2 * list_sum(list_transform(range(1, 101), lambda k: (-1) ^ (k - 1) * exp(-2 * (k * scaled) ^ 2)))
            )
            from kolmogorov_smirnov
            where scaled is not null
        ) as spice_creative_ks_p_value,
        (select accuracy from svm) as svm_accuracy,
        (select accuracy_std from svm) as svm_accuracy_std,
        (select majority_share from svm) as majority_share,
        (select balanced_accuracy from svm) as svm_balanced_accuracy,
        (select roc_auc from svm) as svm_roc_auc,
        (select balanced_accuracy from predictors where predictor = 'context') as context_balanced_accuracy,
        (select roc_auc from predictors where predictor = 'context') as context_roc_auc
),

stacked as (
    unpivot (select columns(*)::double from figures) on columns(*) into name finding value value
)

select
    finding,
    value
from stacked
where isfinite(value)
