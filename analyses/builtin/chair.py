"""CHAIR: the objects that captions name, and whether their images show them."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from capscope.analyses.base import Analysis, Context, ImageItem, Row
from capscope.analyses.declaration import Column
from capscope.analyses.finding import Finding
from capscope.base.options import option
from capscope.base.storage import hash_value
from capscope.metrics.chair.mentions import find_mentions
from capscope.metrics.chair.vocabulary import Vocabulary, own_vocabulary, word_list

_MENTION = (
    "rank integer, word varchar, object varchar, char_start integer, char_end integer, "
    "is_hallucinated boolean"
)
_RATES = ("chair_s", "chair_i", "object_recall")
_stored = partial(Column, shown=False)


def _columns(*, is_shown: bool) -> tuple[Column, ...]:
    return (
        Column("mention_count", int, "Times that its captions name a COCO object.", shown=is_shown,
            label="Objects named"),
        Column("hallucinated_count", int, "The mentions that CHAIR counts against it; null without truth.",
            shown=is_shown, label="Mentions that CHAIR counts"),
        _stored("truth", str, "objects, references (their mentions alone), or missing."),
        _stored("true_objects", list[str], "The categories that the image is known to show."),
        _stored("judged_count", int, "Its captions, or 1 if it has none."),
        _stored("hallucinating_count", int, "Captions with a hallucinated mention."),
        _stored("recalled_count", int, "True categories named, summed over captions."),
        _stored("token_count", int, "Tokens in its captions, with punctuation."),
        _stored("mention_list", f"struct({_MENTION})[]", "The rows of the view `mentions`."),
    )  # fmt: skip


# The published figures are headlines for papers. What capscope says itself comes from the corrected ones.
_SAID: dict[str, dict[str, Any]] = {
    "chair_s": {"headline": True},
    "chair_i": {"headline": True},
    "object_recall": {"headline": True},
    "chair_s_corrected": {"headline": True, "priority": 10, "short_label": "invent an object",
        "gist": "These captions name something that is not in the photo.",
        "sentence": "{%} of the captions name an object that is not in the image."},
    "object_recall_corrected": {"short_label": "of the true objects named",
        "sentence": "A caption names {%} of the objects that are there."},
    "chair_s_corrected_references_only": {"priority": 40, "short_label": "name an unreferenced object",
        "gist": "No reference names it, but it may be in the photo all the same.",
        "sentence": "{%} of the captions name an object that is not in the references; --objects tells how "
        "many of those are really absent."},
}  # fmt: skip


def _findings(table: str, suffix: str, remark: str) -> Iterator[Finding]:
    finding = partial(Finding, source=f"staging.{table}", needs=("references", "objects"))
    for truth, ending, label, absent, caveat in (
        ("objects", "", remark, "that the image lacks", ""),
        ("references", "_references_only", f"{remark}, references only", "not in the references",
            " Those name only about two thirds of the objects, so it is no CHAIR to set beside a paper's."),
    ):  # fmt: skip
        total = f"sum(if(truth = '{truth}', {{}}, null))".format
        caveat += "" if suffix else " As published, it takes denials and the colour orange for mentions."
        per_caption, per_mention, recall = (f"{one}{suffix}{ending}" for one in _RATES)
        rate = partial(finding, question="true", better="lower", counterweight=recall)
        yield rate(per_caption, f"CHAIRs{label}",
            f"The share of captions that name an object {absent}. It grows with length.{caveat}",
            f"{total('hallucinating_count')} / {total('judged_count')}",
            **_SAID.get(per_caption, {}))  # fmt: skip
        yield rate(per_mention, f"CHAIRi{label}",
            f"Of all mentions of COCO objects, the share of those {absent}.{caveat}",
            f"{total('hallucinated_count')} / greatest(1, {total('mention_count')})",
            **_SAID.get(per_mention, {}))  # fmt: skip
        yield rate(recall, f"Object recall{label}",
            f"The share of an image's objects that a caption names.{caveat}",
            f"{total('recalled_count')} / {total('judged_count * len(true_objects)')}",
            better="higher", counterweight=per_mention, **_SAID.get(recall, {}))  # fmt: skip
    yield finding(f"chair_length{suffix}", f"Length for CHAIR{remark}",
        "Tokens per caption, with punctuation. Compare CHAIRs only at like lengths.",
        "sum(if(true_objects is null, null, token_count)) / sum(if(true_objects is null, null, "
        "judged_count))",
        "count")  # fmt: skip
    yield finding(f"images_without_truth{suffix}", f"Images left out of CHAIR{remark}",
        "Images of which nothing says what they show.",
        "nullif(sum(if(truth = 'missing', 1, 0)), 0)", "count",
        warning="CHAIR leaves out the images whose objects are not known: {:,.0f}")  # fmt: skip
    yield finding(f"images_with_references_only{suffix}", f"Images judged by references alone{remark}",
        "Without --objects, only what a reference names counts as true.",
        "nullif(sum(if(truth = 'references', 1, 0)), 0)", "count",
        warning="without --objects, CHAIR takes as true only what the references name, which can double it, "
            "so its figures are named *_references_only")  # fmt: skip


class Chair(Analysis):
    """The COCO objects that an image's captions name, as the original CHAIR finds them."""

    name, level, reads, topic = "chair", "image", "texts", "Hallucination"
    needs = optional = ("references", "objects")
    activity, shard_size = "find the objects named", 5_000
    columns, findings = _columns(is_shown=True), tuple(_findings(name, "", ""))
    is_corrected: bool = False
    words: tuple[str, ...] = option((), "Those of --objects, where COCO's do not cover them.", derived=True)

    def take_object_names(self, names: tuple[str, ...]) -> None:
        self.words = names

    def signature(self) -> str:
        own = f"|words:{len(self.words)}-{hash_value(self.words)[:12]}" if self.words else ""
        return f"chair:{self.version}|variant:{'corrected' if self.is_corrected else 'original'}{own}"

    def warnings(self, image_ids: Sequence[str], most_captions: int | None) -> list[str]:
        return [
            f"--objects has names outside COCO's 80 categories, such as {name!r}, so CHAIR counts its "
            f"{len(self.words):,} objects in their place, and is not to be set beside figures on COCO"
            for name in [word for word in self.words if word not in word_list()][:1]
        ]

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        source = next((need for need in ("objects", "references") if context.has(need)), None)
        own = own_vocabulary(self.words) if self.words else None
        return (self._judge(image, source, own) for image in items)

    def _judge(self, image: ImageItem, source: str | None, own: Vocabulary | None) -> Row:
        find = partial(find_mentions, is_corrected=self.is_corrected, own=own)
        captions = list(map(find, image.texts or [""]))
        has_truth = image.objects is not None if source == "objects" else bool(image.references)
        true = {
            *(own.objects[name] if own else name for name in image.objects or ()),
            *(one.object for text in image.reference_texts for one in find(text).found),
        }
        mentions = [
            (rank, *one, one.object not in true if has_truth else None)
            for rank, caption in enumerate(captions, 1)
            for one in caption.found
        ]
        row = {"mention_count": len(mentions), "mention_list": mentions, "judged_count": len(captions)}
        if not has_truth:
            return row | {"truth": source and "missing"}
        invented = [one[0] for one in mentions if one[-1]]
        return row | {
            "truth": source,
            "true_objects": sorted(true),
            "hallucinated_count": len(invented),
            "hallucinating_count": len(set(invented)),
            "recalled_count": len({(one[0], one[2]) for one in mentions if not one[-1]}),
            "token_count": sum(caption.length for caption in captions),
        }


class CorrectedChair(Chair):
    """The same without the original's slips, and without colours and denials as mentions.

    Whatever capscope itself calls invented comes from here.
    """

    name, is_corrected, activity = "chair_corrected", True, "correct the objects named"
    version = 2
    columns = (
        *_columns(is_shown=False),
        Column("invented_count", int, "Times that its captions claim an object that it lacks, by --objects; "
            "null without those labels.",
            sql="case when own.truth = 'objects' then own.hallucinated_count end", label="Invented objects"),
    )  # fmt: skip
    findings = tuple(_findings(name, "_corrected", ", corrected"))
