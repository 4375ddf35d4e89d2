-- An answer of a model that capscope ran, as it was written: one for each image, region or sample.

with unnested as (
    select
        run,
        image_id,
        file_name,
        generate_subscripts(answers, 1) as answer_number,
        unnest(answers) as given
    from staging.stg_images
)

select
    run,
    image_id,
    file_name,
    answer_number,
    given.text as answer,
    given.status,
    given.ranks,
    given.prompt_tokens,
    given.completion_tokens
from unnested
where given.status is not null
