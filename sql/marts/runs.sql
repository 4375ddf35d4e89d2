-- A run: its model, settings and state.

with listed as (
    select
        run,
        count(*) as listed_count
    from parts.manifest
    group by run
),

captioned as (
    select
        run,
        count(*) as image_count,
        sum(caption_count)::bigint as caption_count,
        case when min(box_frame) = max(box_frame) then min(box_frame) when count(box_frame) > 0 then 'mixed' end as box_frame
    from staging.stg_images
    group by run
),

scored as (
    select
        run,
        count(*) as scored_count
    from staging.scores
    group by run
),

left_out as (
    select
        run,
        count(*) as rejected_count
    from rejected
    group by run
)

select
    records.run,
    records.model,
    records.settings,
    records.status,
    coalesce(listed.listed_count, 0) as listed_count,
    coalesce(captioned.image_count, 0) as image_count,
    coalesce(scored.scored_count, 0) as scored_count,
    coalesce(captioned.caption_count, 0) as caption_count,
    coalesce(left_out.rejected_count, 0) as rejected_count,
    captioned.box_frame,
    records.training_size,
    records.training_vocabulary_size,
    records.model_hash,
    records.signatures,
    records.package_version,
    records.request,
    records.skipped,
    records.warnings,
    records.started_at,
    records.finished_at,
    coalesce(records.request -> 'labels', '{}')::map(varchar, varchar) as labels
from parts.run_records as records
left join listed on records.run = listed.run
left join captioned on records.run = captioned.run
left join scored on records.run = scored.run
left join left_out on records.run = left_out.run
order by records.run
