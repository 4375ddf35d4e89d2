"""The kinds of sharded work, in the order in which they depend on one another."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name

from capscope.tasks.plan import Advance, Plan, Row


@dataclass(frozen=True)
class Stage:
    """`function` is a name, so that a worker imports torch only if its work needs it."""

    name: str
    activity: str
    unit: str
    shard_size: int
    function: str
    runs_model: bool = False

    def compute(self, plan: Plan, rows: list[Row], advance: Advance) -> list[Row]:
        function: Callable[[Plan, list[Row], Advance], list[Row]] = resolve_name(
            f"capscope.tasks.{self.function}"
        )
        return function(plan, rows, advance)


# A task costs Prefect and Dask about half a second, so a shard should take much longer than that.
STAGES = {
    "outcomes": Stage(
        "caption", "caption images", "images", 100, "captioning:caption_images", runs_model=True
    ),
    "mirrored_outcomes": Stage(
        "mirror", "caption mirror images", "images", 100, "captioning:caption_mirror_images", runs_model=True
    ),
    "phrases": Stage("parse", "parse captions", "captions", 50_000, "analysis:parse_phrases"),
    "novelty": Stage(
        "novelty", "find the nearest training captions", "captions", 50_000, "analysis:measure_novelty"
    ),
    "scores": Stage("spice", "score with SPICE", "images", 1_000, "analysis:score_images"),
    "selections": Stage("select", "select captions", "images", 1_000, "selection:select_captions"),
    "subsets": Stage("subsets", "score subsets", "images", 1_000, "selection:score_subsets"),
    "standard_scores": Stage(
        "standard", "score with BLEU and METEOR", "images", 5_000, "standard:score_best_captions"
    ),
    "region_matches": Stage("regions", "match regions", "images", 500, "standard:match_regions"),
}
