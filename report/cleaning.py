"""A run's defects, and the account of a curated one, for the terminal, the report and the Prefect UI."""

from typing import Any, NamedTuple

from capscope.analyses.builtin.defects import WORDED
from capscope.base.wording import counted, format_value, listed
from capscope.sql import read_sql
from capscope.warehouse.open_run import OpenRun

Row = dict[str, Any]
_COUNTS = """
select coalesce(sum(defective_count), 0), coalesce(sum(caption_count), 0), count(*)
from staging.stg_defect_counts
"""


class Cleaning(NamedTuple):
    """`defects` has each kind's count and examples, and is None for a run that has not looked for any.
    `decisions` has the count of captions for each decision, source and reason.
    """

    defects: list[Row] | None
    defective_count: int
    caption_count: int
    decisions: list[Row]
    photos_before: int
    photos_kept: int

    def defects_sentence(self) -> str:
        if not self.defects:
            return f"None was found in {counted(self.caption_count, 'caption')}."
        share = format_value(100 * self.defective_count / max(1, self.caption_count), "%")
        kinds = listed(f"{one['count']:,} {one['words']}" for one in self.defects)
        return f"{self.defective_count:,} of {counted(self.caption_count, 'caption')} ({share}): {kinds}."

    def decisions_sentence(self) -> str:
        totals = {
            kind: sum(one["count"] for one in self.decisions if one["decision"] == kind)
            for kind in ("kept", "trimmed", "dropped")
        }
        fates = listed(f"{count:,} {kind}" for kind, count in totals.items())
        return (
            f"Of {counted(sum(totals.values()), 'caption')}: {fates}. "
            f"Of {counted(self.photos_before, 'photo')}, {self.photos_kept:,} kept a caption."
        )


def cleaning_of(run: OpenRun, examples: int = 1) -> Cleaning:
    [(defective, captions, kept)], defects = run.rows(_COUNTS), None
    if "defects" in run.record.bases and run.record.status == "complete":
        found = {row["defect"]: row for row in run.fetch(read_sql("report/defects"), examples)}
        defects = [found[kind] | {"words": words} for kind, words in WORDED.items() if kind in found]
    decisions = run.fetch(read_sql("report/decisions"))
    [(before,)] = run.rows("select count(distinct image_id) from parts.decisions")
    return Cleaning(defects, defective, captions, decisions, before, kept)
