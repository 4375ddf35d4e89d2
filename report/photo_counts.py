"""What became of a run's photos."""

from collections import Counter
from typing import NamedTuple

from capscope.base.sources import is_image_name
from capscope.base.wording import counted
from capscope.formats.datasets import NO_FILE
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import OpenRun

_COUNTS = "select (select count(*) from parts.manifest), (select count(*) from staging.stg_images)"
_LEFT_OUT = """
select source, record, reason, record in (select image_id from parts.manifest),
    record in (select image_id from staging.stg_images)
from rejected order by all
"""


class PhotoCounts(NamedTuple):
    """`reasons` has the rejected photos' ids by reason, and `other_records` counts the rest of `rejected`."""

    captioned: int
    rejected: int
    failed: int
    reasons: dict[str, list[str]]
    other_records: Counter[str]

    def phrase(self) -> str:
        return f"{self.captioned:,} captioned, {self.rejected:,} rejected, {self.failed:,} failed"

    def sentence(self) -> str:
        return f"Of {counted(self.captioned + self.rejected + self.failed, 'photo')}: {self.phrase()}."


def count_photos(warehouse: Warehouse, run: str) -> PhotoCounts:
    """A photo has failed if it has neither captions nor a verdict, so that a rerun will try it."""
    with OpenRun.named(warehouse, run) as opened:
        [(listed, captioned)], left_out = opened.rows(_COUNTS), opened.rows(_LEFT_OUT)
    reasons: dict[str, list[str]] = {}
    others, failed = Counter[str](), listed - captioned
    for source, record, reason, is_listed, is_captioned in left_out:
        is_photo = is_listed or reason.startswith(NO_FILE) or is_image_name(source) or is_image_name(record)
        if is_captioned or not is_photo:
            others[reason] += 1
        else:
            reasons.setdefault(reason, []).append(record)
            failed -= is_listed
    return PhotoCounts(captioned, sum(map(len, reasons.values())), failed, reasons, others)
