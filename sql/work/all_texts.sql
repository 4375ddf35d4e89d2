-- The distinct captions and references. Mirrored images' captions are among them.

with texts as (
    select unnest(outcomes.captions).caption as item
    from parts.outcomes as outcomes
    semi join parts.manifest as manifest on outcomes.item = manifest.outcome_item
    union all
    select unnest(reference_list).caption as item from parts.manifest
)

select distinct item from texts
