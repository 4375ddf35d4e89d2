-- A further column of an image's row in the references or the predictions, such as nocaps' domain.

select
    run,
    image_id,
    unnest(map_keys(metadata)) as name,
    unnest(map_values(metadata)) as value
from parts.manifest
