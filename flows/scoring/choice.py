"""From the metrics that a user names to the standard scores, analyses and functions that they stand for."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from typing import Any

from capscope.analyses.base import Analysis
from capscope.analyses.registry import ENTRY_POINTS, built_in
from capscope.base.errors import InputError
from capscope.base.options import local_path, options_of
from capscope.base.user_code import installed
from capscope.metrics.standard.scorer import is_standard, metric_names

SCORED_ANALYSES = ("chair", "chair_corrected", "claims", "image_match", "judge", "diversity")
Function = Callable[[str, list[str]], Any]


@dataclass
class Choice:
    """`analyses` has what `chosen_analyses` takes, by the name that the user typed. `options` are those of
    the analyses that were given as instances.
    """

    standard: set[str] = field(default_factory=set)
    analyses: dict[str, str | type[Analysis]] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)


def chosen_metrics(metrics: Any) -> Choice:
    """A finding stands for its analysis."""
    owners = {
        _spelling(name): analysis
        for analysis in SCORED_ANALYSES
        for name in (analysis, *(finding.name for finding in built_in()[analysis].declaration.findings))
    }
    choice, standard = Choice(), []
    for name, metric in _named(metrics):
        if isinstance(metric, Analysis):
            choice.options |= {f"{metric.name}.{one}": getattr(metric, one) for one in options_of(metric)}
            metric = type(metric)
        if isinstance(metric, type) and issubclass(metric, Analysis):
            _add(choice.analyses, metric.declaration().name, metric)
        elif callable(metric):
            if not name.isidentifier():
                raise InputError(
                    'a lambda has no name for its score: give it one, as in {"length": lambda ...}'
                )
            _add(choice.functions, name, metric)
        elif not isinstance(metric, str):
            raise InputError(f"a metric is a name, a .py file, an Analysis or a function, not {metric!r:.80}")
        elif metric.lower().endswith(".py"):
            choice.analyses[metric] = str(local_path(metric))
        elif _spelling(metric) in owners:
            choice.analyses[metric] = owners[_spelling(metric)]
        elif not is_standard(metric) and metric in installed(ENTRY_POINTS):
            choice.analyses[metric] = metric
        else:
            standard.append(metric)
    if standard or not (choice.analyses or choice.functions):
        choice.standard = metric_names(standard, SCORED_ANALYSES)
    return choice


def _named(metrics: Any) -> Iterator[tuple[str, Any]]:
    """A text may join several names. A mapping names functions."""
    if isinstance(metrics, PathLike):
        yield "", fspath(metrics)
    elif isinstance(metrics, str):
        for piece in map(str.strip, re.split("[,;]", metrics)):
            yield from (("", one) for one in ([piece] if piece.lower().endswith(".py") else piece.split()))
    elif isinstance(metrics, Mapping):
        for name, function in metrics.items():
            if not (callable(function) and str(name).isidentifier()):
                raise InputError(f"a mapping of metrics gives names to functions, and {name!r} does not")
            yield name, function
    elif isinstance(metrics, Iterable) and not callable(metrics):
        for one in metrics:
            yield from _named(one)
    else:
        yield getattr(getattr(metrics, "func", metrics), "__name__", type(metrics).__name__), metrics


def _add(chosen: dict[str, Any], name: str, metric: object) -> None:
    if chosen.setdefault(name, metric) != metric:
        raise InputError(f"two metrics are named {name}")


def _spelling(name: str) -> str:
    return re.sub("[-_]", "", name.lower())
