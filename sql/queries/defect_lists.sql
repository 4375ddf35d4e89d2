-- The defects of each image of a run that has any. `pasted` has the texts that stand on too many photos.

with of_texts as (
    select
        image_id,
        unnest(defect_list, max_depth := 2)
    from staging.text_defects
),

asked as (
    select lower(trim(unnest(string_split(settings ->> 'prompt', '{caption}')), ' .:"''' || chr(10))) as words
    from parts.run_records
),

every_defect as (
    select * from of_texts
    union all
    select image_id, null, 'empty', 'the image has no caption'
    from staging.stg_images
    where caption_count = 0
    union all
    select image_id, rank, 'duplicate', format('stands on {:,} different photos', photo_count)
    from staging.stg_unboxed_texts
    inner join pasted using (text)
    union all
    -- A list of regions that was cut off has kept only its whole ones.
    select image_id, ranks[1], status, if(status = 'refusal', 'the model declined', 'stopped at the limit of tokens')
    from answers
    where status in ('cut_off', 'refusal') and len(ranks) = 1
    union all
    -- A shorter prompt may be a caption's opening, such as "a photo of".
    select image_id, rank, 'leaked_prompt', 'repeats the prompt of the run'
    from staging.stg_unboxed_texts as texts
    inner join (select words from asked where len(string_split(words, ' ')) >= 5) as asked
        on contains(texts.text, asked.words)
),

once as (
    select
        image_id,
        rank,
        defect,
        min(detail) as detail
    from every_defect
    group by image_id, rank, defect
)

select
    image_id,
    list_sort(list({'rank': rank, 'defect': defect, 'detail': detail})) as defect_list
from once
group by image_id
order by image_id
