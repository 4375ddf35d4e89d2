-- The figures that have intervals, for each resample of one run's images.
-- `image_terms` numbers the images, and `draws` says which of them each resample holds.
-- Names that start with an underscore are steps on the way.

with figures as (
    select
        draws.resample,
        avg(caption_count) as captions_per_image,
        sum(word_count) / sum(caption_count) as words_per_caption,
        100 * (1 - sum(unique_caption_count) / sum(caption_count)) as repeated_percent,
        100 * (1 - sum(unique_word_set_count) / sum(caption_count)) as redundant_percent,
        100 * sum(distance_0_count) / sum(novelty_count) as distance_0_percent,
        100 * sum(distance_1_count) / sum(novelty_count) as distance_1_percent,
        100 * sum(distance_2_count) / sum(novelty_count) as distance_2_percent,
        100 * sum(distance_3_count) / sum(novelty_count) as distance_3_percent,
        100 * (1 - sum(distance_0_count) / sum(novelty_count)) as novel_percent,
        100 * sum(mso_training_1_count) / sum(novelty_count) as mso_training_1_percent,
        sum(mso_training_sum) / sum(novelty_count) as mso_training_mean,
        sum(scored_caption_count) as _scored,
        sum(mso_sum) / _scored as mso_reference_mean,
        100 * sum(mso_0_count) / _scored as mso_reference_0_percent,
        100 * sum(mso_above_half_count) / _scored as mso_reference_above_half_percent,
        sum(spice_sum) / _scored as spice_caption_mean,
        100 * sum(spice_0_count) / _scored as spice_0_percent,
        100 * sum(spice_0_with_overlap_count) / _scored as spice_0_with_overlap_percent,
        (sum(spice_square_sum) / _scored - spice_caption_mean ^ 2)
        * (sum(mso_square_sum) / _scored - mso_reference_mean ^ 2) as _variance_product,
        if(
            _variance_product > 1e-15,
            (sum(spice_mso_sum) / _scored - spice_caption_mean * mso_reference_mean) / sqrt(_variance_product),
            null
        ) as spice_mso_correlation,
        sum(creative_spice_sum) / sum(creative_count) as spice_creative_mean,
        sum(memorised_spice_sum) / sum(memorised_count) as spice_memorised_mean,
        spice_creative_mean - spice_memorised_mean as spice_creative_minus_memorised,
        avg(spice_all) as spice_all_mean,
        avg(spice_object) as spice_object_mean,
        avg(spice_attribute) as spice_attribute_mean,
        avg(spice_relation) as spice_relation_mean,
        avg(spice_color) as spice_color_mean,
        avg(spice_count) as spice_count_mean,
        avg(spice_size) as spice_size_mean,
        avg(distinct_count) as distinct_size_mean,
        median(distinct_count) as distinct_size_median,
        avg(spice_distinct) as spice_distinct_mean,
        avg(distinct_ratio) as distinct_ratio_mean,
        sum(spice_distinct) / sum(spice_all) as distinct_ratio_of_means,
        avg(selected_count) as selected_size_mean,
        avg(spice_selected) as spice_selected_mean,
        sum(spice_selected) / sum(spice_all) as selected_ratio_of_means,
        avg(spice_top_k) as spice_top_k_mean,
        avg(spice_deduplicated_top_k) as spice_deduplicated_top_k_mean,
        avg(spice_deduplicated) as spice_deduplicated_mean,
        avg(spice_random) as spice_random_mean,
        avg(oracle_count) as oracle_size_mean,
        avg(spice_oracle) as spice_oracle_mean,
        100 * avg(tuple_change) as mirror_tuple_change_percent,
        100 * avg(object_change) as mirror_object_change_percent,
        -- The tiny terms are pycocoevalcap's, and decide BLEU where an order has no match.
        exp(least(0, 1 - (sum(bleu_reference_length) + 1e-9) / (sum(bleu_candidate_length) + 1e-15))) as _brevity,
        (sum(bleu_matches_1) + 1e-15) / (sum(bleu_ngrams_1) + 1e-9) as _precisions_1,
        _precisions_1 * (sum(bleu_matches_2) + 1e-15) / (sum(bleu_ngrams_2) + 1e-9) as _precisions_2,
        _precisions_2 * (sum(bleu_matches_3) + 1e-15) / (sum(bleu_ngrams_3) + 1e-9) as _precisions_3,
        _precisions_3 * (sum(bleu_matches_4) + 1e-15) / (sum(bleu_ngrams_4) + 1e-9) as _precisions_4,
        _brevity * _precisions_1 as bleu_1,
        _brevity * _precisions_2 ^ (1 / 2) as bleu_2,
        _brevity * _precisions_3 ^ (1 / 3) as bleu_3,
        _brevity * _precisions_4 ^ (1 / 4) as bleu_4,
        avg(rouge_l) as rouge_l,
        sum(meteor_candidate_matched_weight) / sum(meteor_candidate_weight) as _precision,
        sum(meteor_reference_matched_weight) / sum(meteor_reference_weight) as _recall,
        if(
            sum(meteor_matched_words) = 0,
            0,
            _precision * _recall / (0.85 * _precision + 0.15 * _recall)
            * (1 - 0.6 * (sum(meteor_chunks) / sum(meteor_matched_words)) ^ 0.2)
        ) as _meteor,
        if(count(meteor) > 0, _meteor, null) as meteor,
        if(count(meteor_no_paraphrase) > 0, _meteor, null) as meteor_no_paraphrase,
        avg(cider) as cider,
        avg(spice) as spice
    from draws
    inner join image_terms on draws.image_number = image_terms.image_number
    group by draws.resample
),

stacked as (
    unpivot (select resample, columns(* exclude (resample))::double from figures)
    on columns(* exclude (resample)) into name finding value value
)

select
    resample,
    finding,
    value
from stacked
where isfinite(value) and not starts_with(finding, '_')
