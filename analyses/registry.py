"""Finding analyses: the built-in ones, those of a user's file, and those of installed packages."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from capscope.analyses.base import READS, Analysis
from capscope.analyses.declaration import NOT_FINITE, Declaration
from capscope.analyses.inputs import INPUTS
from capscope.base.errors import InputError
from capscope.base.storage import hash_value
from capscope.base.user_code import Loaded, in_memory, installed, load_entry_point, load_file

ENTRY_POINTS = "capscope.analyses"
# Each comes after those that it needs.
_BUILT_IN = (
    "phrases:Phrases",
    "novelty:Novelty",
    "standard_scores:StandardScores",
    "cider:Cider",
    "spice:Spice",
    "selections:Selections",
    "subsets:Subsets",
    "region_matches:RegionMatches",
    "dense_map:DenseMap",
    "mirroring:Mirroring",
    "answer_counts:AnswerCounts",
    "predictors:Predictors",
    "chair:Chair",
    "chair:CorrectedChair",
    "claims:Claims",
    "image_match:ImageMatch",
    "judge:JudgeAnalysis",
    "sentences:Sentences",
    "diversity:Diversity",
    "defects:TextDefects",
    "defects:Defects",
)
# The columns that stored rows, items and the two views of analyses have of themselves.
OWN_COLUMNS = {
    *("basis", "item", "caption_scores", "captions", "best_caption", "reference_list"),
    *("run", "image_id", "file_name", "caption_id", "rank", "caption", "x", "y", "w", "h", "score"),
    *("path", "image_hash", "width", "height", "box_frame", "reference_count", "caption_count"),
    *("unique_caption_count", "unique_word_set_count", "redundancy"),
}


@dataclass(frozen=True)
class Found:
    """`source` is what `--analysis` takes to find it again; `loaded` is a user's code."""

    kind: type[Analysis]
    declaration: Declaration
    source: str
    loaded: Loaded | None = None

    @property
    def code(self) -> str | None:
        return self.loaded.code if self.loaded else None

    def signature_of(self, analysis: Analysis) -> dict[str, Any]:
        """All that decides its results, but for its items and the analyses that it needs."""
        signature = analysis.signature()
        named = {self.kind.name: signature} if isinstance(signature, str) else dict(signature)
        # A user's own signature may forget an option.
        options = analysis.described_options() if self.code else []
        named = analysis.outward(named) if self.code else named
        return {"signature": named, "code": [self.code, analysis.version], "options": options}


@cache
def built_in() -> dict[str, Found]:
    found: dict[str, Found] = {}
    for kind in (resolve_name(f"capscope.analyses.builtin.{name}") for name in _BUILT_IN):
        found[kind.name] = _with_inputs_of(found, Found(kind, kind.declaration(), kind.name))
    return found


def find_analyses(source: str | type[Analysis], is_for_new_work: bool = False) -> list[Found]:
    """Those of a Python file, or the one of this name. A class serves only where no result is stored."""
    if isinstance(source, type):
        return [Found(source, source.declaration(), source.__name__, in_memory(source))]
    if source in built_in() and source not in installed(ENTRY_POINTS):
        return [built_in()[source]]
    if source.lower().endswith(".py"):
        loaded = load_file(Path(source), is_for_new_work=is_for_new_work)
        module = loaded.value
        defined = [one for one in vars(module).values() if getattr(one, "__module__", 0) == module.__name__]
    elif source in installed(ENTRY_POINTS):
        loaded = load_entry_point(ENTRY_POINTS, source)
        defined = [loaded.value]
    else:
        names = ", ".join([*built_in(), *installed(ENTRY_POINTS)])
        raise InputError(f"there is no analysis {source!r}: name a .py file, or one of {names}")
    classes = [one for one in defined if isinstance(one, type) and issubclass(one, Analysis)]
    if not (kinds := [kind for kind in dict.fromkeys(classes) if "name" in vars(kind)]):
        raise InputError(f"{source} defines no subclass of capscope.api.Analysis that has a name")
    return [Found(kind, kind.declaration(), source, loaded) for kind in kinds]


def chosen_analyses(
    sources: Iterable[str | type[Analysis]], *, is_for_new_work: bool = False
) -> dict[str, Found]:
    """The default analyses and the named ones, each after those that it needs."""
    named: dict[str, Found] = {}
    for found in (one for source in dict.fromkeys(sources) for one in find_analyses(source, is_for_new_work)):
        name = found.kind.name
        if name in named or name in INPUTS:
            raise InputError(f"{found.source}: the name {name} is taken; give the analysis another")
        named[name] = found
    known = _without_displaced(named) | named
    chosen: dict[str, Found] = {}

    def add(name: str, path: tuple[str, ...]) -> None:
        if name not in known or name in path:
            fault = "in a circle" if name in path else f"which is none of {', '.join([*INPUTS, *known])}"
            raise InputError(f"the analysis {path[-1]} needs {name!r}, {fault}")
        if name not in chosen:
            for other in known[name].declaration.needs:
                if other not in INPUTS:
                    add(other, (*path, name))
            chosen[name] = _with_inputs_of(chosen, known[name]) if known[name].code else known[name]

    for name, found in known.items():
        if found.kind.is_default or name in named:
            add(name, ())
    _refuse_shared_names(found for found in chosen.values() if found.code)
    return chosen


def _without_displaced(named: dict[str, Found]) -> dict[str, Found]:
    """The built-in analyses, but for those whose name a user has taken and those that build on them."""
    kept: dict[str, Found] = {}
    for name, found in built_in().items():
        if named.get(name, found) is found and {*found.declaration.needs} <= {*INPUTS, *kept}:
            kept[name] = found
    return kept


def _refuse_shared_names(added: Iterable[Found]) -> None:
    """Those of built-in analyses are free: they give way to a user's."""
    owners = {("column", name): "capscope" for name in OWN_COLUMNS}
    for found in added:
        own = found.declaration
        columns = [("column", c.name) for c in own.columns if (own.level, c.name) != ("run", "image_id")]
        for kind, name in [*columns, *(("finding", finding.name) for finding in own.findings)]:
            if owner := owners.get((kind, name)):
                raise InputError(f"{found.source}: {owner} has a {kind} {name}; rename {own.name}'s")
            owners[kind, name] = f"the analysis {own.name}"


def _with_inputs_of(earlier: dict[str, Found], found: Found) -> Found:
    """An item's key must cover what the results that it builds on were computed from."""
    own = found.declaration
    others = [earlier[need].declaration for need in own.needs if need not in INPUTS]
    needs = tuple(dict.fromkeys([*own.needs, *(n for other in others for n in other.needs if n in INPUTS)]))
    required = {*own.required, *(need for other in others for need in other.required)}
    optional = tuple(need for need in needs if need not in required)
    if others and {*own.optional} - {*INPUTS}:
        raise InputError(f"{own.name} can call only an input optional, and not another analysis")
    levels, reads = {other.level for other in others}, own.reads
    if own.level == "phrase" and (levels - {"phrase"} or {"references", "images", "objects"} & set(needs)):
        raise InputError(f"{own.name} sees each text alone: to use what it needs, set its level to caption")
    if own.level != "run" and "run" in levels:
        raise InputError(f"{own.name} needs an analysis of the whole run, so its own level must be run")
    if own.level in ("caption", "image"):
        reads = max([reads, *(other.reads for other in others if other.level != "phrase")], key=READS.index)
    if found.code:  # runs may hold different versions of a user's analysis, and a table has one shape
        shape = hash_value([own.level, reads, needs, optional, own.only, repr(own.columns), NOT_FINITE])
        own = found.kind.declaration(f"{own.name}_{shape[:6]}").counting_nan()
    return replace(found, declaration=replace(own, needs=needs, optional=optional, reads=reads))
