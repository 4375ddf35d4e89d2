-- A shard of a run's latest attempt. Work that was already in the warehouse needs no shard.

with unnested as (
    select
        run,
        status as run_status,
        unnest(shards) as one
    from parts.run_records
)

select
    run,
    one.shard,
    case when one.status = 'pending' and run_status != 'running' then 'interrupted' else one.status end as status,
    one.size,
    one.error,
    one.image_ids
from unnested
