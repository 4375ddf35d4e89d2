"""The trained parser's arithmetic, in NumPy.

Weights are 8-bit integers, and activations are rounded to integers before each product. Every sum is then
exact in float32, whatever order BLAS adds in, so a sentence's result cannot depend on its batch.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from capscope.base.errors import InputError
from capscope.base.storage import replacing

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

LAYERS = 2
REACH = 12  # distances between tokens are clipped to this
ROLES = ("object", "attribute", "link")

_FORMAT = "capscope-parser-1"
_STEPS = 127


class Vocabulary(NamedTuple):
    """The known features (index 0 stands for any other), and each role's templates (index 0 is none)."""

    features: list[str]
    templates: dict[str, list[str]]


class Network:
    """A BiLSTM over sentences of one length, and the heads that `learner.Learner` describes."""

    def __init__(self, vocabulary: Vocabulary, tensors: dict[str, NDArray]) -> None:
        self.vocabulary = vocabulary
        self._stored = tensors
        # Column-major, so that BLAS need not transpose a matrix for each product.
        self._tensors = {name: np.asfortranarray(tensor, np.float32) for name, tensor in tensors.items()}

    @classmethod
    def quantise(cls, vocabulary: Vocabulary, weights: dict[str, Floats]) -> Self:
        """Round each row of each matrix to 8 bits."""
        tensors: dict[str, NDArray] = {}
        for name, weight in weights.items():
            if weight.ndim == 2:
                scale = np.abs(weight).max(axis=1, keepdims=True).clip(1e-8) / _STEPS
                tensors[name] = np.rint(weight / scale).astype(np.int8)
                tensors[f"{name}.scale"] = scale[:, 0]
            else:
                tensors[name] = weight
        return cls(vocabulary, tensors)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        try:
            with safe_open(path, "numpy") as file:
                vocabulary = Vocabulary(*json.loads((file.metadata() or {})[_FORMAT]))
                return cls(vocabulary, {name: file.get_tensor(name) for name in file.offset_keys()})
        except (OSError, SafetensorError, KeyError) as error:
            raise InputError(f"{path} does not hold weights made by `capscope train parser`") from error

    def save(self, path: Path) -> None:
        """Write one safetensors file, with the vocabulary in its header."""
        with replacing(path) as temporary:
            temporary.write_bytes(save(self._stored, {_FORMAT: json.dumps(self.vocabulary)}))

    def embed(self, features: Indices) -> Floats:
        """One word's input to the first layer, from its features."""
        return _rounded(np.tanh(self._rows("embedding", features).sum(axis=0)))

    def encode(self, words: Floats) -> Floats:
        """States of shape (sentence, token, width) for embedded words of shape (token, sentence, width)."""
        for layer in range(LAYERS):
            forward = self._lstm(words, f"layers.{layer}", "l0")
            backward = self._lstm(words[::-1], f"layers.{layer}", "l0_reverse")[::-1]
            words = np.concatenate([forward, backward], axis=2)
        return np.ascontiguousarray(words.swapaxes(0, 1))

    def tags(self, states: Floats, role: str) -> Floats:
        """Each token's scores for the role's templates."""
        return self._linear(states, f"tags.{role}")

    def pairs(self, states: Floats, sentence: Indices, head: Indices, other: Indices) -> Floats:
        """The hidden state of each pair of an object and another token."""
        hidden = self._linear(states[sentence, head], "head") + self._linear(states[sentence, other], "other")
        return _rounded(np.tanh(hidden + self._rows("distance", bucket(other - head))))

    def edges(self, pairs: Floats) -> Floats:
        """The log-odds that the other token is the object's attribute, and that the two are related."""
        return self._linear(pairs, "edges")

    def pointers(
        self, states: Floats, pairs: Floats, sentence: Indices, head: Indices, other: Indices
    ) -> Floats:
        """Scores of shape (pair, 2, token + 1) for a relation's verb and its link; the last means none."""
        keys = _rounded(np.tanh(self._linear(states, "keys")))[sentence]
        queries = _rounded(np.tanh(self._linear(pairs, "queries"))).reshape(len(pairs), 2, keys.shape[2])
        places = np.arange(states.shape[1])
        nearness = self._rows("from_head", bucket(places - head[:, None]))
        nearness += self._rows("from_other", bucket(places - other[:, None]))
        scores = queries @ keys.swapaxes(1, 2) / _STEPS**2 + nearness.swapaxes(1, 2)
        return np.concatenate([scores, self._linear(pairs, "absent")[:, :, None]], axis=2)

    def _lstm(self, words: Floats, layer: str, direction: str) -> Floats:
        bias = self._tensors[f"{layer}.bias_ih_{direction}"] + self._tensors[f"{layer}.bias_hh_{direction}"]
        width = len(bias) // 4
        # A sigmoid is (1 + tanh(x / 2)) / 2, so one tanh serves all four gates.
        slopes = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), width)
        inputs = self._product(words, f"{layer}.weight_ih_{direction}", slopes)
        inputs += bias * slopes
        states = np.empty((*words.shape[:2], width), np.float32)
        cell = np.zeros_like(states[0])
        for step, gates in enumerate(inputs):
            if step:
                gates += self._product(states[step - 1], f"{layer}.weight_hh_{direction}", slopes)
            np.tanh(gates, out=gates)
            enter, keep, new, leave = gates.reshape(-1, 4, width).swapaxes(0, 1).copy()
            cell = ((keep + 1) * cell + (enter + 1) * new) * 0.5
            np.rint((leave + 1) * np.tanh(cell) * (_STEPS / 2), out=states[step])
        return states

    def _product(self, inputs: Floats, name: str, factor: Floats | float = 1.0) -> Floats:
        weight = self._tensors[name]
        product = inputs.reshape(-1, weight.shape[1]) @ weight.T
        product *= self._tensors[f"{name}.scale"] * factor / _STEPS
        return product.reshape(*inputs.shape[:-1], len(weight))

    def _linear(self, inputs: Floats, name: str) -> Floats:
        return self._product(inputs, f"{name}.weight") + self._tensors[f"{name}.bias"]

    def _rows(self, name: str, rows: Indices) -> Floats:
        return self._tensors[f"{name}.weight"][rows] * self._tensors[f"{name}.weight.scale"][rows, None]


def _rounded(activations: Floats) -> Floats:
    return np.rint(activations * _STEPS)


def bucket(distances: Any) -> Any:
    """The rows of a table of distances, for an array or a tensor of them."""
    return distances.clip(-REACH, REACH) + REACH
