-- An image's standard scores, of its best caption, unscaled as in pycocoevalcap. The statistics add up over
-- images, so any subset can be rescored.

select
    images.run,
    images.image_id,
    images.best_caption as caption,
    standard.bleu_1,
    standard.bleu_2,
    standard.bleu_3,
    standard.bleu_4,
    standard.rouge_l,
    case when standard.has_paraphrases then standard.meteor end as meteor,
    case when not standard.has_paraphrases then standard.meteor end as meteor_no_paraphrase,
    cider.cider,
    case when len(scored.caption_scores) = 0 then 0 else scored.caption_scores[1].spice end as spice,
    standard.bleu_candidate_length,
    standard.bleu_reference_length,
    standard.bleu_matches_1,
    standard.bleu_matches_2,
    standard.bleu_matches_3,
    standard.bleu_matches_4,
    standard.bleu_ngrams_1,
    standard.bleu_ngrams_2,
    standard.bleu_ngrams_3,
    standard.bleu_ngrams_4,
    standard.meteor_candidate_weight,
    standard.meteor_reference_weight,
    standard.meteor_candidate_matched_weight,
    standard.meteor_reference_matched_weight,
    standard.meteor_matched_words,
    standard.meteor_chunks
from staging.stg_images as images
inner join staging.standard_scores as standard on images.run = standard.run and images.image_id = standard.image_id
left join parts.cider_scores as cider on images.run = cider.run and images.image_id = cider.image_id
left join staging.scores as scored on images.run = scored.run and images.image_id = scored.image_id
