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
    if(
        figures.value is null,
        coalesce(
            records.skipped[catalogue.needs],
            if(catalogue.needs in ('both', 'svm'), records.skipped['references'], null),
            if(catalogue.needs = 'both', records.skipped['training'], null),
            if(records.status = 'complete', 'undefined for these captions', 'the run has not finished')
        ),
        null
    ) as note,
    catalogue.published_as,
    catalogue.topic,
    catalogue.label,
    catalogue.meaning
from parts.run_records as records
cross join staging.stg_finding_catalogue as catalogue
left join parts.figures as figures on records.run = figures.run and catalogue.finding = figures.finding
where figures.value is not null or catalogue.published_value is not null
order by records.run, catalogue.position
