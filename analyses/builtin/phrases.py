"""Words and scene-graph tuples of every distinct text, which later analyses build on."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from capscope.analyses.base import Analysis, Context, ImageItem, Row
from capscope.analyses.declaration import Column
from capscope.analyses.finding import DENSE, Finding
from capscope.base.options import local_path, option
from capscope.formats.text import normalise
from capscope.metrics.overlap import OVERLAP_SIGNATURE, content_words

if TYPE_CHECKING:
    from capscope.metrics.spice.parser import Known

TUPLES = "varchar[][]"
Parses = dict[str, tuple[tuple[str, ...], ...]]
_WORDS = "staging.stg_caption_words"


def stored_parses(images: Sequence[ImageItem], context: Context, *, with_references: bool) -> Parses:
    """The tuples of the images' captions, and of their references."""
    texts = {text for image in images for text in image.texts}
    texts.update(text for image in images if with_references for text in image.reference_texts)
    found = context.lookup("phrases", texts, ["tuples"])
    return {text: tuple(map(tuple, row["tuples"])) for text, row in found.items()}


def known_sentences(texts: Iterable[str], context: Context) -> "Known":
    """The parses of these texts' sentences, which the parser need not make again."""
    from capscope.metrics.spice.words import sentences

    return {
        tuple(tokens): tuple(map(tuple, tuples))
        for text, row in context.lookup("phrases", texts, ["tuples", "sentence_tuples"]).items()
        for tokens, tuples in zip(sentences(text), row["sentence_tuples"] or [row["tuples"]], strict=False)
    }


class UsesParser(Analysis):
    parser: Path | None = option(
        None,
        "Scene-graph parser weights that you have trained. By default CAPSCOPE_PARSER's.",
        metavar="FILE",
    )

    def prepare(self) -> None:
        if named := self.parser or os.environ.get("CAPSCOPE_PARSER"):
            self.parser = local_path(named)

    def spice_signature(self) -> str:
        from capscope.metrics.spice.parser import SHIPPED
        from capscope.metrics.spice.scoring import spice_signature

        return spice_signature(self.parser or SHIPPED)


class Phrases(UsesParser):
    """A distinct caption or reference, split into words and parsed."""

    name, level, reads, topic = "phrases", "phrase", "all", "Output"
    signed_as = ("overlap",)
    shard_name, activity, shard_size = "parse", "parse captions", 50_000
    columns = (
        Column("normalised", str, "The text in lower case, without punctuation.", shown=False),
        Column("content_words", str, "Its distinct words but for stop words, sorted.", shown=False),
        Column("tuples", TUPLES, "Scene-graph tuples: [object], [object, attribute] or "
            "[subject, relation, object].", shown=False),
        Column("sentence_tuples", f"{TUPLES}[]", "Those of each sentence, if it has several.", shown=False),
    )  # fmt: skip
    findings = (
        Finding("captions_per_image", "Captions per image",
            "The mean size of the kept set C. Every delta depends on it.",
            "avg(caption_count)", "count", source="image_analysis", published=(150, "about 150"), kinds=DENSE,
            headline=True, question="varied"),
        Finding("words_used", "Words used",
            "Distinct words in the output. It grows with the number of images.",
            "select nullif(count(*), 0) from vocabulary", "count", published=(719, "719"), question="varied",
            priority=10, sentence="The captions use {} different words.", short_label="different words",
            gist="The vocabulary that the captions use."),
        Finding("words_per_caption", "Words per caption", "The mean length of a caption.",
            "avg(if(normalised = '', 0, len(string_split(normalised, ' '))))", "count", source=_WORDS,
            headline=("single", "paragraph"), question="varied",
            sentence="A caption has {} words on average."),
        Finding("repeated_percent", "Repeated within an image",
            "Captions that repeat another caption of the same image word for word.",
            "100 * (1 - sum(unique_caption_count) / sum(caption_count))", "%", source="image_analysis",
            kinds=DENSE),
        Finding("redundant_percent", "Repeated but for stop words",
            "Captions that differ from another of the same image only in stop words or word order, if "
            "at all.",
            "100 * (1 - sum(unique_word_set_count) / sum(caption_count))", "%", source="image_analysis",
            kinds=DENSE, headline=True, question="varied", plain_label="Repeats",
            sentence="{} of the captions repeat another of their image in the same or like words."),
    )  # fmt: skip

    def signature(self) -> dict[str, str]:
        from capscope.metrics.spice.parser import SHIPPED, parser_signature

        return {"parser": parser_signature(self.parser or SHIPPED), "overlap": OVERLAP_SIGNATURE}

    def compute(self, items: list[str], context: Context) -> Iterator[Row]:
        from capscope.metrics.spice.parser import SHIPPED, load_parser, united

        parses = load_parser(self.parser or SHIPPED).parse_by_sentence(items)
        for text, own in zip(items, parses, strict=True):
            yield {
                "normalised": normalise(text),
                "content_words": " ".join(sorted(content_words(text))),
                "tuples": united(own),
                "sentence_tuples": own if len(own) > 1 else None,
            }
