-- The kind of each column of metadata, which the warehouse keeps as text. Names and ids stay text.

select
    name,
    case
        when regexp_matches(name, '(?i)(key|id|name)$') then 'text'
        when bool_and(regexp_full_match(value, '-?(0|[1-9]\d{0,17})')) then 'whole'
        when bool_and(regexp_full_match(value, '-?(0|[1-9]\d{0,14})(\.\d*[1-9])?(e[-+]\d\d)?')) then 'number'
        when bool_and(value in ('true', 'false')) then 'truth'
        else 'text'
    end as kind
from image_metadata
group by name
order by name
