"""What a finding's SQL is made of, as DuckDB's parser reads it. Nothing is parsed until it is asked for."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from typing import Any

from capscope.analyses.declaration import Declaration
from capscope.analyses.finding import Finding
from capscope.base.options import dicts_in
from capscope.warehouse.syntax import Node, cursor, parsed, written

Aggregate = tuple[str, str]  # avg, sum, count or median, and the expression that it is of
_ADDITIVE = {"avg": "avg", "mean": "avg", "sum": "sum", "count": "count", "count_star": "count"}
_SHARED_VIEWS = {"caption_analysis", "image_analysis"}  # in which a user's column can hide a built-in one
_formulas: dict[tuple[str, str], "Formula"] = {}
_numbers = count()  # no two formulas' columns have one name, so one query can compute them all


@dataclass(frozen=True)
class Formula:
    """
    Attributes:
        query: selects the value.
        names: the columns and tables that it mentions.
        over_totals: where the value follows from sums over images, or from the median of a value that each
            image has, the formula with a column in place of each of its `aggregates`, which has their names.
        counting: otherwise, where it aggregates a single table, `query` with a second column, which counts
            the images that give it a value. That table may turn out to have no `image_id`.
    """

    query: str
    names: frozenset[str] = frozenset()
    over_totals: str = ""
    aggregates: Mapping[str, Aggregate] = field(default_factory=dict)
    counting: str = ""

    @property
    def is_resampled(self) -> bool:
        return bool(self.over_totals)


def formulas_of(findings: Iterable[Finding]) -> dict[str, Formula]:
    """By the findings' names. Ask for all at once: that takes two queries however many there are."""
    keys = {one.name: (one.formula, one.source) for one in findings}
    if new := list(dict.fromkeys(key for key in keys.values() if key not in _formulas)):
        trees = parsed([text for formula, _ in new for text in (formula, f"select ({formula}\n)")])
        wanted: list[Node] = []
        each = zip(new, trees[::2], trees[1::2], strict=True)
        drafts = [_read(*key, statement, selected, wanted) for key, statement, selected in each]
        texts = written(wanted)
        _formulas.update(zip(new, (finish(texts) for finish in drafts), strict=True))
    return {name: _formulas[key] for name, key in keys.items()}


def giving_way(used: Sequence[Declaration]) -> list[Declaration]:
    """Without the built-in findings whose name, or one of whose columns, a user's analysis has taken."""
    if not (added := [one for one in used if one.is_added]):
        return list(used)
    own = [one for one in used if not one.is_added]
    names = {finding.name for one in added for finding in one.findings}
    theirs, ours = ({c.name for one in each for c in one.columns if c.shown} for each in (added, own))
    taken = (theirs & ours) - {"image_id"}
    formulas = formulas_of(finding for one in own for finding in one.findings) if taken else {}

    def is_hidden(finding: Finding, declared: Declaration) -> bool:
        read = formulas[finding.name].names
        tallies = [query for name, query in declared.tallies.items() if name in read]
        read |= _names(parsed(tallies)) if tallies else set()
        return bool(read & taken and read & _SHARED_VIEWS)

    def kept(declared: Declaration) -> tuple[Finding, ...]:
        free = (one for one in declared.findings if one.name not in names)
        return tuple(one for one in free if not (taken and is_hidden(one, declared)))

    return [one if one.is_added else replace(one, findings=kept(one)) for one in used]


def _read(
    formula: str, source: str, statement: Node | None, selected: Node | None, wanted: list[Node]
) -> Callable[[list[str]], Formula]:
    """Adds to `wanted` the trees that it needs as text. The result makes the formula of those texts."""

    def want(tree: Node) -> int:
        wanted.append(tree)
        return len(wanted) - 1

    query = formula if statement else f"select ({formula}\n) from {source} limit 1"
    if not (tree := statement or selected):  # running it gives DuckDB's own message
        return lambda _: Formula(query)
    known = Formula(query, _names(tree) | (set() if statement else {source}))
    calls = list(_aggregate_calls(tree.get("select_list", [])))
    functions = _ADDITIVE | ({"median": "median"} if source.startswith("image_") else {})
    if not statement and calls and all(_is_plain(call, functions) for call in calls):
        terms = {}
        for call in calls:
            name = f"total_{next(_numbers)}"
            terms[name] = functions[call["function_name"]], want(_select(_value_of(call)))
            call.clear()
            call |= _expression("total") | {"column_names": [name]}
        if not any(node.get("class") in ("SUBQUERY", "WINDOW") for node in dicts_in(tree)):
            whole = want(tree)
            return lambda texts: replace(
                known,
                over_totals=_bare(texts[whole]),
                aggregates={name: (function, _bare(texts[at])) for name, (function, at) in terms.items()},
            )
        return lambda _: known
    is_of_one_table = not statement or tree.get("from_table", {}).get("type") == "BASE_TABLE"
    if not calls or not is_of_one_table or tree.get("group_expressions") or len(tree["select_list"]) > 1:
        return lambda _: known
    counter = _expression("count(distinct image_id) filter (coalesce(1) is not null)")
    counter["filter"]["children"][0]["children"] = [_as_flag(_value_of(call)) for call in calls]
    whole = want(tree | {"select_list": [*tree["select_list"], counter]})
    return lambda texts: replace(known, counting=texts[whole] + ("" if statement else f" from {source}"))


def _aggregate_calls(tree: Any) -> Iterator[Node]:
    """The outermost, and none of a subquery."""
    if isinstance(tree, list):
        for member in tree:
            yield from _aggregate_calls(member)
    elif isinstance(tree, dict) and tree.get("class") != "SUBQUERY":
        if tree.get("class") == "FUNCTION" and tree["function_name"] in _aggregate_functions():
            yield tree
        else:
            yield from _aggregate_calls(list(tree.values()))


def _is_plain(call: Node, functions: dict[str, str]) -> bool:
    return call["function_name"] in functions and not call["distinct"] and len(call.get("arguments", ())) < 2


def _value_of(call: Node) -> Node:
    """What a row gives an aggregate: null if its filter leaves the row out."""
    value = call["arguments"][0]["expression"] if call.get("arguments") else _expression("1")
    if not call.get("filter"):
        return value
    case = _expression("case when true then 1 end")
    return case | {"case_checks": [{"when_expr": call["filter"], "then_expr": value}]}


def _as_flag(value: Node) -> Node:
    """Values of any types can then be coalesced."""
    return _value_of({"filter": _expression("1 is not null") | {"children": [value]}})


def _names(tree: Any) -> frozenset[str]:
    found = (node.get("column_names") or [node.get("table_name", "")] for node in dicts_in(tree))
    return frozenset(names[-1].lower() for names in found)


def _expression(text: str) -> Node:
    return json.loads(_template(text))["select_list"][0]


def _select(expression: Node) -> Node:
    return json.loads(_template("1")) | {"select_list": [expression]}


def _bare(select: str) -> str:
    return select.removeprefix("SELECT ")


@cache
def _template(expression: str) -> str:
    return json.dumps(parsed([f"select {expression}"])[0])


@cache
def _aggregate_functions() -> frozenset[str]:
    query = "select list(distinct function_name) from duckdb_functions() where function_type = 'aggregate'"
    with cursor() as connection:
        return frozenset(connection.execute(query).fetchall()[0][0])
