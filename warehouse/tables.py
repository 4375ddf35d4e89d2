"""The stored tables and their DuckDB column types. `sql/columns.toml` says what each column means."""

from dataclasses import dataclass

_BOX = "x double, y double, w double, h double"
_NGRAM_ORDERS = (1, 2, 3, 4)
_TUPLES = "varchar[][]"


@dataclass(frozen=True)
class Table:
    comment: str
    columns: dict[str, str]

    def empty_query(self) -> str:
        columns = ", ".join(f'null::{kind} as "{name}"' for name, kind in self.columns.items())
        return f"select {columns} where false"


def _shared(comment: str, **columns: str) -> Table:
    return Table(comment, {"basis": "varchar", "item": "varchar", **columns})


def _of_run(comment: str, **columns: str) -> Table:
    return Table(comment, {"run": "varchar", **columns})


# A row is identified by content: `basis` hashes how it was computed and `item` what from.
# A table comes after those that its work reads.
SHARED_TABLES = {
    "outcomes": _shared(
        "What a model made of an image, also when it was rejected or kept no caption.",
        reason="varchar",
        width="integer",
        height="integer",
        box_frame="varchar",
        captions_hash="varchar",
        # These two repeat what `captions` says, so that most queries need not read it.
        caption_count="bigint",
        best_caption="varchar",
        captions=f"struct(rank integer, caption varchar, {_BOX}, score double)[]",
    ),
    "phrases": _shared(
        "A distinct caption or reference, split into words and parsed.",
        normalised="varchar",
        content_words="varchar",
        tuples=_TUPLES,
    ),
    "novelty": _shared(
        "A distinct caption against a training corpus.",
        levenshtein="integer",
        nearest_training_caption="varchar",
        mso_training="double",
        nearest_training_by_overlap="varchar",
        training_count="bigint",
    ),
    "scores": _shared(
        "An image's captions against its references.",
        spice_all="double",
        spice_distinct="double",
        spice_object="double",
        spice_attribute="double",
        spice_relation="double",
        spice_color="double",
        spice_count="double",
        spice_size="double",
        matched_tuples=_TUPLES,
        wrong_tuples=_TUPLES,
        missed_tuples=_TUPLES,
        caption_scores=(
            "struct(rank integer, mso_reference double, nearest_reference varchar, "
            "spice double, spice_delta double)[]"
        ),
    ),
    "selections": _shared(
        "The selector's choice among an image's captions.", choice_order="integer[]", selected_count="integer"
    ),
    "subsets": _shared(
        "An image's selected captions beside other subsets, against its references.",
        oracle_ranks="integer[]",
        subset_scores="struct(method varchar, subset_size integer, spice double)[]",
        curves="struct(method varchar, sizes integer[], scores double[])[]",
    ),
    "standard_scores": _shared(
        "An image's best caption under BLEU, ROUGE-L and METEOR, with their additive statistics.",
        **{f"bleu_{order}": "double" for order in _NGRAM_ORDERS},
        rouge_l="double",
        meteor="double",
        has_paraphrases="boolean",
        bleu_candidate_length="integer",
        bleu_reference_length="integer",
        **{f"bleu_matches_{order}": "integer" for order in _NGRAM_ORDERS},
        **{f"bleu_ngrams_{order}": "integer" for order in _NGRAM_ORDERS},
        meteor_candidate_weight="double",
        meteor_reference_weight="double",
        meteor_candidate_matched_weight="double",
        meteor_reference_matched_weight="double",
        meteor_matched_words="double",
        meteor_chunks="integer",
    ),
    "region_matches": _shared(
        "An image's boxes matched to its references' boxes, for dense-captioning mAP.",
        region_count="integer",
        detection_scores="double[]",
        region_overlaps="double[]",
        text_scores="double[]",
    ),
}

# One file for each run, superseded whole.
RUN_TABLES = {
    "manifest": _of_run(
        "An image that a run lists.",
        image_id="varchar",
        file_name="varchar",
        path="varchar",
        image_hash="varchar",
        outcome_item="varchar",
        references_hash="varchar",
        reference_list=f"struct(caption varchar, {_BOX})[]",
    ),
    "rejections": _of_run(
        "An input record that a run could not use.", source="varchar", record="varchar", reason="varchar"
    ),
    "predictors": _of_run(
        "A cross-validated predictor of the distinct set.",
        predictor="varchar",
        skipped_because="varchar",
        rows_available="bigint",
        rows_used="bigint",
        accuracy="double",
        accuracy_std="double",
        majority_share="double",
        balanced_accuracy="double",
        roc_auc="double",
        parameters="varchar",
        roc="struct(false_positive_rate double, true_positive_rate double)[]",
    ),
    "cider_scores": _of_run(
        "An image's CIDEr, which depends on the run's other images.", image_id="varchar", cider="double"
    ),
    "figures": _of_run(
        "A headline figure, computed when its run ended.",
        finding="varchar",
        value="double",
        low="double",
        high="double",
    ),
}

# Not Parquet: read from each run's run.json.
RUN_RECORDS = _of_run(
    "A run's record.",
    model="varchar",
    model_hash="varchar",
    settings="json",
    status="varchar",
    package_version="varchar",
    request="json",
    signatures="json",
    bases="map(varchar, varchar)",
    training_size="bigint",
    training_vocabulary_size="bigint",
    skipped="map(varchar, varchar)",
    warnings="varchar[]",
    shards="struct(shard varchar, status varchar, size integer, error varchar, image_ids varchar[])[]",
    results_hash="varchar",
    started_at="timestamp",
    finished_at="timestamp",
)

TABLES = {**SHARED_TABLES, **RUN_TABLES, "run_records": RUN_RECORDS}
