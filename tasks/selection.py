"""Choosing a shard's captions without references, and comparing that choice with others."""

from functools import lru_cache
from pathlib import Path

from capscope.metrics.selection.selector import Selection, Selector
from capscope.metrics.selection.subsets import CURVE_SIZES, compare_subsets
from capscope.tasks.analysis import pooled_references, stored_parses
from capscope.tasks.plan import Advance, Plan, Row
from capscope.warehouse.captions import stored_caption


def select_captions(plan: Plan, rows: list[Row], advance: Advance) -> list[Row]:
    selector, parses = _selector(plan.selector, plan.bases["selections"]), stored_parses(plan, rows)
    results = []
    for row in rows:
        captions = list(map(stored_caption, row["captions"]))
        selection = selector.select(captions, [parses[text] for text in row["texts"]])
        results.append(
            {"item": row["item"], "choice_order": _ranks(selection.order), "selected_count": selection.count}
        )
        advance(1)
    return results


def score_subsets(plan: Plan, rows: list[Row], advance: Advance) -> list[Row]:
    parses = stored_parses(plan, rows)
    results = []
    for row in rows:
        subsets = compare_subsets(
            row["texts"],
            [parses[text] for text in row["texts"]],
            pooled_references(row["reference_texts"], parses),
            Selection([rank - 1 for rank in row["choice_order"]], row["selected_count"]),
        )
        results.append(
            {
                "item": row["item"],
                "oracle_ranks": _ranks(subsets.oracle),
                "subset_scores": [(method, size, spice) for method, (size, spice) in subsets.scores.items()],
                "curves": [(method, CURVE_SIZES, scores) for method, scores in subsets.curves.items()],
            }
        )
        advance(1)
    return results


@lru_cache(maxsize=1)
def _selector(path: Path | None, basis: str) -> Selector:
    """The basis tells a refitted selector from the one before it at the same path."""
    return Selector.load(path)


def _ranks(positions: list[int]) -> list[int]:
    return [position + 1 for position in positions]
