-- An object named in a run made with --mirror: how much is said of it differently when images are mirrored.

with mentions as (
    select
        run,
        image_id,
        len(tuple) = 1 as is_object_tuple,
        is_in_original,
        is_in_mirrored,
        unnest(list_distinct([tuple[1], tuple[3]])) as object
    from staging.stg_mirror_tuples
)

select
    run,
    object,
    count(distinct image_id) as image_count,
    count(*) filter (is_object_tuple and not is_in_mirrored) as only_original_count,
    count(*) filter (is_object_tuple and not is_in_original) as only_mirrored_count,
    avg((is_in_original != is_in_mirrored)::int) as tuple_change
from mentions
group by run, object
order by run, image_count desc, object
