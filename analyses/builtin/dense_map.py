"""Dense-captioning mAP, which ranks all of a run's boxes together."""

from collections.abc import Iterable, Iterator
from functools import partial

from capscope.analyses.base import Context, ImageItem, Row
from capscope.analyses.builtin.standard_scores import UsesMeteor
from capscope.analyses.declaration import Column
from capscope.analyses.finding import DENSE, Finding

_finding = partial(Finding, unit="%", better="higher", of_captions="all", question="good", priority=20,
    images="select count(region_count) from staging.region_matches")  # fmt: skip
_SENTENCE = "Boxes and captions together reach a mean average precision of {}"


class DenseMap(UsesMeteor):
    """A run's mean average precision."""

    name, level, needs, reads = "dense_map", "run", ("region_matches",), "best"
    topic = "Standard scores"
    findings = (
        _finding("dense_map_percent", "Dense-captioning mAP",
            "Average precision of boxes and captions together, over thresholds of IoU and METEOR.",
            headline=DENSE, sentence=f"{_SENTENCE}."),
        _finding("dense_map_no_paraphrase_percent", "Dense mAP without paraphrases",
            "Average precision of boxes and captions together, with METEOR lacking its paraphrase table.",
            headline=DENSE, sentence=f"{_SENTENCE}, without METEOR's paraphrases."),
        _finding("detection_map_percent", "Detection mAP", "Average precision of the boxes alone."),
    )  # fmt: skip
    columns = tuple(Column(finding.name, float, finding.meaning) for finding in findings)

    def signature(self) -> dict[str, str]:
        return {}  # that of the matches covers it

    def compute(self, items: Iterable[ImageItem], context: Context) -> Iterator[Row]:
        from capscope.metrics.dense_map import ImageMatches, mean_average_precision

        rows = (image.results for image in items if image.results["region_count"] is not None)
        matches = [ImageMatches(*row.values()) for row in rows]
        if any(image.scores for image in matches):
            dense, detection = mean_average_precision(matches)
            name = "dense_map_percent" if self.paraphrases else "dense_map_no_paraphrase_percent"
            yield {name: 100 * dense, "detection_map_percent": 100 * detection}
