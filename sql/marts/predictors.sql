-- A predictor of the distinct set, cross-validated on a run's captions, or the reason why it was skipped.

select
    run,
    predictor,
    skipped_because,
    rows_available,
    rows_used,
    rows_used < rows_available as is_sampled,
    accuracy,
    accuracy_std,
    majority_share,
    balanced_accuracy,
    roc_auc,
    parameters,
    roc_auc_low,
    roc_auc_high,
    positive_count,
    image_count
from parts.predictors
