"""The SQL that follows from analyses' declarations."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import duckdb

from capscope.analyses.declaration import CAPTION_LIST, Column, Declaration
from capscope.analyses.finding import Finding
from capscope.analyses.inputs import INPUTS
from capscope.sql import literal
from capscope.warehouse.tables import table_for

_HASH_OF = {"captions": "outcome_hash", "texts": "captions_hash", "best": "best_caption"}


def item_key(declared: Declaration) -> str:
    """Of a row of `stg_images`. It is null if the image lacks something that the analysis needs."""
    parts = [f"images.{_HASH_OF[declared.reads]}"] + [
        f"coalesce(images.{one.hash_column}, '-')"
        if need in declared.optional
        else f"images.{one.hash_column}"
        for need, one in INPUTS.items()
        if one.hash_column and need in declared.needs
    ]
    return parts[0] if parts == ["images.outcome_hash"] else f"md5({' || '.join(parts)})"


def staging_views(declared: Declaration) -> Iterator[tuple[str, str]]:
    """An analysis's stored rows, under the runs and images that use them."""
    table, comment = declared.table, f"-- {declared.comment}\n"
    own = ", ".join(f'own."{name}"' for name in table_for(declared).columns if name not in ("basis", "item"))
    if declared.level == "run":
        query = f"select {own} from parts.{table} as own"
    elif declared.level == "phrase":
        query = (
            f"select records.run, own.item, {own} from parts.{table} as own "
            f"inner join parts.run_records as records on own.basis = records.bases['{table}']"
        )
    else:
        keys = f"run, image_id, bases['{table}'] as basis, {item_key(declared)} as item"
        query = (
            f"select keyed.run, keyed.image_id, {own} from parts.{table} as own "
            f"inner join (select {keys} from staging.stg_images as images) as keyed "
            "on own.basis = keyed.basis and own.item = keyed.item"
        )
    yield f"staging.{table}", comment + query
    if listed := declared.stored(per_caption=True):
        members = ", ".join(f'one."{name}"' for name in ["rank", *listed])
        unnested = f"select run, image_id, unnest({CAPTION_LIST}) as one from staging.{table}"
        yield f"staging.{table}_by_caption", f"{comment}select run, image_id, {members} from ({unnested})"


def column_sql(declared: Declaration, column: Column) -> str:
    """Its value, where the analysis's views are joined under their own names."""
    if not column.sql:
        return _qualified(declared, column.name)
    # Every command comes here as it starts, and DuckDB's tokeniser, unlike its parser, needs no database.
    text, starts = column.sql.encode(), [start for start, _ in duckdb.tokenize(column.sql)]
    tokens = [text[start:end].decode() for start, end in pairwise([*starts, len(text)])]
    for at in range(len(tokens) - 2):
        if [token.strip() for token in tokens[at : at + 2]] == ["own", "."]:
            tokens[at : at + 3] = "", "", _qualified(declared, tokens[at + 2].strip().strip('"')) + " "
    return "".join(tokens)


def _qualified(declared: Declaration, name: str) -> str:
    suffix = "_by_caption" if name in declared.stored(per_caption=True) else ""
    return f'{declared.table}{suffix}."{name}"'


def with_declared_columns(view: str, template: str, declarations: Sequence[Declaration]) -> str:
    """Columns of one name share a column if their types agree. In a run that has both, the user's wins."""
    values: dict[str, list[str]] = {}
    added = [(c, one.table) for one in declarations if one.is_added for c in one.shown_in(view)]
    types = {column.name: column.type for column, _ in reversed(added)}
    joins = []
    row = "kept" if view == "caption_analysis" else "images"
    for declared in declarations:
        used = ""
        for column in declared.shown_in(view):
            agrees = types.setdefault(column.name, column.type) == column.type
            used += (value := column_sql(declared, column))
            rivals = [f"bases['{table}'] is not null" for one, table in added if one.name == column.name]
            if rivals and agrees and not declared.is_added:
                theirs = f"select run from parts.run_records where {' or '.join(rivals)}"
                value = f"case when {row}.run not in ({theirs}) then {value} end"
            values.setdefault(column.name if agrees else f"{declared.table}_{column.name}", []).append(value)
        key = f"{row}.caption = own.item" if declared.level == "phrase" else f"{row}.image_id = own.image_id"
        for suffix, more in (("", ""), ("_by_caption", " and kept.rank = own.rank")):
            if f'{(name := declared.table + suffix)}."' in used:
                on = f"{row}.run = own.run and {key}{more}".replace("own.", f"{name}.")
                joins.append(f"left join staging.{name} as {name} on {on}")
    merged = {name: f"coalesce({', '.join(each)})" if each[1:] else each[0] for name, each in values.items()}
    columns = [f'{value} as "{name}"' for name, value in merged.items()]
    return template.format(declared_columns=",\n    ".join(columns), declared_joins="\n".join(joins))


def finding_catalogue(declarations: Sequence[Declaration]) -> str:
    rows = []
    for position, one in enumerate(by_topic(f for declared in declarations for f in declared.findings), 1):
        value, worded = one.published or ("null", None)
        texts = [one.topic, one.name, one.label, one.unit, worded, one.meaning, one.better, one.of_captions]
        texts += one.caveat or (None, None)
        quoted = ", ".join("null" if text is None else literal(text) for text in texts)
        needs = ", ".join(map(literal, one.needs))
        rows.append(f"({position}, {quoted}, {value}::double, [{needs}]::varchar[])")
    names = (
        "position, topic, finding, label, unit, published_as, meaning, better, of_captions, caveat_finding, "
        "caveat, published_value, needs"
    )
    return f"-- What each finding is.\nselect * from (values {', '.join(rows)}) as declared({names})"


def by_topic(findings: Iterable[Finding]) -> list[Finding]:
    """Topics come in the order of their first findings. Of two findings of one name, the later counts."""
    named = {finding.name: finding for finding in findings}.values()
    topics = list(dict.fromkeys(finding.topic for finding in named))
    return sorted(named, key=lambda finding: topics.index(finding.topic))
