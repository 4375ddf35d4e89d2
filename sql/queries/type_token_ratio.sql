-- The mean share of distinct {units} in the whole blocks of 1,000 of all captions joined, in the file's order.

with stream as (
    select
        row_number() over (order by position, place) - 1 as number,
        token
    from (select position, unnest(tokens) as token, generate_subscripts(tokens, 1) as place from diversity_rows)
),

grams as (
    select
        number,
        {gram} as gram
    from stream
)

select avg(kinds) / 1000 as ratio
from (select count(distinct gram) as kinds from grams group by number // 1000 having count(gram) = 1000)
