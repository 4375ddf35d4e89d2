"""Converts a checkpoint of jcjohnson/densecap. Sizes come from its tensors, as its options are unreliable."""

from pathlib import Path
from typing import Any

import numpy as np

from capscope.base.errors import InputError
from capscope.formats.geometry.densecap_frame import DENSECAP_IMAGE_SIZE
from capscope.models.checkpoint_file import Header, write_checkpoint
from capscope.models.densecap.layout import Layout
from capscope.models.torch7 import Table, read_torch7

_CONVOLUTIONS = {"conv_net1": (1, 3, 6, 8), "conv_net2": (1, 3, 5, 8, 10, 12, 15, 17, 19)}
_GRID = 7
_MAX_WORDS = 100


def convert_original(source: Path, target: Path) -> Header:
    """Write the Torch7 checkpoint `source` in our format."""
    try:
        nets = _field(read_torch7(source), "model", "nets")
        vocabulary = _vocabulary(_field(nets, "language_model", "idx_to_token"))
        weights = _Weights(source.stat().st_size)
        layout = _read_network(nets, len(vocabulary), weights)
    except ValueError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{source} is damaged, or is no DenseCap checkpoint: {reason}") from None
    header = Header(
        kind="densecap",
        layout=layout.model_dump(mode="json"),
        defaults={"image_size": DENSECAP_IMAGE_SIZE, "beams": 1},
        vocabulary=vocabulary,
    )
    write_checkpoint(target, header, weights.arrays)
    return header


class _Weights:
    """Collects weights under our names, checking that each layer fits the one before."""

    def __init__(self, file_size: int) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._bytes_left = file_size

    def array(self, module: Any, field: str, *shape: int) -> np.ndarray:
        """A tensor in the given shape, where -1 is any size. Convolutions may be stored as matrices."""
        tensor = _field(module, field)
        if not isinstance(tensor, np.ndarray) or tensor.dtype.kind != "f" or not tensor.size:
            raise ValueError(f"a layer's {field} is no tensor of numbers")
        # Views can repeat one number without end, so a small file could otherwise fill the memory.
        self._bytes_left -= tensor.nbytes
        if self._bytes_left < 0:
            raise ValueError("its weights are larger than the file")
        with np.errstate(over="ignore"):
            array = np.asarray(tensor, np.float32).reshape(shape)
        if len(array) != len(tensor):
            raise ValueError(f"a layer's {field} does not fit the layer before it")
        if not np.isfinite([array.min(), array.max()]).all():
            raise ValueError(f"a layer's {field} is not finite")
        return array

    def layer(self, name: str, module: Any, *shape: int) -> int:
        """Add a convolution or a linear layer, and return its number of outputs."""
        weight = self.arrays[f"{name}.weight"] = self.array(module, "weight", *shape)
        self.arrays[f"{name}.bias"] = self.array(module, "bias", len(weight))
        return len(weight)


def _read_network(nets: Table, word_count: int, weights: _Weights) -> Layout:
    widths = [3]
    for net, positions in _CONVOLUTIONS.items():
        for position in positions:
            name = f"encoder.convolutions.{len(widths) - 1}"
            widths.append(weights.layer(name, _field(nets, net, position), -1, widths[-1], 3, 3))

    rpn = _field(nets, "localization_layer", "nets", "rpn")
    maker = _field(rpn, 3, 1, 3, 1, 1)
    if [_field(maker, name) for name in ("x0", "y0", "sx", "sy")] != [8.5, 8.5, 16, 16]:
        raise ValueError("its anchors do not lie on the grid of VGG-16")
    anchors = weights.array(maker, "anchors", 2, -1).T
    trunk = weights.layer("proposer.trunk", _field(rpn, 1), -1, widths[-1], 3, 3)
    weights.layer("proposer.deltas", _field(rpn, 3, 1, 1), 4 * len(anchors), trunk, 1, 1)
    weights.layer("proposer.logits", _field(rpn, 3, 2, 1), 2 * len(anchors), trunk, 1, 1)

    fc6 = weights.layer("fc6", _field(nets, "recog_base", 2), -1, widths[-1] * _GRID**2)
    code = weights.layer("fc7", _field(nets, "recog_base", 5), -1, fc6)
    weights.layer("score", _field(nets, "objectness_branch"), 1, code)
    weights.layer("deltas", _field(nets, "box_reg_branch"), 4, code)

    language = _field(nets, "language_model")
    embedding, state = _read_decoder(language, code, word_count, weights)
    max_words = _field(language, "seq_length")
    if not isinstance(max_words, float) or max_words not in range(1, _MAX_WORDS + 1):
        raise ValueError(f"its caption length is not between 1 and {_MAX_WORDS}")
    return Layout(
        encoder=tuple(widths[1:]),
        encoder_stored=True,
        reduced_channels=None,
        proposal_width=trunk,
        anchors=anchors.tolist(),
        grid=_GRID,
        fc6_width=fc6,
        code_width=code,
        embedding_width=embedding,
        state_width=state,
        max_words=int(max_words),
        original_geometry=True,
    )


def _read_decoder(language: Table, code: int, word_count: int, weights: _Weights) -> tuple[int, int]:
    embedding = weights.layer("decoder.project", _field(language, "image_encoder", 1), -1, code)
    lookup = weights.array(_field(language, "lookup_table"), "weight", word_count + 2, embedding)
    weights.layer("decoder.logits", _field(language, "rnn", 3), word_count + 1, -1)
    state = weights.arrays["decoder.logits.weight"].shape[1]
    lstm = _field(language, "rnn", 1)
    # The original's gates are input, forget, output, candidate. PyTorch swaps the last two.
    gates = np.arange(4 * state).reshape(4, state)[[0, 1, 3, 2]].ravel()
    matrix = weights.array(lstm, "weight", embedding + state, 4 * state).T[gates]
    weights.arrays |= {
        "decoder.embedding.weight": lookup[:-1],  # the last row only pads training batches
        "decoder.lstm.weight_ih_l0": matrix[:, :embedding],
        "decoder.lstm.weight_hh_l0": matrix[:, embedding:],
        "decoder.lstm.bias_ih_l0": weights.array(lstm, "bias", 4 * state)[gates],
        "decoder.lstm.bias_hh_l0": np.zeros(4 * state, np.float32),
    }
    return embedding, state


def _vocabulary(tokens: Any) -> list[str]:
    words = [tokens.get(index + 1) for index in range(len(tokens))] if isinstance(tokens, Table) else []
    if not words or not all(isinstance(word, str) for word in words):
        raise ValueError("its vocabulary has gaps")
    return [str(word) for word in words]


def _field(value: Any, *path: str | int) -> Any:
    """Follow field names, and 1-based positions among a container's modules."""
    for step in path:
        for key in ("modules", step) if isinstance(step, int) else (step,):
            if not isinstance(value, Table) or key not in value:
                raise ValueError(f"it lacks {'.'.join(map(str, path))}")
            value = value[key]
    return value
