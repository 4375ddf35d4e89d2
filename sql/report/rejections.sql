-- The most frequent reasons for which records were left out.

select
    reason,
    count(*) as record_count,
    min(record) as example
from rejected
group by reason
order by record_count desc, reason
limit 10
