"""Deciding which work a run does, and the hashes that identify it."""

import uuid
from dataclasses import asdict

from capscope.analyses.inputs import INPUTS, skipped_name
from capscope.analyses.registry import built_in
from capscope.base.configurable import Configurable
from capscope.base.options import as_json
from capscope.base.secrets import values_of
from capscope.base.storage import hash_value
from capscope.base.typed_paths import where_typed
from capscope.base.user_code import Loaded
from capscope.base.wording import listed
from capscope.flows.analysis_choice import Chosen
from capscope.flows.earlier_attempt import FILES_MARK
from capscope.flows.inputs import Inputs
from capscope.models.backends.checkpoint import Checkpoint
from capscope.models.backends.registry import signature_of
from capscope.models.backends.writer import Writer
from capscope.tasks.plan import Plan, Stage
from capscope.warehouse.files_read import current_basis
from capscope.warehouse.layout import REPLIES, Warehouse, replies_of
from capscope.warehouse.migrations import adopted_basis
from capscope.warehouse.runs import RunRecord, find_run
from capscope.warehouse.tables import MIRRORED, OUTCOMES

MOST_PARSED = 50_000


def plan_run(inputs: Inputs, *, with_model: bool = True) -> Plan:
    """Fill in the record's signatures, bases and skipped analyses, and return the workers' plan."""
    with where_typed(as_json(inputs.request)):
        return _planned(inputs, with_model)


def _planned(inputs: Inputs, with_model: bool) -> Plan:
    request, record = inputs.request, inputs.record
    record.bases, record.skipped, record.analyses, record.notes = {}, {}, [], {}
    plan = Plan(
        Warehouse(request.warehouse),
        record.run,
        request.analyses,
        request.cluster.device,
        record.settings.get("reference_boxes") is True and inputs.backend is not None,
        getattr(request, "retry_rejected", False),
        bases=record.bases,
        exif=record.exif,
    )
    previous = None if request.replace else find_run(plan.warehouse, plan.run)
    record.analyses_owner = previous.analyses_owner if previous else ""
    available = inputs.available()
    plan.bases[OUTCOMES.name] = inputs.origin.outcomes_basis if inputs.origin else "imported"
    if inputs.backend and with_model:
        _plan_captioning(plan, inputs, previous, is_mirrored="mirror" in available)
    for need in sorted(INPUTS.keys() - available):
        if reason := INPUTS[need].skipped_because:
            record.skipped[skipped_name(need)] = reason
    faulty: set[str] = set()
    for chosen in _affordable(inputs, available, previous):
        declared = chosen.found.declaration
        absent = [need for need in declared.needs if need in INPUTS and need not in available]
        if lacking := [need for need in absent if need in declared.required]:
            if chosen.found.code or not chosen.analysis.is_default:
                cures = " and ".join(INPUTS[need].cure for need in lacking)
                record.skipped[declared.name] = f"it needs {cures}"
        elif fault := chosen.fault or next(
            (record.skipped.get(n) for n in declared.needs if n in faulty), None
        ):
            faulty.add(declared.name)
            record.skipped[declared.name] = fault
        else:
            _plan_analysis(plan, inputs, chosen, absent)
    record.skipped |= _offers(inputs, available)
    if inputs.origin:
        inputs.origin.complete_plan(plan, record)
    plan.secrets.update(values_of([stage.options for stage in plan.stages.values()]))
    return plan


def _affordable(inputs: Inputs, available: set[str], previous: RunRecord | None) -> list[Chosen]:
    """Parsing takes ten times as long as all else, and tells little of a training set's single captions."""
    named = {one.found.kind.name for one in inputs.analyses if one.found.source in inputs.request.analyses}
    images, captions = inputs.size or (MOST_PARSED + 1, 0)
    has_use = available & {"references", "objects", "corpus", "model"} or "judge" in named
    if (
        images <= MOST_PARSED
        or captions > images
        or has_use
        or (previous and {"phrases", "claims"} <= {*previous.bases})
    ):
        return inputs.analyses
    wanted = {"defects", *named}
    for one in reversed(inputs.analyses):
        wanted |= {*one.found.declaration.needs} if one.found.kind.name in wanted else set()
    left = [
        one.found.kind.name
        for one in inputs.analyses
        if one.found.kind.name not in wanted and {*one.found.declaration.required} & {*INPUTS} <= available
    ]
    inputs.record.skipped["other analyses"] = (
        f"over {MOST_PARSED:,} single captions without references get only those that --analysis names, of "
        f"{listed(left, 'or')}"
    )
    return [one for one in inputs.analyses if one.found.kind.name in wanted]


def _offers(inputs: Inputs, available: set[str]) -> dict[str, str]:
    asked_for = {chosen.found.kind.name for chosen in inputs.analyses}
    return {
        name: found.kind.offer
        for name, found in built_in().items()
        if found.kind.offer and name not in asked_for
        if {*found.declaration.required} & {*INPUTS} <= available
    }


def adopt_earlier_captions(plan: Plan, inputs: Inputs) -> None:
    if isinstance(inputs.backend, Checkpoint) and inputs.backend.version == 1:
        basis = adopted_basis(plan.warehouse, inputs.record, plan.bases[OUTCOMES.name])
        plan.bases[OUTCOMES.name] = basis
        if MIRRORED in plan.bases:
            plan.bases[MIRRORED] = hash_value([basis, "mirrored"])


def _plan_captioning(plan: Plan, inputs: Inputs, previous: RunRecord | None, *, is_mirrored: bool) -> None:
    assert inputs.backend is not None
    model, uses_gpu = inputs.record.model, inputs.backend.uses_gpu
    loaded = model, inputs.backend.stored_options(), signature_of(inputs.backend, model), "image"
    owner = inputs.record.answers_owner = "" if inputs.backend.shares_answers else _answers_owner(previous)
    first = hash_value([loaded[2], plan.on_reference_boxes, *filter(None, [owner])])
    basis, version = _for_files(plan, OUTCOMES.name, first, inputs.backend, inputs.backend.users_code())
    plan.bases[OUTCOMES.name] = basis
    inputs.record.model_hash = loaded[2]["model"] + (f"{FILES_MARK}{version}" if version else "")
    plan.stages[OUTCOMES.name] = Stage(
        OUTCOMES.name, *loaded, "caption", "caption images", inputs.backend.shard_size, uses_gpu=uses_gpu
    )
    if isinstance(inputs.backend, Writer):
        inputs.record.signatures["cleaning"] = inputs.backend.cleaning()
        if key := inputs.backend.journal_key():
            plan.bases[REPLIES] = hash_value([key, owner]) if owner else key
    if is_mirrored:
        plan.bases[MIRRORED] = hash_value([basis, "mirrored"])
        plan.stages[MIRRORED] = Stage(
            MIRRORED, *loaded, "mirror", "caption mirror images", inputs.backend.shard_size, uses_gpu=uses_gpu
        )


def _answers_owner(previous: RunRecord | None) -> str:
    """The weights behind an endpoint may change at any time, so a new or replaced run asks again."""
    return previous.answers_owner if previous else uuid.uuid4().hex


def _for_files(
    plan: Plan, table: str, first: str, made: Configurable, code: Loaded | None
) -> tuple[str, int]:
    """The basis for the files that a user's code depends on, as they are now, and their version."""
    if code is None:
        return first, 0
    # What its source names elsewhere may be a cache or a log, so only a change counts there, and no new file.
    beside = {name for name in code.named if not name.startswith("/")}
    named = beside | code.files.names_given(made.given_paths())
    return current_basis(plan.warehouse, table, first, code.files, named)


def _plan_analysis(plan: Plan, inputs: Inputs, chosen: Chosen, absent: list[str]) -> None:
    found, analysis, record = chosen.found, chosen.analysis, inputs.record
    declared, planned = found.declaration, Stage.of_analysis(found, analysis, absent)
    signature = planned.signature
    sources = [plan.bases[stage.work] for stage in plan.stages.values() if stage.source in declared.needs]
    if "model" in declared.needs or (declared.reads == "captions" and declared.level != "phrase"):
        sources.append(plan.bases[OUTCOMES.name])
    marks = [f"code:{found.code[:12]}"] if found.code else []
    if inputs.training and "corpus" in declared.needs:
        sources.append(inputs.training.identity)
        marks.append(f"corpus:{inputs.training.identity[:12]}")
    sources += absent
    if model := analysis.asked_model():
        owner = ""
        if not model.shares_answers:  # the weights behind an endpoint may change at any time
            owner = record.analyses_owner = record.analyses_owner or uuid.uuid4().hex
            sources.append(owner)
        plan.bases[replies_of(declared.table)] = hash_value([model.journal_key(), owner])
    record.notes |= {declared.name: note} if (note := analysis.standing_note()) else {}
    shape = [declared.table, declared.stored(per_caption=False), declared.stored(per_caption=True)]
    first = hash_value([signature, shape, sources])
    plan.bases[declared.table], version = _for_files(plan, declared.table, first, analysis, found.loaded)
    marks += [f"files:{version}"] if version else []
    record.signatures |= {name: "|".join([text, *marks]) for name, text in signature["signature"].items()}
    record.analyses += [asdict(declared)] if found.code else []
    plan.stages[declared.table] = planned
