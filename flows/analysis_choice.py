"""A request's analyses, with their options set and their SQL checked."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from capscope.analyses.base import Analysis
from capscope.analyses.registry import Found, chosen_analyses
from capscope.base.errors import InputError, UnavailableError
from capscope.base.options import from_options, options_of
from capscope.flows.requests import AnalysisOptions, AnyRequest
from capscope.warehouse.connection import Snapshot, one_line
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import RunRecord


class Chosen(NamedTuple):
    """`fault` says what it cannot be run without."""

    found: Found
    analysis: Analysis
    fault: str | None = None


def prepared(found: Found, values: dict[str, Any], device: Any) -> Chosen:
    own = {name: values[name] for name in options_of(found.kind) if name in values}
    analysis = found.kind.configured(own, from_options, finds_files=bool(found.code))
    analysis.planned_device = device
    try:
        analysis.prepare()
    except UnavailableError as error:
        return Chosen(found, analysis, str(error))
    return Chosen(found, analysis)


def configure_analyses(request: AnyRequest) -> tuple[AnyRequest, list[Chosen]]:
    """Also returns the request with the paths in its options made absolute."""
    known = chosen_analyses(request.analyses).values()
    used, chosen = with_options(known, request.analysis, request.cluster.device)
    _check_sql([found for found, *_ in chosen if found.code])
    return replace(request, analysis=replace(request.analysis, analysis_options=used)), chosen


def with_options(
    analyses: Iterable[Found], options: AnalysisOptions, device: Any
) -> tuple[dict[str, Any], list[Chosen]]:
    """Also returns the options of users' analyses, as they are stored."""
    given, chosen = options.analysis_options, []
    used: dict[str, Any] = {}
    for found in analyses:
        declared, name = options_of(found.kind), found.kind.name
        # ANALYSIS.OPTION tells apart two options of one name, and wins.
        keys = {one: key for one in declared for key in (one, f"{name}.{one}") if key in given}
        values = ({} if found.code else vars(options)) | {one: given[keys[one]] for one in keys}
        chosen.append(prepared(found, values, device))
        used |= {key: chosen[-1].analysis.stored_options()[one] for one, key in keys.items()}
    if unknown := given.keys() - used.keys():
        known = (
            ", ".join(one for found, *_ in chosen if found.code for one in options_of(found.kind)) or "none"
        )
        raise InputError(f"no analysis has the option {min(unknown)}; those of your analyses are: {known}")
    return used, chosen


def _check_sql(added: list[Found]) -> None:
    """On a run without images, so that a slip does not show hours later, nor spoil the warehouse's views."""
    from capscope.warehouse.open_run import OpenRun
    from capscope.warehouse.resampling import Figures

    for count, found in enumerate(added, 1):
        stored = [asdict(one.declaration) for one in added[:count]]
        empty = Snapshot.of_records(
            Warehouse(Path()), [RunRecord("", "", "", {}, {}, "", analyses=stored, files={})]
        )
        try:
            empty.connect().close()
            Figures(OpenRun(empty), [found.declaration]).check()
        except duckdb.Error as error:
            raise InputError(
                f"{found.source}: the SQL of {found.kind.name} fails: {one_line(error)}"
            ) from error
