"""Which training captions a run's novelty is measured against."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.fetching import Listener
from capscope.base.storage import hash_file, hash_input, hash_value
from capscope.flows.requests import VISUAL_GENOME, AnyRequest, RunRequest
from capscope.formats.answers.cleaning import CLEANING_SIGNATURE
from capscope.formats.corpora import read_corpus
from capscope.formats.downloads import presets
from capscope.formats.downloads.visual_genome import DenseCapCorpus
from capscope.models.backends.base import Backend
from capscope.models.backends.checkpoint import AUTHORS_MODEL, Checkpoint


@dataclass(frozen=True)
class TrainingCaptions:
    identity: str
    captions: Iterable[str]


def choose_training_captions(
    request: AnyRequest, backend: Backend | None, listener: Listener, *, is_original_densecap: bool
) -> TrainingCaptions | None:
    """Those that the request names, else the model's own."""
    name, split = request.training_captions, request.analysis.training_split
    if name is None and isinstance(request, RunRequest) and request.model == AUTHORS_MODEL:
        name = VISUAL_GENOME
    if name is None:
        if not backend or not (captions := backend.training_captions()):
            return None
        is_in_weights = isinstance(backend, Checkpoint)
        return TrainingCaptions(backend.identity() if is_in_weights else hash_value(captions), captions)
    is_raw = request.is_raw
    if name != VISUAL_GENOME:
        return _from_file(
            Path(name), request.analysis.training_columns, split, request.analysis.training_where, is_raw
        )
    regions = presets.visual_genome_regions(listener)
    if not is_original_densecap and split is None:
        return _from_file(regions, {}, None, {}, is_raw)
    splits, split = presets.densecap_splits(listener), split or "train"
    vocabulary = backend.vocabulary() if backend and is_original_densecap else None
    identity = hash_value([hash_file(regions), hash_file(splits), split, vocabulary])
    return TrainingCaptions(identity, DenseCapCorpus(regions, splits, split, vocabulary))


def _from_file(
    path: Path, columns: dict[str, str], split: str | None, where: dict[str, str], is_raw: bool
) -> TrainingCaptions:
    corpus = read_corpus(path, columns=columns, split=split, where=where, raw=is_raw)
    # The rest may be 700 MB, and is read once, when it is indexed.
    if next(iter(corpus), None) is None:
        raise InputError(f"{path} holds no captions")
    read_as = [columns, split or "training splits", *where.items(), is_raw or CLEANING_SIGNATURE]
    return TrainingCaptions(hash_value([hash_input(path), *read_as]), corpus)
