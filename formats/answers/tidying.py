"""Cleans the captions of a file as they are read, and counts what that changed."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from capscope.base.errors import BoxWarning
from capscope.base.limits import MAX_CAPTION_CHARACTERS
from capscope.formats.answers.cleaning import clean, final_answer, may_hold_markup
from capscope.formats.answers.grounding import find_regions
from capscope.formats.answers.parsing import Parsed, parse_answer
from capscope.formats.readers.layouts import DENSECAP
from capscope.formats.readers.reading import ImageRecord, RawCaption, Reading, shown

_RECORDS_THAT_DECIDE = 200


class Tidying:
    """A caption that changes carries the text as written, as a fifth member. A sentence with boxes has
    its `Parsed` as a sixth.
    """

    def __init__(self, reading: Reading, *, is_raw: bool) -> None:
        self._reading, self._is_raw = reading, is_raw
        self.changed = self.grounded = self.phrase_count = self._seen = 0
        self._example = ""
        self._faults: Counter[str] = Counter()
        if not is_raw:
            reading.cleans_later()

    def tidied(self, records: Iterable[ImageRecord]) -> Iterator[ImageRecord]:
        """The first ones tell whether the model writes boxes, and whether in sentences."""
        first = list(islice(records := iter(records), _RECORDS_THAT_DECIDE))
        texts = [record.captions[0][0] for record in first if record.captions]
        found = (find_regions(final_answer(one), is_expected=True) for one in filter(may_hold_markup, texts))
        manners = Counter(one.manner for one in found if one)
        has_boxes = 2 * manners.total() > len(texts)
        writes_sentences = has_boxes and manners["sentences"] > manners["regions"]
        parse = partial(parse_answer, expected="sentences" if writes_sentences else None, has_boxes=has_boxes)
        return (self._tidied(record, parse) for record in chain(first, records))

    def _tidied(self, record: ImageRecord, parse: Callable[[str], Parsed]) -> ImageRecord:
        self._seen += len(record.captions)
        if self._is_raw or record.layout == DENSECAP or not any(map(_needs_a_look, record.captions)):
            return record
        captions: list[Any] = []
        box_format = record.box_format
        for text, box, score, rank in record.captions:
            parsed = parse(text) if box is None else Parsed([(clean(text), box)])
            if (length := max(len(one) for one, _ in parsed.captions)) > MAX_CAPTION_CHARACTERS:
                reason = f"{length:,} characters, past the limit of {MAX_CAPTION_CHARACTERS:,}"
                self._reading.reject(f"image {record.name}", reason)
            elif parsed.captions == [(text, box)]:
                captions.append((text, box, score, rank))
            elif parsed.phrases:
                captions.append((*parsed.captions[0], score, rank, text, parsed))
                self._count(text, parsed)
            else:
                captions += [(*one, score, rank, text) for one in parsed.captions]
                box_format = parsed.box_format or box_format
                self._count(text, parsed)
        return record._replace(captions=captions, box_format=box_format)

    def warnings(self) -> list[str]:
        said: list[str] = [BoxWarning(f"{count:,} answers {fault}") for fault, count in self._faults.items()]
        if self.grounded and not self.phrase_count and (bare := self._seen - self.grounded):
            said.append(
                BoxWarning(
                    f"no box was found in {bare:,} of {self._seen:,} answers, though the others have some"
                )
            )
        if cleaned := self.changed - self.grounded:
            said.append(cleaned_warning(cleaned, self._seen, self._example))
        return said

    def _count(self, text: str, parsed: Parsed) -> None:
        self.changed += 1
        self.grounded += parsed.box_format is not None
        self.phrase_count += len(parsed.phrases)
        self._faults.update(parsed.faults)
        self._example = self._example or (text if parsed.box_format is None else "")


def cleaned_warning(count: int, total: int, example: str) -> str:
    return (
        f"cleaning changed {count:,} of {total:,} captions, such as {shown(example)}: reasoning, "
        "special tokens, chat turns, tags and Markdown's marks were removed (--raw keeps them)"
    )


def answers_of(
    captions: Sequence[Sequence[Any]], place: Callable[[Parsed], dict[str, Any]]
) -> list[dict[str, Any]]:
    """The texts as written, each with the ranks of the captions that it gave, and with its phrases."""
    answers: dict[str, dict[str, Any]] = {}
    for rank, caption in enumerate(captions, 1):
        if len(caption) > 4:
            answer = answers.setdefault(caption[4], {"text": caption[4], "ranks": []})
            answer["ranks"].append(rank)
            answer |= place(caption[5]) if caption[5:] else {}
    return list(answers.values())


def _needs_a_look(caption: RawCaption) -> bool:
    return may_hold_markup(caption[0]) or len(caption[0]) > MAX_CAPTION_CHARACTERS
