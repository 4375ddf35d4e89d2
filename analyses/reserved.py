"""The names that a user's analysis may not take.

Never add to them: a user may have the name already. Whatever capscope declares later gives way to the user's.
"""

_NAMES = {
    "analysis": """
        references corpus images model reference_boxes mirror phrases novelty standard_scores cider_scores
        scores selections subsets region_matches dense_map mirroring predictors
    """,
    "column": """
        run image_id file_name path image_hash width height box_frame reference_count caption_count redundancy
        unique_caption_count unique_word_set_count caption_id rank caption x y w h score basis item captions
        caption_scores best_caption reference_list levenshtein nearest_training_caption mso_training
        nearest_training_by_overlap training_count is_creative distinct_count spice_all spice_distinct
        distinct_ratio spice_object spice_attribute spice_relation spice_color spice_count spice_size
        mso_reference nearest_reference spice spice_delta is_distinct selected_count is_selected
        spice_selected oracle_count spice_oracle is_oracle dense_map_percent dense_map_no_paraphrase_percent
        detection_map_percent
    """,
    "finding": """
        captions_per_image words_used words_per_caption repeated_percent redundant_percent distance_0_percent
        distance_1_percent distance_2_percent distance_3_percent novel_percent mso_training_1_percent
        mso_training_mean frequency_correlation bleu_1 bleu_2 bleu_3 bleu_4 meteor meteor_no_paraphrase
        rouge_l cider mso_reference_mean mso_reference_0_percent mso_reference_above_half_percent
        spice_caption_mean spice_0_percent spice_0_with_overlap_percent spice_mso_correlation
        spice_creative_mean spice_memorised_mean spice_creative_minus_memorised spice_creative_ks_statistic
        spice_creative_ks_p_value spice_all_mean spice_object_mean spice_attribute_mean spice_relation_mean
        spice_color_mean spice_count_mean spice_size_mean spice distinct_size_mean distinct_size_median
        distinct_size_max spice_distinct_mean distinct_ratio_mean distinct_ratio_of_means selected_size_mean
        spice_selected_mean selected_ratio_of_means spice_top_k_mean spice_deduplicated_top_k_mean
        spice_random_mean spice_deduplicated_mean oracle_size_mean spice_oracle_mean dense_map_percent
        dense_map_no_paraphrase_percent detection_map_percent mirror_tuple_change_percent
        mirror_object_change_percent svm_accuracy svm_accuracy_std majority_share svm_balanced_accuracy
        svm_roc_auc context_balanced_accuracy context_roc_auc
    """,
}
RESERVED = {kind: frozenset(names.split()) for kind, names in _NAMES.items()}
