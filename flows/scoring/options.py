"""The flags of `capscope score`, which are also the keywords of `api.score` and `api.Scorer`."""

from dataclasses import dataclass
from pathlib import Path

from capscope.base.options import Options, option, options_of
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.requests import AnalysisOptions
from capscope.formats.readers.options import PredictionOptions
from capscope.formats.records import Exif


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Options):
    images: Path | None = option(
        None, "The photos, for image_match and the judge.", metavar="DIR", may_be_url=True
    )
    training_captions: Path | None = option(
        None, "The model's training captions, for diversity.", metavar="FILE"
    )
    tuples: bool = option(False, "List SPICE's matched, wrong and missed tuples.")
    exif: Exif | None = option(
        None,
        "Turn photos upright by their EXIF tag, or not. By default apply, except for DenseCap's results.",
    )
    layout: PredictionOptions = PredictionOptions()
    analysis: AnalysisOptions = AnalysisOptions()
    cluster: Cluster = Cluster()


# The other options of these groups bear on whole runs alone.
FLAGS = [
    *"images training_captions tuples exif device max_references cider_corpus paraphrases objects".split(),
    *"split reference_columns reference_where training_split training_columns training_where".split(),
    *"match_model match_precision match_calibration analysis_options".split(),
    *(name for name in options_of(AnalysisOptions) if name.startswith("judge")),
    *(name for name in options_of(PredictionOptions) if name != "image_size"),
]
