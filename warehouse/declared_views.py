"""The SQL that follows from analyses' declarations."""

import re
from collections.abc import Iterator, Sequence

from capscope.analyses.declaration import CAPTION_LIST, Column, Declaration
from capscope.sql import literal
from capscope.warehouse.tables import table_for

_HASH_OF = {"captions": "outcome_hash", "texts": "captions_hash", "best": "best_caption"}
_HASH_OF_NEED = {"references": "references_hash", "images": "image_hash", "objects": "objects_hash"}
# The places that these were released in. Whatever else is declared comes after them.
_FIRST_COLUMNS = (
    "distinct_count spice_all spice_distinct distinct_ratio selected_count spice_selected oracle_count "
    "spice_oracle"
)
_FIRST_TOPICS = "Output,Novelty,Overlap,SPICE,SPICE by kind,Standard scores,Distinct set,Selection,Mirroring"


def item_key(declared: Declaration) -> str:
    """Of a row of `stg_images`. It is null if the image lacks something that the analysis needs."""
    parts = [f"images.{_HASH_OF[declared.reads]}"] + [
        f"coalesce(images.{column}, '-')" if need in declared.optional else f"images.{column}"
        for need, column in _HASH_OF_NEED.items()
        if need in declared.needs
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

    def qualified(match: re.Match[str]) -> str:
        suffix = "_by_caption" if match[1] in declared.stored(per_caption=True) else ""
        return f'{declared.table}{suffix}."{match[1]}"'

    return re.sub(r"\bown\.(\w+)", qualified, column.sql or f"own.{column.name}")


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
    names = sorted(merged, key=lambda name: _place(name, _FIRST_COLUMNS.split()))
    columns = [f'{merged[name]} as "{name}"' for name in names]
    return template.format(declared_columns=",\n    ".join(columns), declared_joins="\n".join(joins))


def finding_catalogue(declarations: Sequence[Declaration]) -> str:
    findings = {finding.name: finding for declared in declarations for finding in declared.findings}
    ordered = sorted(findings.values(), key=lambda finding: _place(finding.topic, _FIRST_TOPICS.split(",")))
    rows = []
    for position, one in enumerate(ordered, 1):
        value, worded = one.published or ("null", None)
        texts = (one.topic, one.name, one.label, one.unit, worded, one.meaning, one.better)
        quoted = ", ".join("null" if text is None else literal(text) for text in texts)
        needs = ", ".join(map(literal, one.needs))
        rows.append(f"({position}, {quoted}, {value}::double, [{needs}]::varchar[])")
    names = "position, topic, finding, label, unit, published_as, meaning, better, published_value, needs"
    return f"-- What each finding is.\nselect * from (values {', '.join(rows)}) as declared({names})"


def _place(name: str, first: list[str]) -> int:
    return first.index(name) if name in first else len(first)
