-- At most $1 images: a third each of the best, the worst and a fixed random draw from the rest. They take
-- turns, so that any start of the list is such a sample too. The list ends once it holds $2 captions.

with top_scores as (
    select image_id, score from captions where rank = 1
),

measured as (
    select
        images.image_id,
        images.caption_count,
        if(count(images.spice_all) over () > 0, images.spice_all, top_scores.score) as merit
    from image_analysis as images
    left join top_scores on images.image_id = top_scores.image_id
),

ranked as (
    select
        image_id,
        caption_count,
        row_number() over (order by merit desc nulls last, md5(image_id)) as from_best,
        count(merit) over () - from_best + 1 as from_worst,
        least(least($1, count(*) over ()) // 3, count(merit) over () // 2) as third,
        case
            when from_best <= third then 'best'
            when from_worst between 1 and third then 'worst'
            else 'random'
        end as drawn_as
    from measured
),

turns as (
    select
        image_id,
        caption_count,
        from_best,
        drawn_as,
        case drawn_as
            when 'best' then from_best
            when 'worst' then from_worst
            else row_number() over (partition by drawn_as order by md5(image_id))
        end as turn
    from ranked
)

select
    image_id,
    drawn_as,
    from_best
from turns
qualify sum(caption_count) over (order by turn, drawn_as) - caption_count < $2
order by turn, drawn_as
limit $1
