"""Choosing the captions worth keeping, without references."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from capscope.analyses.base import Analysis, Context, ImageItem, Row
from capscope.analyses.builtin.phrases import stored_parses
from capscope.analyses.declaration import Column
from capscope.analyses.finding import DENSE, Finding
from capscope.base.options import option
from capscope.formats.naming.overlap import shared_ids
from capscope.metrics.selection.signature import fitted_images, selector_signature

if TYPE_CHECKING:
    from capscope.metrics.selection.selector import Selector

_SELECTED_RANKS = "own.choice_order[:own.selected_count]"


class UsesSelector(Analysis):
    selector: Path | None = option(None, "A caption selector that you have fitted.", metavar="FILE")

    @cached_property
    def _selector(self) -> "Selector":
        from capscope.metrics.selection.selector import Selector

        return Selector.load(self.selector)


class Selections(UsesSelector):
    """The selector's choice among an image's captions."""

    name, level, needs, topic = "selections", "image", ("phrases",), "Selection"
    signed_as = ("selector",)
    shard_name, activity = "select", "select captions"
    # A selector keeps at least one caption.
    closed_form = """
        select image_id, range(1, caption_count + 1) as choice_order, caption_count as selected_count
        from staging.stg_images where caption_count < 2
    """
    columns = (
        Column("choice_order", "integer[]", "Captions' ranks, in the order of picking.", shown=False),
        Column("selected_count", "integer", "Captions that the selector picks.", shown=False),
        Column("selected_count", int, "Captions that the selector picks.", sql=f"len({_SELECTED_RANKS})",
            label="Selected captions", kinds=DENSE),
        Column("is_selected", bool, "Whether the selector, which sees no references, picks it.",
            per_caption=True, sql=f"list_contains({_SELECTED_RANKS}, kept.rank)", kinds=DENSE),
    )  # fmt: skip
    findings = (
        Finding("selected_size_mean", "Selected captions per image",
            "The size of the subset that the selector picks without seeing any reference.",
            "avg(selected_count)", "count", kinds=DENSE, of_captions="selected"),
    )  # fmt: skip

    def signature(self) -> dict[str, str]:
        return {"selector": selector_signature(self.selector)}

    def warnings(self, image_ids: Sequence[str], most_captions: int | None) -> list[str]:
        if most_captions == 1 or not (seen := shared_ids(fitted_images(self.selector), image_ids)):
            return []
        return [
            f"the selector was fitted on {len(seen):,} of these {len(image_ids):,} images, such as "
            f"{min(seen)!r}: the figures of the selected captions are too good"
        ]

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        parses = stored_parses(items, context, with_references=False)
        for image in items:
            chosen = self._selector.select(image.captions, [parses[text] for text in image.texts])
            yield {"choice_order": [place + 1 for place in chosen.order], "selected_count": chosen.count}
