-- How many captions of each source run `curate` kept, trimmed and dropped, and why.

select
    decision,
    source_run,
    reason,
    count(*) as count
from parts.decisions
group by decision, source_run, reason
order by list_position(['kept', 'trimmed', 'dropped'], decision), count desc, source_run, reason
