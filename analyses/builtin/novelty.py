"""How much of the output is memorised."""

from collections.abc import Iterator
from functools import partial

from capscope.analyses.base import Analysis, Context, Row
from capscope.analyses.declaration import Column
from capscope.analyses.finding import Finding
from capscope.formats.text import words
from capscope.metrics.novelty import NOVELTY_SIGNATURE

_finding = partial(Finding, kinds=("dense", "single"))  # no training caption is a paragraph


class Novelty(Analysis):
    """A distinct caption against a training corpus."""

    name, level, needs, topic = "novelty", "phrase", ("corpus",), "Novelty"
    activity, shard_size = "find the nearest training captions", 50_000
    columns = (
        Column("levenshtein", "integer",
            "Fewest word insertions, deletions and substitutions to a training caption; null without words.",
            label="Edits from training"),
        Column("nearest_training_caption", str, "A training caption at that distance."),
        Column("mso_training", float,
            "Maximum sets overlap (intersection over union of word sets) with a training caption.",
            label="Words shared with training"),
        Column("nearest_training_by_overlap", str, "A training caption with that overlap; null if it is 0."),
        Column("training_count", int, "Training captions that equal it."),
        Column("is_creative", bool, "Whether no training caption equals it.", sql="own.levenshtein > 0"),
    )  # fmt: skip
    findings = (
        _finding("distance_0_percent", "Distance 0 from training",
            "Captions that are a training caption, word for word: memorised.",
            "100 * avg(levenshtein = 0)", "%", published=(91.94, "91.94 %"), headline=True, question="copied",
            priority=10, sentence="{} of the captions repeat a training caption word for word{thesis}.",
            plain_label="Copied from training", short_label="copied",
            gist="These captions repeat a training caption word for word."),
        _finding("distance_1_percent", "Distance 1 from training",
            "Captions one inserted, deleted or substituted word away from a training caption.",
            "100 * avg(levenshtein = 1)", "%", published=(7.32, "7.32 %"), question="copied",
            sentence="{} are one word away from a training caption."),
        _finding("distance_2_percent", "Distance 2 from training",
            "Captions two word edits away from the nearest training caption.",
            "100 * avg(levenshtein = 2)", "%", published=(0.69, "0.69 %")),
        _finding("distance_3_percent", "Distance 3 from training",
            "Captions three word edits away from the nearest training caption.",
            "100 * avg(levenshtein = 3)", "%", published=(0.05, "0.05 %")),
        _finding("novel_percent", "Novel captions", "Captions that equal no training caption: creative.",
            "100 * avg(is_creative)", "%"),
        _finding("mso_training_1_percent", "MSO = 1 against training",
            "Captions with the same words as some training caption, stop words and order aside.",
            "100 * avg(mso_training = 1)", "%", published=(95, "95.0 %")),
        _finding("mso_training_mean", "Mean MSO against training",
            "How far a caption shares its words with the closest training caption; 1 is wholly.",
            "avg(mso_training)", published=(0.98, "0.98")),
        _finding("frequency_correlation", "Output against training frequency",
            "Correlation of the logarithms of a memorised phrase's counts in the output and in training.",
            "select corr(ln(output_count), ln(training_count)) from phrase_frequencies where "
            "training_count > 0"),
    )  # fmt: skip

    def signature(self) -> str:
        return NOVELTY_SIGNATURE

    def compute(self, items: list[str], context: Context) -> Iterator[Row | None]:
        names = [column.name for column in self.columns if not column.sql]
        for text, found in zip(items, context.corpus.query(items), strict=True):
            # A caption without words is neither memorised nor novel.
            yield dict(zip(names, found, strict=True)) if words(text) else None
