"""The first steps of a run: list its images, land imported captions, index the training captions."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from capscope.base.wording import counted
from capscope.flows.executors.protocol import Executor, counting
from capscope.flows.inputs import Inputs
from capscope.formats.naming.overlap import shared_ids
from capscope.formats.records import Rejection
from capscope.models.backends.handed import is_later_call
from capscope.tasks.corpus import index_corpus
from capscope.tasks.manifest import land_predictions, list_images
from capscope.tasks.plan import Plan
from capscope.warehouse.earlier_runs import changes_between, discard_earlier, keep_earlier
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.runs import RunRecord
from capscope.warehouse.tables import DECISIONS, MANIFEST, REJECTIONS


def land_inputs(plan: Plan, inputs: Inputs, executor: Executor) -> None:
    inputs.record.warnings += inputs.dataset.warnings
    rejected = [*inputs.dataset.rejected, *_index_training_captions(plan, inputs, executor)]
    if not inputs.record.is_curated and DECISIONS.name in plan.warehouse.run_tables(plan.run):
        write_run_table(plan.warehouse, plan.run, DECISIONS, [])  # of the run that this one replaces
    if inputs.origin is None:
        shutil.rmtree(plan.warehouse.pieces_folder(plan.run), ignore_errors=True)
        rejected += (_list if inputs.predictions is None else _import)(plan, inputs, executor)
    elif (own := inputs.origin.land(plan, inputs, executor)) is not None:
        rejected += own
    elif REJECTIONS.name in plan.warehouse.run_tables(plan.run):
        return
    write_run_table(plan.warehouse, plan.run, REJECTIONS, (row._asdict() for row in rejected))


@contextmanager
def keeping_replaced_captions(
    warehouse: Warehouse, previous: RunRecord | None, inputs: Inputs
) -> Iterator[None]:
    """Around the landing of a file that may have changed. One that has only grown replaces nothing."""
    record = inputs.record
    if previous and inputs.backend and is_later_call(record.model, previous.model):
        _keep_earlier_call(warehouse, previous, inputs)
    is_changed = previous and "predictions" in record.request and previous.model_hash != record.model_hash
    if not previous or not is_changed or not (before := warehouse.run_tables(record.run).get(MANIFEST.name)):
        yield
        return
    # The copy comes first, so that it is whole whatever becomes of the landing.
    earlier = None if inputs.request.replace else keep_earlier(warehouse, previous)
    yield
    count, changed, gone = changes_between(before, warehouse.run_tables(record.run)[MANIFEST.name])
    if changed or gone:
        record.warnings.append(
            f"of the {counted(count, 'image')} that this run had, the import changed the captions of "
            f"{changed:,}{f' and left out {gone:,}' if gone else ''}"
            + (f"; the earlier run is kept as {earlier!r} until you delete it" if earlier else "")
        )
    elif earlier:
        discard_earlier(warehouse, earlier)


def _keep_earlier_call(warehouse: Warehouse, previous: RunRecord, inputs: Inputs) -> None:
    """A callable's captions cannot be made again once its weights have moved on."""
    if previous.status == "complete" and not inputs.request.replace:
        inputs.record.warnings.append(
            f"a callable captions every image anew; the earlier run is kept as "
            f"{keep_earlier(warehouse, previous)!r} until you delete it (replace=True keeps none)"
        )


def _index_training_captions(plan: Plan, inputs: Inputs, executor: Executor) -> list[Rejection]:
    if inputs.training is None:
        return []
    executor.show("index training captions", 0, 0)
    index, rejected, warnings = index_corpus(plan, inputs.training.captions)
    inputs.record.training_size, inputs.record.training_vocabulary_size = index.size, index.vocabulary_size
    inputs.record.warnings += warnings
    return rejected


def _list(plan: Plan, inputs: Inputs, executor: Executor) -> list[Rejection]:
    assert inputs.backend is not None
    images, trained_on = (
        list(map(inputs.with_objects, inputs.dataset.images)),
        inputs.backend.training_images(),
    )
    advance = counting(executor, "list images", len(images))
    hashes, rejected = list_images(plan, images, inputs.request.analysis.max_references, advance)
    by_content, by_id = set(trained_on.values()), shared_ids(trained_on, hashes)
    if seen := [image for image, content in hashes.items() if content in by_content or image in by_id]:
        inputs.record.warnings.append(
            f"the model was trained on {len(seen):,} of these {len(hashes):,} images, such as {seen[0]!r}: "
            "its figures are too good"
        )
    return rejected


def _import(plan: Plan, inputs: Inputs, executor: Executor) -> list[Rejection]:
    predictions, request = inputs.predictions, inputs.request
    assert predictions is not None
    advance = counting(executor, "import images", min(len(predictions), request.limit or len(predictions)))
    images = (
        (image._replace(entry=inputs.with_objects(image.entry)), answers)
        for image, answers in predictions.with_answers(request.limit)
    )
    rejected = land_predictions(plan, images, request.analysis.max_references, advance)
    inputs.record.warnings += predictions.warnings
    if cut := predictions.below_min_score:
        inputs.record.warnings.append(
            f"left out {counted(cut, 'caption')} scoring at most {predictions.min_score:g} (--min-score)"
        )
    return predictions.rejected + rejected
