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
-- An image that was tried again has several outcomes. Captions count first, then a fault of the image.
qualify outcomes.reason is not null and row_number() over (
    partition by manifest.run, manifest.image_id
    order by outcomes.reason is not null, outcomes.reason like 'it killed its worker%', outcomes.reason
) = 1
