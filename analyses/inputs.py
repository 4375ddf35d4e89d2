"""The inputs of a run that an analysis can need."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Input:
    """
    Attributes:
        cure: what supplies it, to follow "it needs".
        skipped_as: its name in `runs.skipped` and in a finding's `needs`, if that is not its own.
        skipped_because: what `runs.skipped` says of every run without it.
        hash_column: of `stg_images`, where each image has its own. It is null for an image without it.
        given_columns: of `stg_images`, which an item that needs it is given.
        compared_by: SQL over `stg_images`. Runs that differ in it are not ranked on what rests on the input.
            Empty where runs may differ: each model has its own training captions.
    """

    cure: str
    skipped_as: str = ""
    skipped_because: str = ""
    hash_column: str = ""
    given_columns: str = ""
    compared_by: str = ""


# The order is that of the hashes in stored keys.
INPUTS = {
    "references": Input(
        "--references",
        skipped_because="overlap, SPICE, the standard scores and the predictor need --references",
        hash_column="references_hash",
        given_columns="reference_list",
        # The order of an image's references changes no score.
        compared_by="if(references_hash is null, null, md5(list_sort(reference_list)::varchar))",
    ),
    "corpus": Input(
        "--training-captions", skipped_as="training", skipped_because="novelty needs --training-captions"
    ),
    "images": Input("--images", hash_column="image_hash", given_columns="path, image_hash"),
    "model": Input("a model, which an import lacks"),
    "objects": Input(
        "--objects", hash_column="objects_hash", given_columns="objects", compared_by="objects_hash"
    ),
    "reference_boxes": Input("references with boxes"),
    "mirror": Input("--mirror"),
}


def skipped_name(need: str) -> str:
    """An input's name in `runs.skipped`."""
    return INPUTS[need].skipped_as or need
