"""Scoring from Python, with no warehouse. The options are the flags of `capscope score`, with underscores."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from capscope.api.keywords import option_values
from capscope.base.errors import InputError, ScoringWarning
from capscope.flows.scoring.options import FLAGS, ScoreOptions
from capscope.flows.scoring.results import ScoreResult

if TYPE_CHECKING:
    from capscope.formats.given.shapes import Remarks

_PARTICULARS = re.compile(r"['\"].*['\"]|\d[\d,]*|s\b", re.DOTALL)  # examples, counts and plurals


def score(
    candidates: Any,
    references: Any = None,
    *,
    metrics: Any = None,
    image_ids: Iterable[Any] | None = None,
    best_only: bool = False,
    **options: Any,
) -> ScoreResult:
    """Score captions, as `capscope score` does.

    Args:
        candidates: a dict by image id, a list, a Series, a table or a path. An image may have several.
        references: in the same forms. By default the candidates' own column of them.
        metrics: the command's names, .py files, `Analysis` classes, or functions of a caption and its
            references. By default the standard scores.
        image_ids: the image of each item, where the candidates are a list.
        best_only: score an image's best caption alone, as is always done with a file.
    """
    from capscope.flows.scoring.engine import score_once

    flags = option_values(ScoreOptions, options, FLAGS)
    with _remarks(set()) as (remarks, said):
        result = score_once(
            candidates, references, metrics, flags, remarks, image_ids=image_ids, best_only=best_only
        )
        said += result.faults
    return replace(result, warnings=said)


class Scorer:
    """Scores batch after batch against references that it prepares once. The arguments are those of `score`.

    CIDEr's corpus is all the references, so a sample's score does not depend on its batch. A warning is
    raised the first time that one of its kind comes up, and is in every result that it is true of.
    """

    def __init__(self, references: Any = None, *, metrics: Any = None, **options: Any) -> None:
        from capscope.flows.scoring.engine import Engine

        self._warned: set[str] = set()
        flags = option_values(ScoreOptions, options, FLAGS)
        with _remarks(self._warned) as (remarks, _):
            self._engine = Engine(references, metrics, flags, remarks)

    def score(
        self, candidates: Any, *, image_ids: Iterable[Any] | None = None, best_only: bool = False
    ) -> ScoreResult:
        """The candidates may be of any of its images."""
        with _remarks(self._warned) as (remarks, said):
            result = self._engine.score(candidates, remarks, image_ids=image_ids, best_only=best_only)
            said += result.faults
        return replace(result, warnings=said)


@contextmanager
def _remarks(warned: set[str]) -> Iterator[tuple["Remarks", list[str]]]:
    """Warns at the end, of the kinds that are not in `warned`. The list then has all that was said."""
    from capscope.formats.given.shapes import Remarks, in_keywords

    said: list[str] = []
    try:
        yield Remarks(said.append, said.append), said
    except InputError as error:
        raise InputError(in_keywords(str(error))) from error.__cause__
    said[:] = map(in_keywords, dict.fromkeys(said))
    kinds = {message: _PARTICULARS.sub("", message) for message in said}
    new = [message for message in said if kinds[message] not in warned]
    warned.update(kinds.values())
    for message in new:
        warnings.warn(message, ScoringWarning, stacklevel=4)
