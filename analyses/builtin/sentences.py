"""The thesis's analyses for paragraphs, whose sentences stand in for an image's captions."""

from collections.abc import Iterator
from functools import partial

from capscope.analyses.base import Context, ImageItem, Row
from capscope.analyses.builtin.phrases import Parses, UsesParser, known_sentences
from capscope.analyses.builtin.selections import UsesSelector
from capscope.analyses.builtin.spice import spice_columns
from capscope.analyses.declaration import Column
from capscope.analyses.finding import Finding
from capscope.formats.records import Caption
from capscope.formats.sentences import SENTENCES_SIGNATURE, sentence_spans
from capscope.formats.text import normalise
from capscope.metrics.novelty import NOVELTY_SIGNATURE
from capscope.metrics.overlap import OVERLAP_SIGNATURE
from capscope.metrics.selection.signature import selector_signature

_SENTENCE = (
    "rank integer, sentence_number integer, sentence varchar, char_start integer, char_end integer, "
    "is_repeated boolean, levenshtein integer, nearest_training_caption varchar, mso_training double, "
    "mso_reference double, nearest_reference varchar, spice double, spice_delta double, is_selected boolean"
)
_finding = partial(Finding, source="staging.stg_sentences", kinds=("paragraph",))
_scored = partial(_finding, better="higher", needs=("references",))


class Sentences(UsesParser, UsesSelector):
    """The sentences of an image that has a paragraph. The view `sentences` adds all other captions."""

    name, level, reads, topic, only = "sentences", "image", "texts", "Sentences", "may_have_paragraph"
    needs, optional = ("references", "corpus", "phrases"), ("references", "corpus")
    activity, shard_size = "analyse sentences", 500
    columns = (
        Column("sentence_list", f"struct({_SENTENCE})[]", "Rows of the view `sentences`.", shown=False),
    )
    findings = (
        _finding("sentences_per_caption", "Sentences per caption", "The mean over captions that have any.",
            "count(*) / sum(sentence_number = 1)", "count"),
        _finding("sentence_distance_0_percent", "Sentences copied from training",
            "Sentences that equal a training caption word for word.", "100 * avg(levenshtein = 0)", "%",
            question="copied", priority=20, short_label="of sentences copied",
            gist="These repeat a training caption word for word.",
            sentence="{} of the sentences repeat a training caption word for word."),
        _finding("sentence_distance_1_percent", "Sentences one edit from training",
            "Sentences that are one word edit from a training caption.", "100 * avg(levenshtein = 1)", "%",
            question="copied", sentence="{} are one word away from a training caption."),
        _finding("sentence_distance_mean", "Word edits from a training caption, by sentence",
            "The mean number of word edits between a sentence and the nearest training caption.",
            "avg(levenshtein)", "count"),
        _finding("sentence_mso_training_mean", "Overlap with training, by sentence",
            "How far a sentence shares its words with the closest training caption; 1 is wholly.",
            "avg(mso_training)"),
        _scored("sentence_mso_reference_mean", "Overlap with references, by sentence",
            "How far a sentence shares its words with the closest reference of its image.",
            "avg(mso_reference)"),
        _scored("sentence_spice_mean", "SPICE of a single sentence",
            "The SPICE of one sentence alone against its image's references.", "avg(spice)"),
        _scored("sentence_distinct_percent", "Sentences that add something",
            "Sentences whose removal would lower their image's SPICE.", "100 * avg(spice_delta > 0)", "%"),
        _finding("sentence_selected_percent", "Sentences worth keeping",
            "Sentences that the selector picks, without seeing any reference.",
            "100 * avg(is_selected)", "%"),
    )  # fmt: skip

    def signature(self) -> str:
        others = [
            self.spice_signature(),
            selector_signature(self.selector),
            NOVELTY_SIGNATURE,
            OVERLAP_SIGNATURE,
        ]
        return "|".join([SENTENCES_SIGNATURE, *others])

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        from capscope.metrics.spice.parser import SHIPPED, load_parser

        images = [list(_sentences(image)) for image in items]
        sentences = list({row["sentence"] for rows in images for row in rows})
        texts = [*sentences, *{text for image in items for text in image.reference_texts}]
        known = known_sentences(
            {text for one in items for text in (*one.texts, *one.reference_texts)}, context
        )
        parses = dict(zip(texts, load_parser(self.parser or SHIPPED).parse(texts, known), strict=True))
        if context.has("corpus"):
            nearest = dict(zip(sentences, context.corpus.query(sentences), strict=True))
            for row in (row for rows in images for row in rows):
                row["levenshtein"], row["nearest_training_caption"], row["mso_training"] = nearest[
                    row["sentence"]
                ][:3]
        for image, rows in zip(items, images, strict=True):
            self._score(rows, image.reference_texts, parses)
            yield {"sentence_list": rows}

    def _score(self, rows: list[Row], references: list[str], parses: Parses) -> None:
        texts = [row["sentence"] for row in rows]
        chosen = self._selector.select(list(map(Caption, texts)), [parses[text] for text in texts])
        selected = set(chosen.order[: chosen.count])
        scores = spice_columns(texts, references, parses) if references else {}
        for place, row in enumerate(rows):
            row["is_selected"] = place in selected
            for name in ("mso_reference", "nearest_reference", "spice", "spice_delta") if scores else ():
                row[name] = scores[name][place]


def _sentences(image: ImageItem) -> Iterator[Row]:
    for rank, text in enumerate(image.texts, 1):
        seen: set[str] = set()
        for number, (start, end) in enumerate(sentence_spans(text), 1):
            plain = normalise(text[start:end])
            place = {"rank": rank, "sentence_number": number, "char_start": start, "char_end": end}
            yield place | {"sentence": text[start:end], "is_repeated": plain in seen}
            seen.add(plain)
