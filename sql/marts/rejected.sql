-- A record that a run left out, and why.

select
    run,
    source,
    record,
    reason
from parts.rejections

union all

select
    manifest.run,
    manifest.path as source,
    manifest.image_id as record,
    outcomes.reason
from parts.manifest as manifest
inner join parts.run_records as records on manifest.run = records.run
inner join parts.outcomes as outcomes
    on records.bases['outcomes'] = outcomes.basis and manifest.outcome_item = outcomes.item
where outcomes.reason is not null
