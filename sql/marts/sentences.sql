-- A sentence of a caption, with its analyses. An image's sentences together are its set of captions.

with judged as (
    select
        own.run,
        own.image_id,
        own.rank,
        own.sentence_number,
        count(*) as mention_count,
        sum(mentions.is_hallucinated::integer)::bigint as hallucinated_count
    from staging.stg_sentences as own
    inner join mentions
        on own.run = mentions.run and own.image_id = mentions.image_id and own.rank = mentions.rank
            and own.char_start <= mentions.char_start and mentions.char_start < own.char_end
    group by all
),

invented as (
    select
        own.run,
        own.image_id,
        own.rank,
        own.sentence_number,
        count(*) as invented_count
    from staging.stg_sentences as own
    inner join mentions_corrected as mentions
        on own.run = mentions.run and own.image_id = mentions.image_id and own.rank = mentions.rank
            and own.char_start <= mentions.char_start and mentions.char_start < own.char_end
    where mentions.is_invented
    group by all
),

claimed as (
    select
        run,
        image_id,
        rank,
        sentence_number,
        count(*) as claim_count,
        sum((not is_supported)::integer)::bigint as unsupported_count
    from claims
    group by all
)

select
    run,
    image_id,
    image_id || '#' || rank as caption_id,
    own.* exclude (run, image_id),
    spice_delta > 0 as is_distinct,
    matched.sentence_matches[sentence_number].image_match as image_match,
    matched.sentence_matches[sentence_number].is_probably_wrong as is_probably_wrong,
    case when chair.run is not null then coalesce(judged.mention_count, 0) end as mention_count,
    case when chair.true_objects is not null then coalesce(judged.hallucinated_count, 0) end as hallucinated_count,
    case when checked.run is not null and rank <= 10 then coalesce(claimed.claim_count, 0) end as claim_count,
    case when checked.claim_f is not null and rank <= 10 then coalesce(claimed.unsupported_count, 0) end as unsupported_count,
    case when corrected.truth = 'objects' then coalesce(invented.invented_count, 0) end as invented_count,
    heard.sentence_verdicts[sentence_number].p_true as p_true,
    heard.sentence_verdicts[sentence_number].is_false as is_false
from staging.stg_sentences as own
left join staging.judge_by_caption as heard using (run, image_id, rank)
left join staging.image_match_by_caption as matched using (run, image_id, rank)
left join staging.chair as chair using (run, image_id)
left join staging.chair_corrected as corrected using (run, image_id)
left join staging.claims as checked using (run, image_id)
left join judged using (run, image_id, rank, sentence_number)
left join invented using (run, image_id, rank, sentence_number)
left join claimed using (run, image_id, rank, sentence_number)
