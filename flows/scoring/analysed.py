"""The metrics that are analyses. They run as in an import, over a run in which each sample is an image."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import duckdb

from capscope.analyses.base import Analysis, Row
from capscope.analyses.inputs import INPUTS
from capscope.analyses.registry import Found, chosen_analyses, find_analyses
from capscope.base.errors import InputError
from capscope.flows.analysis_choice import Chosen, with_options
from capscope.flows.scoring.options import ScoreOptions
from capscope.flows.scoring.results import Tally
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import sample_references
from capscope.formats.given.samples import Sample
from capscope.formats.given.shapes import Remarks, as_file
from capscope.formats.objects import Objects, read_objects
from capscope.formats.predictions import PredictedImage
from capscope.formats.records import Caption, Exif, ImageEntry
from capscope.metrics.chair.vocabulary import word_list
from capscope.metrics.novelty.index import CorpusIndex, build_index
from capscope.tasks.unstored import analyse_unstored
from capscope.tasks.unstored_figures import found_by
from capscope.warehouse.connection import one_line
from capscope.warehouse.unstored_run import UnstoredRun

_AGAINST_REFERENCES = ("claim", "ref")
_OF_SETS = "diversity"  # it has figures of the variety among an image's samples


class Analyses:
    """Prepared once, with the objects and the training captions that they need.

    Args:
        sources: what `chosen_analyses` takes, by the name that the user typed.
        given: the objects and the training captions, each a path or records, or None.
    """

    def __init__(
        self,
        sources: Mapping[str, str | type[Analysis]],
        options: ScoreOptions,
        given: Mapping[str, object],
        remarks: Remarks,
    ) -> None:
        self._options = options
        asked = {typed: [one.kind.name for one in find_analyses(source)] for typed, source in sources.items()}
        self._names = list(dict.fromkeys(name for names in asked.values() for name in names))
        known = chosen_analyses(sources.values())
        self._asked = {typed: [known[name] for name in names] for typed, names in asked.items()}
        has = {"objects": given["objects"], "corpus": given["training_captions"], "images": options.images}
        self._available = {need for need, one in has.items() if one is not None}
        self.check(has_references=True)
        wanted = [known[name] for name in _with_needs(self._names, known)]
        _, chosen = with_options(wanted, options.analysis, options.cluster.device)
        self._chosen = {one.found.kind.name: one for one in chosen}
        needs = {need for one in chosen if not one.fault for need in one.found.declaration.needs}
        used = self._available & needs
        self.needs_boxes = "images" in needs
        self._objects = _read_objects(given["objects"], remarks) if "objects" in used else None
        for one in chosen:
            one.analysis.take_object_names(self._objects.words if self._objects else ())
        self._reference_rows: dict[str, dict[str, Row]] = {}
        self._corpus = self._index(given["training_captions"], remarks) if "corpus" in used else None

    def check(self, *, has_references: bool) -> None:
        available = self._available | ({"references"} if has_references else set())
        for typed, found in ((typed, one) for typed, own in self._asked.items() for one in own):
            name = found.kind.name if found.code else typed
            for need in found.declaration.required:
                if need in INPUTS and need not in available:
                    raise InputError(f"{name} needs {INPUTS[need].cure}")
            if found.code or has_references:
                continue
            if typed.lower().startswith(_AGAINST_REFERENCES):
                raise InputError(f"{name} needs --references")
            if "objects" in found.declaration.needs and "objects" not in available:
                raise InputError(f"{name} needs --objects, --references, or best both")

    def add_to(self, tally: Tally, samples: Sequence[Sample], exif: Exif | None, remarks: Remarks) -> None:
        ids = _distinct_ids(samples)
        images = [self._image(one.entry, key, [one.caption]) for key, one in zip(ids, samples, strict=True)]
        places = {image_id: place for place, image_id in enumerate(ids)}
        run, faults = self._run(self._names, images, exif)
        tally.faults += [f"{name} was not computed: {faults[name]}" for name in self._names if name in faults]
        with run:
            for found, analysis, _ in (self._chosen[name] for name in self._names if name not in faults):
                try:
                    figures, rows = found_by(run, found.declaration)
                except duckdb.Error as error:
                    raise InputError(f"the SQL of {found.kind.name} fails: {one_line(error)}") from error
                if found.kind.name == _OF_SETS and not found.code:
                    figures = figures | {
                        name: one for name, one in self._of_sets(samples).items() if name not in figures
                    }
                signatures = found.signature_of(analysis)["signature"].values()
                tally.add(figures, ((places[key], row) for key, row in rows.items()), "|".join(signatures))
                unvalued = found.declaration.without_value(figures) if found.code else []
                remarks.report(found.declaration.warnings(figures) + unvalued + analysis.warnings(ids, 1), [])
                tally.notes += filter(None, [analysis.standing_note()])

    def _of_sets(self, samples: Sequence[Sample]) -> dict[str, float]:
        """The figures of a run whose images have all their samples as captions."""
        sets: dict[object, list[Sample]] = {}
        for sample in samples:
            sets.setdefault(sample.key, []).append(sample)
        if len(sets) == len(samples):
            return {}
        images = [
            self._image(own[0].entry, str(key), [one.caption for one in own]) for key, own in sets.items()
        ]
        with self._run([_OF_SETS], images, None)[0] as run:
            return found_by(run, self._chosen[_OF_SETS].found.declaration)[0]

    def _run(
        self, names: Iterable[str], images: list[PredictedImage], exif: Exif | None
    ) -> tuple[UnstoredRun, dict[str, str]]:
        """Also returns why an analysis could not be run."""
        founds = {name: one.found for name, one in self._chosen.items()}
        usable: list[Chosen] = []
        faults: dict[str, str] = {}
        for name in _with_needs(names, founds):
            causes = [self._chosen[name].fault, *map(faults.get, founds[name].declaration.needs)]
            if fault := next(filter(None, causes), None):
                faults[name] = fault
            else:
                usable.append(self._chosen[name])
        has_references = any(image.entry.references for image in images)
        run = analyse_unstored(
            [(one.found, one.analysis) for one in usable],
            images,
            self._available | ({"references"} if has_references else set()),
            self._reference_rows,
            corpus=self._corpus,
            device=self._options.cluster.device,
            exif=exif or "apply",
        )
        return run, faults | run.faults

    def _image(self, entry: ImageEntry, image_id: str, captions: list[Caption]) -> PredictedImage:
        references = sample_references(entry, self._options.analysis.max_references)
        objects = self._objects.of(entry) if self._objects else None
        frame = "source" if any(caption.box for caption in captions) else None
        entry = replace(entry, image_id=image_id, references=references, objects=objects, metadata=None)
        return PredictedImage(entry, tuple(captions), frame)

    def _index(self, given: object, remarks: Remarks) -> CorpusIndex:
        chosen, self._folder = (
            self._options.analysis,
            tempfile.TemporaryDirectory(),
        )  # removed with this object
        with as_file(given, "training_captions", remarks) as (path, of_file):
            captions = read_corpus(
                path,
                columns=chosen.training_columns,
                split=chosen.training_split,
                where=chosen.training_where,
                raw=self._options.layout.raw,
            )
            build_index(captions, Path(self._folder.name, "index"))
            of_file.report(captions.warnings, captions.rejected)
        return CorpusIndex(Path(self._folder.name, "index"))


def _read_objects(given: object, remarks: Remarks) -> Objects:
    with as_file(given, "objects", remarks) as (path, _):
        return read_objects(path, word_list())


def _with_needs(names: Iterable[str], known: Mapping[str, Found]) -> list[str]:
    """In the order of `known`, which has each analysis after those that it needs."""
    wanted = {*names}
    for name in reversed([*known]):
        if name in wanted:
            wanted.update(known[name].declaration.needs)
    return [name for name in known if name in wanted]


def _distinct_ids(samples: Sequence[Sample]) -> list[str]:
    """The images' own, unless one has several samples."""
    ids = [sample.entry.image_id for sample in samples]
    return ids if len({*ids}) == len(ids) else [f"{image_id}#{place}" for place, image_id in enumerate(ids)]
