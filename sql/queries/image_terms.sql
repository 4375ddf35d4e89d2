-- An image's counts and sums. Every figure with an interval is a function of these, so that images can be
-- resampled without going back to the captions.

with caption_sums as (
    select
        run,
        image_id,
        count(levenshtein) as novelty_count,
        count_if(levenshtein = 0) as distance_0_count,
        count_if(levenshtein = 1) as distance_1_count,
        count_if(levenshtein = 2) as distance_2_count,
        count_if(levenshtein = 3) as distance_3_count,
        count_if(mso_training = 1) as mso_training_1_count,
        sum(mso_training) as mso_training_sum,
        count(spice) as scored_caption_count,
        count_if(mso_reference = 0) as mso_0_count,
        count_if(mso_reference > 0.5) as mso_above_half_count,
        count_if(spice = 0) as spice_0_count,
        count_if(spice = 0 and mso_reference > 0) as spice_0_with_overlap_count,
        sum(mso_reference) as mso_sum,
        sum(mso_reference * mso_reference) as mso_square_sum,
        sum(spice) as spice_sum,
        sum(spice * spice) as spice_square_sum,
        sum(spice * mso_reference) as spice_mso_sum,
        count(spice) filter (is_creative) as creative_count,
        sum(spice) filter (is_creative) as creative_spice_sum,
        count(spice) filter (not is_creative) as memorised_count,
        sum(spice) filter (not is_creative) as memorised_spice_sum
    from caption_analysis
    group by run, image_id
),

baselines as (
    select
        run,
        image_id,
        max(spice) filter (method = 'top_k') as spice_top_k,
        max(spice) filter (method = 'deduplicated_top_k') as spice_deduplicated_top_k,
        max(spice) filter (method = 'deduplicated') as spice_deduplicated,
        max(spice) filter (method = 'random') as spice_random
    from subset_scores
    group by run, image_id
),

lengths as (
    select
        run,
        image_id,
        sum(if(normalised = '', 0, len(string_split(normalised, ' ')))) as word_count
    from staging.stg_caption_words
    group by run, image_id
)

select
    images.* exclude (file_name, path, image_hash, width, height, box_frame),
    caption_sums.* exclude (run, image_id),
    image_scores.* exclude (run, image_id, caption),
    baselines.* exclude (run, image_id),
    mirror_images.tuple_change,
    mirror_images.object_change,
    lengths.word_count
from image_analysis as images
left join caption_sums on images.run = caption_sums.run and images.image_id = caption_sums.image_id
left join lengths on images.run = lengths.run and images.image_id = lengths.image_id
left join image_scores on images.run = image_scores.run and images.image_id = image_scores.image_id
left join baselines on images.run = baselines.run and images.image_id = baselines.image_id
left join mirror_images on images.run = mirror_images.run and images.image_id = mirror_images.image_id
