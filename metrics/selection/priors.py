"""What other images teach about a tuple: how often it was right, and in which scenes references state it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from capscope.metrics.spice.graph import SceneTuple

ANY = ""
PATTERNS = 7
PRIOR_COLUMNS = 5 * PATTERNS
_SCENE_FLOOR = 0.01


def patterns(scene_tuple: SceneTuple) -> tuple[SceneTuple, ...]:
    """The tuple, its objects, and the tuple with terms left open: what a rare tuple falls back on."""
    match scene_tuple:
        case (subject, relation, other):
            open_ended = (subject, relation, ANY), (ANY, relation, other), (subject, ANY, other)
            return scene_tuple, (subject,), (other,), (ANY, relation, ANY), *open_ended
        case (subject, attribute):
            return scene_tuple, (subject,), (ANY, attribute), (subject, ANY)
    return (scene_tuple,)


class Vocabulary:
    """Numbers the known patterns from 1. Row 0 of a table stands for all others."""

    def __init__(self, known: Sequence[SceneTuple]) -> None:
        self.known = known
        self._rows = {pattern: row for row, pattern in enumerate(known, 1)}
        self._rows_of = lru_cache(maxsize=1 << 16)(self._look_up)

    def rows(self, tuples: Sequence[SceneTuple]) -> np.ndarray:
        """For each tuple, the rows of its patterns, padded with 0."""
        return np.frombuffer(b"".join(map(self._rows_of, tuples)), np.int32).reshape(-1, PATTERNS)

    def _look_up(self, scene_tuple: SceneTuple) -> bytes:
        rows = [self._rows.get(pattern, 0) for pattern in patterns(scene_tuple)]
        return np.array(rows + [0] * (PATTERNS - len(rows)), np.int32).tobytes()


class Priors(NamedTuple):
    """Tables with a row for each pattern. The commonest patterns come first, and only they have scenes."""

    hit_odds: np.ndarray  # the log-odds that the references held it when a caption stated it
    familiarity: np.ndarray  # the logarithm of how often captions stated it
    frequency: np.ndarray  # the share of images whose references hold it
    encoder: np.ndarray  # what it adds to the image's scene vector
    decoder: np.ndarray  # how the scene vector shifts its frequency
    centre: np.ndarray  # the mean scene vector

    def scene(self, rows: np.ndarray, support: np.ndarray) -> np.ndarray:
        """The scene vector of an image whose tuples have these rows and this support."""
        return scene_weights(support) @ self.encoder[_within(rows[:, 0], self.encoder)] - self.centre

    def features(self, rows: np.ndarray, scene: np.ndarray) -> np.ndarray:
        """`PRIOR_COLUMNS` numbers for each tuple."""
        frequency = self.frequency[rows]
        shifts = self.decoder[_within(rows.ravel(), self.decoder)] @ scene
        in_scene = (frequency + shifts.reshape(rows.shape)).clip(0, 1) + _SCENE_FLOOR
        scaled = np.log(frequency), np.log(in_scene), np.sqrt(in_scene)
        return np.hstack([self.hit_odds[rows], self.familiarity[rows], *scaled])


def scene_weights(support: np.ndarray) -> np.ndarray:
    """Tuples' weights in their image's scene. Of unit length, so that more captions do not weigh more."""
    return (support / np.linalg.norm(support)).astype(np.float32)


def _within(rows: np.ndarray, table: np.ndarray) -> np.ndarray:
    return np.where(rows < len(table), rows, 0)
