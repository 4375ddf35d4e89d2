-- A point of a predictor's ROC curve, from folds grouped by image.

with unnested as (
    select
        run,
        predictor,
        unnest(roc) as point
    from parts.predictors
)

select
    run,
    predictor,
    point.false_positive_rate,
    point.true_positive_rate
from unnested
