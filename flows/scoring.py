"""The metrics of `score` that are analyses: CHAIR, claims, agreement with the pixels and diversity."""

import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from capscope.analyses.base import ImageItem, Row
from capscope.analyses.registry import built_in
from capscope.base.errors import InputError, UnavailableError
from capscope.flows.analysis_choice import Chosen, prepared
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import sample_references
from capscope.formats.images import photo_hash
from capscope.formats.objects import read_objects
from capscope.formats.predictions import PredictedImage
from capscope.formats.records import Caption
from capscope.metrics.chair.vocabulary import word_list
from capscope.metrics.novelty.index import CorpusIndex, build_index
from capscope.tasks.in_memory import LocalContext, analyse_in_memory

SCORED_ANALYSES = ("chair", "chair_corrected", "claims", "image_match", "diversity")
_AGAINST_REFERENCES = ("claim", "ref")


@dataclass
class Results:
    """`faults` says why an analysis that was asked for has no results."""

    scores: dict[str, float | None] = field(default_factory=dict)
    images: dict[str, Row] = field(default_factory=dict)
    signatures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def split_metrics(typed: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """The standard scores' names, and the others with their analyses. A finding stands for its analysis."""
    owners = {
        _spelling(name): analysis
        for analysis in SCORED_ANALYSES
        for name in (analysis, *(finding.name for finding in built_in()[analysis].declaration.findings))
    }
    names = re.findall(r"[^\s,;]+", ",".join(typed))
    analysed = {name: owners[_spelling(name)] for name in names if _spelling(name) in owners}
    return [name for name in names if name not in analysed], analysed


def check_needs(metrics: Mapping[str, str], options: Mapping[str, Any], *, has_references: bool) -> None:
    for name, analysis in metrics.items():
        if analysis == "image_match" and not options["images"]:
            raise InputError(f"{name} needs the photos: name their folder with --images")
        if not has_references and name.lower().startswith(_AGAINST_REFERENCES):
            raise InputError(f"{name} needs --references")
        if not has_references and analysis.startswith("chair") and not options["objects"]:
            raise InputError(f"{name} needs --objects, --references, or best both")


def score_analyses(
    names: Iterable[str], predicted: Sequence[PredictedImage], options: Mapping[str, Any]
) -> Results:
    """Of each image's best caption."""
    chosen = [prepared(built_in()[name], dict(options), options["device"]) for name in dict.fromkeys(names)]
    needs = {need for one in chosen if not one.fault for need in one.found.declaration.needs}
    objects = (
        read_objects(options["objects"], word_list()) if options["objects"] and "objects" in needs else None
    )
    for one in chosen:
        one.analysis.take_object_names(objects.words if objects else ())
    images = [
        ImageItem(
            captions[:1] or [Caption("")],
            sample_references(entry, options["max_references"]),
            image_id=entry.image_id,
            objects=objects.of(entry) if objects else None,
            _file=(str(entry.path), photo_hash(entry.path, options["exif"]))
            if entry.path and "images" in needs
            else None,
        )
        for entry, captions, _ in predicted
    ]
    results = Results(images={str(image.image_id): {} for image in images})
    with tempfile.TemporaryDirectory() as folder:
        corpus = None
        if options["training_captions"] and "corpus" in needs:
            read_as = {name: options[f"training_{name}"] for name in ("columns", "split", "where")}
            captions = read_corpus(options["training_captions"], **read_as, raw=options["raw"])
            build_index(captions, Path(folder, "index"))
            results.warnings += captions.warnings
            corpus = CorpusIndex(Path(folder, "index"))
        given = {"objects": objects, "corpus": corpus, "references": any(one.references for one in images)}
        context = LocalContext([need for need, one in given.items() if one], corpus, options["device"])
        for one in chosen:
            _add(results, one, images, context)
    return results


def _add(results: Results, chosen: Chosen, images: list[ImageItem], context: LocalContext) -> None:
    declared, analysis = chosen.found.declaration, chosen.analysis
    try:
        if chosen.fault:
            raise UnavailableError(chosen.fault)
        analysed = analyse_in_memory(declared, analysis, images, context)
    except UnavailableError as error:
        results.faults.append(f"{declared.name} was not computed: {error}")
        return
    results.scores |= analysed.findings
    for image_id, row in analysed.images.items():
        results.images[image_id] |= row
    results.signatures.append(str(analysis.signature()))
    results.warnings += declared.warnings(analysed.findings) + analysis.warnings(list(results.images), 1)


def _spelling(name: str) -> str:
    return re.sub("[-_]", "", name.lower())
