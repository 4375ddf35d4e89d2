-- The objects named in the most images, by how much is said of them differently after mirroring.

with common as (
    select
        object,
        image_count,
        tuple_change
    from mirror_objects
    where object is not null
    order by image_count desc, object
    limit 15
)

select
    object,
    image_count,
    tuple_change
from common
order by tuple_change desc, object
