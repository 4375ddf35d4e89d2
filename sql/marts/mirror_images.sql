-- An image of a run made with --mirror: how much its tuples change when it is mirrored.

select
    run,
    image_id,
    count(*) filter (is_in_original) as original_tuple_count,
    count(*) filter (is_in_mirrored) as mirrored_tuple_count,
    count(*) filter (is_in_original and is_in_mirrored) as shared_tuple_count,
    1 - shared_tuple_count / count(*) as tuple_change,
    avg((is_in_original != is_in_mirrored)::int) filter (len(tuple) = 1) as object_change
from staging.stg_mirror_tuples
group by run, image_id
