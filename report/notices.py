"""What is suspect about the runs: each notice once, and whether it changes what a reader should believe."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from capscope.base.wording import counted, listed
from capscope.report.answers import doubts
from capscope.report.compare.comparison import Comparison
from capscope.report.compare.side import Side
from capscope.report.reader import RunReader
from capscope.report.relevance import declared_findings

# A run stores its warnings as text. These say what the cards' counts already do, or tell of routine work.
# Any other is taken to matter.
_ROUTINE = re.compile(
    r"have no predictions|have no references|are not in the references|images have references|have no file in"
    r"|leaves out the images|that needs a whole run|^without --objects|ref_image_match"
    r"|cleaning changed|\(--min-score\)|are held out|^discarded |until you delete it|^skipped "
)
_OF_ONE_FINDING = {"takes CIDEr to": "cider"}  # it matters where a card shows that
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_EXAMPLE = re.compile(rf", such as {_QUOTED}(?: \(image {_QUOTED}\))?,?")
_NUMBER = re.compile(r"(?<![\w'.-])(\d+(?:,\d{3})*)(?![\w'.-])")
_IMAGE = re.compile(r"(?<=\(image ')([^'\\]+)(?='\))")
_PART = re.compile(r"(\d[\d,]*) of (\d[\d,]*) images")
_FEW = 0.01  # of the images; so few cannot move a figure far


class Notice(NamedTuple):
    text: str
    matters: bool

    @property
    def pieces(self) -> list[str]:
        """Every second one is the id of an image."""
        return _IMAGE.split(self.text)


def notices(
    readers: Sequence[RunReader], sides: Sequence[Side], comparison: Comparison | None, shown: Collection[str]
) -> list[Notice]:
    """`shown` names the findings on the cards. Notices of several runs that differ in counts become one."""
    comparison = comparison if sides[1:] else None
    alike: dict[tuple[str, ...], dict[str, Notice]] = defaultdict(dict)
    for reader, side in zip(readers, sides, strict=True):
        for one in _of_run(reader, side, comparison, shown):
            kind = tuple(_NUMBER.split(_EXAMPLE.sub("", one.text))[::2])
            while alike[kind].get(reader.record.run, one) != one:  # a run's own second one is no repeat
                kind += ("",)
            alike[kind][reader.record.run] = one
    found = [
        Notice(_capitalised(text), _matters(text, shown))
        for text in (comparison.warnings if comparison else ())
        if not re.fullmatch(r"run .* is \w+", text)  # the page says more of an unfinished run
    ]
    for of_runs in alike.values():
        text = _merged([one.text for one in of_runs.values()])
        text = _capitalised(text) if len(of_runs) == len(sides) else f"{listed(of_runs)}: {text}"
        found.append(Notice(text, any(one.matters for one in of_runs.values())))
    return [Notice(f"{text}.", matters) for text, matters in dict.fromkeys(found)]


def _of_run(
    reader: RunReader, side: Side, comparison: Comparison | None, shown: Collection[str]
) -> Iterator[Notice]:
    """A comparison counts for itself what its figures leave out, since it may be of fewer images."""
    record, overview = reader.record, reader.overview
    values = {name: one.value for name, one in side.stored.items()}
    counting = (text for one in side.snapshot.declarations() for text in one.warnings(values))
    recounted, file = {*counting} if comparison else set(), f"{record.request.get('predictions')}: "
    # A file's counts are of all of it, however few of its images the run took.
    whole = "in the whole file, " * bool(record.request.get("limit"))
    texts = [re.sub(f"^{re.escape(file)}", whole, one) for one in record.warnings if one not in recounted]
    scored, total, rejected = overview["scored_count"], overview["image_count"], overview["rejected_count"]
    texts += doubts(min(scored, comparison.shared_image_count) if comparison else scored)
    # The answers and the findings' own rows say what these would have given.
    explained = {need for one in declared_findings(side.snapshot).values() for need in one.needs}
    texts += (f"skipped {name}: {why}" for name, why in record.skipped.items() if name not in explained)
    yield from (Notice(text, _matters(text, shown)) for text in texts)
    if rejected:
        text = f"{counted(rejected, 'record')} could not be used; the page's end says why"
        yield Notice(text, rejected > _FEW * total)


def _matters(text: str, shown: Collection[str]) -> bool:
    own = _EXAMPLE.sub("", text)  # a caption may hold any words
    if part := _PART.search(own):
        count, total = (int(number.replace(",", "")) for number in part.groups())
        if count <= _FEW * total:
            return False
    needed = (finding for phrase, finding in _OF_ONE_FINDING.items() if phrase in own)
    return not _ROUTINE.search(own) and all(finding in shown for finding in needed)


def _merged(texts: list[str]) -> str:
    """Of texts that differ in their numbers and examples only."""
    if len({*texts}) == 1:
        return texts[0]
    columns = zip(*(_NUMBER.split(_EXAMPLE.sub("", text)) for text in texts), strict=True)
    return "".join(_span(pieces) if place % 2 else pieces[0] for place, pieces in enumerate(columns))


def _span(numbers: Sequence[str]) -> str:
    ordered = sorted(numbers, key=lambda number: int(number.replace(",", "")))
    return "–".join(dict.fromkeys((ordered[0], ordered[-1])))


def _capitalised(text: str) -> str:
    """A file's name keeps its case."""
    return text[0].upper() + text[1:] if text.split()[0].isalpha() else text
