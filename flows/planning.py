"""Deciding which work a run does, and the hashes that identify it."""

from pathlib import Path

from capscope.flows.inputs import Inputs
from capscope.flows.requests import Request, RunRequest
from capscope.formats.storage import hash_input, hash_value
from capscope.metrics.novelty import NOVELTY_SIGNATURE
from capscope.metrics.overlap import OVERLAP_SIGNATURE
from capscope.metrics.predictor import PREDICTOR_SIGNATURE
from capscope.metrics.selection.predictor import CONTEXT_PREDICTOR_SIGNATURE
from capscope.metrics.selection.signature import SUBSETS_SIGNATURE, selector_signature
from capscope.metrics.spice.parser import parser_signature
from capscope.metrics.spice.scoring import spice_signature
from capscope.metrics.standard.signatures import (
    CIDER_SIGNATURE,
    find_paraphrases,
    meteor_signature,
    statistics_signature,
)
from capscope.tasks.plan import Model, Plan
from capscope.warehouse.layout import Warehouse


def plan_run(warehouse: Warehouse, request: Request, inputs: Inputs) -> Plan:
    """Fill in the record's signatures, bases and skipped analyses, and return the workers' plan."""
    record = inputs.record
    signatures, bases = record.signatures, record.bases
    bases["outcomes"] = hash_value([record.model_hash, record.settings]) if inputs.checkpoint else "imported"
    signatures["parser"] = parser_signature()
    bases["phrases"] = hash_value([signatures["parser"], OVERLAP_SIGNATURE])
    signatures["selector"] = selector_signature(request.analysis.selector)
    bases["selections"] = hash_value([bases["phrases"], signatures["selector"], bases["outcomes"]])
    if isinstance(request, RunRequest) and request.mirror:
        bases["mirrored_outcomes"] = hash_value([bases["outcomes"], "mirrored"])

    if inputs.training:
        signatures["novelty"] = f"{NOVELTY_SIGNATURE}|corpus:{inputs.training.identity[:12]}"
        bases["novelty"] = hash_value([NOVELTY_SIGNATURE, inputs.training.identity])
    else:
        record.skipped["training"] = "novelty needs --training-captions"

    paraphrases = find_paraphrases(request.analysis.paraphrases)
    if any(image.references for image in inputs.dataset.images):
        _plan_scoring(request, inputs, paraphrases)
    else:
        record.skipped["references"] = (
            "overlap, SPICE, the standard scores and the predictor need --references"
        )

    model = _model(request, inputs)
    return Plan(
        warehouse,
        record.run,
        bases,
        model,
        paraphrases,
        request.analysis.cider_corpus,
        request.analysis.selector,
    )


def _plan_scoring(request: Request, inputs: Inputs, paraphrases: Path | None) -> None:
    record, corpus = inputs.record, request.analysis.cider_corpus
    signatures, bases = record.signatures, record.bases
    signatures |= {
        "overlap": OVERLAP_SIGNATURE,
        "spice": spice_signature(),
        "svm": PREDICTOR_SIGNATURE,
        "context_predictor": f"{CONTEXT_PREDICTOR_SIGNATURE}|{selector_signature()}",
        "standard": statistics_signature(paraphrases),
        "cider": f"{CIDER_SIGNATURE}|corpus:{hash_input(corpus)[:12] if corpus else 'own'}",
    }
    bases["scores"] = hash_value([bases["phrases"], signatures["spice"]])
    bases["subsets"] = hash_value([bases["selections"], signatures["spice"], SUBSETS_SIGNATURE])
    bases["standard_scores"] = hash_value(signatures["standard"])
    if any(reference.box for image in inputs.dataset.images for reference in image.references):
        signatures["dense_map"] = f"dense-map|version:1|{meteor_signature(paraphrases)}"
        bases["region_matches"] = hash_value([signatures["dense_map"], bases["outcomes"]])


def _model(request: Request, inputs: Inputs) -> Model | None:
    if inputs.checkpoint is None:
        return None
    settings = dict(inputs.record.settings)
    on_reference_boxes = settings.pop("reference_boxes", False)
    record = inputs.record
    return Model(
        inputs.checkpoint.path, record.model_hash, settings, request.cluster.device, on_reference_boxes
    )
