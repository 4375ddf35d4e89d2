"""Picks a small set of an image's captions that says much and repeats little. It needs no references."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import save

from capscope.base.errors import InputError
from capscope.base.storage import replacing
from capscope.formats.records import Caption
from capscope.metrics.selection.coverage import Coverage, Selection
from capscope.metrics.selection.evidence import tuple_evidence
from capscope.metrics.selection.network import INPUT_COLUMNS, Network, network_inputs
from capscope.metrics.selection.priors import Priors, Vocabulary
from capscope.metrics.selection.signature import FITTED_IMAGES, VOCABULARY, pack_ids, read_tensors, unpack_ids
from capscope.metrics.spice.graph import SceneTuple

__all__ = ["Selection", "Selector"]

_TYPES = {"F16": np.float16, "F32": np.float32}


@dataclass(frozen=True)
class Selector:
    """Estimates each tuple's chance of being in the references, and maximises the expected SPICE.

    Attributes:
        reference_size: the mean number of tuples in the references that it was fitted on.
        image_ids: the images that it was fitted on, if its file says.
    """

    vocabulary: Vocabulary
    priors: Priors
    network: Network
    reference_size: float
    image_ids: frozenset[str] = frozenset()

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """The selector that `capscope train selector` wrote to this file, or the shipped one."""
        tensors = read_tensors(path)
        try:
            known = [tuple(pattern) for pattern in json.loads(bytes(tensors.pop(VOCABULARY)["data"]))]
            listed = tensors.pop(FITTED_IMAGES, None)
            ids = unpack_ids(bytes(listed["data"])) if listed else frozenset()
            arrays = {
                name: np.frombuffer(t["data"], _TYPES[t["dtype"]]).reshape(t["shape"]).astype(np.float32)
                for name, t in tensors.items()
            }
            priors = Priors(*(arrays[name] for name in Priors._fields))
            network = Network(*(arrays[name] for name in Network._fields))
            selector = cls(Vocabulary(known), priors, network, arrays["reference_size"].item(), ids)
            selector._check()
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"{path} is a damaged selector; capscope train selector writes one") from error
        return selector

    def save(self, path: Path) -> None:
        known = json.dumps(self.vocabulary.known, separators=(",", ":")).encode()
        tensors = self.priors._asdict() | self.network._asdict()
        tensors |= {
            VOCABULARY: np.frombuffer(known, np.uint8),
            "encoder": self.priors.encoder.astype(np.float16),
            "decoder": self.priors.decoder.astype(np.float16),
            "reference_size": np.array([self.reference_size], np.float32),
        }
        if self.image_ids:
            tensors[FITTED_IMAGES] = np.frombuffer(pack_ids(self.image_ids), np.uint8)
        with replacing(path) as temporary:
            temporary.write_bytes(save({name: np.ascontiguousarray(t) for name, t in tensors.items()}))

    def select(self, captions: Sequence[Caption], tuples: Sequence[Sequence[SceneTuple]]) -> Selection:
        """Choose among one image's captions: at least one, and never two with the same tuples.

        Args:
            captions: best first. Boxes and scores are optional, and their units do not matter.
            tuples: each caption's, from `parse_captions`.
        """
        coverage = Coverage(tuples)
        return coverage.choose(self.chances(captions, coverage), self.reference_size)

    def chances(self, captions: Sequence[Caption], coverage: Coverage) -> np.ndarray:
        """The probability that references hold each of `coverage.tuples`."""
        if not coverage.tuples:
            return np.zeros(0)
        rows, evidence = self.vocabulary.rows(coverage.tuples), tuple_evidence(captions, coverage.states)
        learnt = self.priors.features(rows, self.priors.scene(rows, evidence[:, 0]))
        return self.network.chances(network_inputs(coverage.tuples, learnt, evidence))

    def _check(self) -> None:
        priors, network = self.priors, self.network
        patterns, (width,), (units,) = (
            len(self.vocabulary.known) + 1,
            priors.centre.shape,
            network.output.shape,
        )
        shapes = [(patterns,)] * 3 + [
            (max(len(table), 1), width) for table in (priors.encoder, priors.decoder)
        ]
        shapes += [(width,), (INPUT_COLUMNS, units), (units,), (units,), (1,)]
        if [array.shape for array in (*priors, *network)] != shapes:
            raise ValueError("the tensors' shapes do not agree")
        if not all(np.isfinite(array).all() for array in (*priors, *network, self.reference_size)):
            raise ValueError("a weight is not finite")
