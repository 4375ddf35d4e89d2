"""The small network that weighs priors against evidence, and gives a tuple's chance of being right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from capscope.metrics.selection.evidence import EVIDENCE_COLUMNS
from capscope.metrics.selection.priors import PRIOR_COLUMNS
from capscope.metrics.spice.graph import SceneTuple

_KINDS = (1, 2, 3)
_SUPPORT_FLOOR = 0.15
INPUT_COLUMNS = PRIOR_COLUMNS + EVIDENCE_COLUMNS + len(_KINDS)


class Network(NamedTuple):
    """One hidden layer of rectified units."""

    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def chances(self, inputs: np.ndarray) -> np.ndarray:
        log_odds = np.maximum(inputs @ self.hidden + self.hidden_bias, 0) @ self.output + self.output_bias
        return (1 + np.tanh(log_odds.astype(float) / 2)) / 2


def network_inputs(tuples: Sequence[SceneTuple], learnt: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """A row for each tuple, from its rows of `Priors.features` and of `tuple_evidence`."""
    columns = learnt, np.log(evidence[:, :1] + _SUPPORT_FLOOR), evidence[:, 1:], kinds(tuples)
    return np.hstack(columns, dtype=np.float32)


def kinds(tuples: Sequence[SceneTuple]) -> np.ndarray:
    """Three columns: whether each tuple is an object, an attribute, a relation."""
    return np.array(list(map(len, tuples)))[:, None] == _KINDS
