"""The first steps of a run: list its images, land imported captions, index the training captions."""

from itertools import islice

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from capscope.flows.inputs import Inputs
from capscope.flows.progress import Progress
from capscope.flows.requests import Request
from capscope.formats.records import Rejection
from capscope.report.wording import counted
from capscope.tasks.corpus import index_corpus
from capscope.tasks.manifest import land_predictions, list_images
from capscope.tasks.plan import Plan
from capscope.warehouse.run_tables import write_run_table

_SHARE_OF_SAME_IDS = 0.1


def land_inputs(plan: Plan, request: Request, inputs: Inputs, progress: Progress) -> None:
    # Unquoted, Prefect would walk through every reference in search of futures.
    _land(plan, request, quote(inputs), progress)  # type: ignore[call-overload]


@task(name="list inputs", task_run_name="list inputs", cache_policy=NO_CACHE, persist_result=False)
def _land(plan: Plan, request: Request, inputs: Inputs, progress: Progress) -> None:
    inputs.record.warnings += inputs.dataset.warnings
    rejected = [
        *inputs.dataset.rejected,
        *_index_training_captions(plan, inputs, progress),
        *(_list if inputs.predictions is None else _import)(plan, request, inputs, progress),
    ]
    write_run_table(plan.warehouse, plan.run, "rejections", (row._asdict() for row in rejected))


def _index_training_captions(plan: Plan, inputs: Inputs, progress: Progress) -> list[Rejection]:
    if inputs.training is None:
        return []
    progress.update("index training captions")
    index, rejected, warnings = index_corpus(plan, inputs.training.captions)
    inputs.record.training_size, inputs.record.training_vocabulary_size = index.size, index.vocabulary_size
    inputs.record.warnings += warnings
    return rejected


def _list(plan: Plan, request: Request, inputs: Inputs, progress: Progress) -> list[Rejection]:
    assert inputs.checkpoint is not None
    progress.update("list images", 0, len(inputs.dataset.images))
    hashes, rejected = list_images(
        plan, inputs.dataset.images, request.analysis.max_references, progress.advance
    )
    if seen := _seen_in_training(inputs.checkpoint.training_images, hashes):
        inputs.record.warnings.append(
            f"the model was trained on {len(seen):,} of these {len(hashes):,} images, such as {seen[0]!r}: "
            "its figures are too good"
        )
    return rejected


def _import(plan: Plan, request: Request, inputs: Inputs, progress: Progress) -> list[Rejection]:
    predictions = inputs.predictions
    assert predictions is not None
    progress.update("import images", 0, min(len(predictions), request.limit or len(predictions)))
    land_predictions(
        plan, islice(predictions, request.limit), request.analysis.max_references, progress.advance
    )
    inputs.record.warnings += predictions.warnings
    if cut := predictions.below_min_score:
        inputs.record.warnings.append(
            f"left out {counted(cut, 'caption')} scoring at most {predictions.min_score:g} (--min-score)"
        )
    return predictions.rejected


def _seen_in_training(trained_on: dict[str, str], listed: dict[str, str]) -> list[str]:
    """Images match by content, or by id where ids are shared widely enough not to be a coincidence.

    COCO's and Visual Genome's ids are both plain numbers, so any two such sets have a few in common.
    """
    trained_hashes = set(trained_on.values())
    by_id = listed.keys() & trained_on.keys()
    if len(by_id) < _SHARE_OF_SAME_IDS * min(len(listed), len(trained_on)):
        by_id = set()
    return [image for image, image_hash in listed.items() if image_hash in trained_hashes or image in by_id]
