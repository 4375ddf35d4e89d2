-- The figures that have intervals, for each resample of one run's images.
-- `sums`, `means` and `medians` have a row for each resample, with the columns of `image_terms`.
-- Names that start with an underscore are steps on the way.

with figures as (
    select
        sums.resample,
        means.caption_count as captions_per_image,
        sums.word_count / sums.caption_count as words_per_caption,
        100 * (1 - sums.unique_caption_count / sums.caption_count) as repeated_percent,
        100 * (1 - sums.unique_word_set_count / sums.caption_count) as redundant_percent,
        100 * sums.distance_0_count / sums.novelty_count as distance_0_percent,
        100 * sums.distance_1_count / sums.novelty_count as distance_1_percent,
        100 * sums.distance_2_count / sums.novelty_count as distance_2_percent,
        100 * sums.distance_3_count / sums.novelty_count as distance_3_percent,
        100 * (1 - sums.distance_0_count / sums.novelty_count) as novel_percent,
        100 * sums.mso_training_1_count / sums.novelty_count as mso_training_1_percent,
        sums.mso_training_sum / sums.novelty_count as mso_training_mean,
        sums.scored_caption_count as _scored,
        sums.mso_sum / _scored as mso_reference_mean,
        100 * sums.mso_0_count / _scored as mso_reference_0_percent,
        100 * sums.mso_above_half_count / _scored as mso_reference_above_half_percent,
        sums.spice_sum / _scored as spice_caption_mean,
        100 * sums.spice_0_count / _scored as spice_0_percent,
        100 * sums.spice_0_with_overlap_count / _scored as spice_0_with_overlap_percent,
        (sums.spice_square_sum / _scored - spice_caption_mean ^ 2)
        * (sums.mso_square_sum / _scored - mso_reference_mean ^ 2) as _variance_product,
        if(
            _variance_product > 1e-15,
            (sums.spice_mso_sum / _scored - spice_caption_mean * mso_reference_mean) / sqrt(_variance_product),
            null
        ) as spice_mso_correlation,
        sums.creative_spice_sum / sums.creative_count as spice_creative_mean,
        sums.memorised_spice_sum / sums.memorised_count as spice_memorised_mean,
        spice_creative_mean - spice_memorised_mean as spice_creative_minus_memorised,
        means.spice_all as spice_all_mean,
        means.spice_object as spice_object_mean,
        means.spice_attribute as spice_attribute_mean,
        means.spice_relation as spice_relation_mean,
        means.spice_color as spice_color_mean,
        means.spice_count as spice_count_mean,
        means.spice_size as spice_size_mean,
        means.distinct_count as distinct_size_mean,
        medians.distinct_count as distinct_size_median,
        means.spice_distinct as spice_distinct_mean,
        means.distinct_ratio as distinct_ratio_mean,
        sums.spice_distinct / sums.spice_all as distinct_ratio_of_means,
        means.selected_count as selected_size_mean,
        means.spice_selected as spice_selected_mean,
        sums.spice_selected / sums.spice_all as selected_ratio_of_means,
        means.spice_top_k as spice_top_k_mean,
        means.spice_deduplicated_top_k as spice_deduplicated_top_k_mean,
        means.spice_deduplicated as spice_deduplicated_mean,
        means.spice_random as spice_random_mean,
        means.oracle_count as oracle_size_mean,
        means.spice_oracle as spice_oracle_mean,
        100 * means.tuple_change as mirror_tuple_change_percent,
        100 * means.object_change as mirror_object_change_percent,
        -- The tiny terms are pycocoevalcap's, and decide BLEU where an order has no match.
        exp(least(0, 1 - (sums.bleu_reference_length + 1e-9) / (sums.bleu_candidate_length + 1e-15))) as _brevity,
        (sums.bleu_matches_1 + 1e-15) / (sums.bleu_ngrams_1 + 1e-9) as _precisions_1,
        _precisions_1 * (sums.bleu_matches_2 + 1e-15) / (sums.bleu_ngrams_2 + 1e-9) as _precisions_2,
        _precisions_2 * (sums.bleu_matches_3 + 1e-15) / (sums.bleu_ngrams_3 + 1e-9) as _precisions_3,
        _precisions_3 * (sums.bleu_matches_4 + 1e-15) / (sums.bleu_ngrams_4 + 1e-9) as _precisions_4,
        _brevity * _precisions_1 as bleu_1,
        _brevity * _precisions_2 ^ (1 / 2) as bleu_2,
        _brevity * _precisions_3 ^ (1 / 3) as bleu_3,
        _brevity * _precisions_4 ^ (1 / 4) as bleu_4,
        means.rouge_l as rouge_l,
        sums.meteor_candidate_matched_weight / sums.meteor_candidate_weight as _precision,
        sums.meteor_reference_matched_weight / sums.meteor_reference_weight as _recall,
        if(
            sums.meteor_matched_words = 0,
            0,
            _precision * _recall / (0.85 * _precision + 0.15 * _recall)
            * (1 - 0.6 * (sums.meteor_chunks / sums.meteor_matched_words) ^ 0.2)
        ) as _meteor,
        if(sums.meteor is not null, _meteor, null) as meteor,
        if(sums.meteor_no_paraphrase is not null, _meteor, null) as meteor_no_paraphrase,
        means.cider as cider,
        means.spice as spice
    from sums
    inner join means on sums.resample = means.resample
    inner join medians on sums.resample = medians.resample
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
