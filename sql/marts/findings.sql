-- A headline figure beside the published one. A published figure that the run could not measure has a
-- null value and a note that says why.

select
    records.run,
    catalogue.finding,
    figures.value,
    catalogue.published_value,
    catalogue.unit,
    figures.low,
    figures.high,
    records.status as run_status,
    case when figures.value is null then coalesce(
        records.skipped[coalesce(catalogue.needs[1], '')],
        records.skipped[coalesce(catalogue.needs[2], '')],
        case when records.status = 'complete' then 'undefined for these captions' else 'the run has not finished' end
    ) end as note,
    catalogue.published_as,
    catalogue.topic,
    catalogue.label,
    catalogue.meaning,
    catalogue.better,
    figures.image_count,
    catalogue.of_captions,
    case when figures.value is not null and cause.value != 0
        then replace(catalogue.caveat, '{}', format('{:,}', round(cause.value)::bigint))
    end as caveat
from parts.run_records as records
cross join staging.stg_finding_catalogue as catalogue
left join parts.figures as figures on records.run = figures.run and catalogue.finding = figures.finding
left join parts.figures as cause on records.run = cause.run and catalogue.caveat_finding = cause.finding
where figures.value is not null or catalogue.published_value is not null
order by records.run, catalogue.position
