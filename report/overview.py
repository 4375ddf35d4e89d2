"""The first screen of the report: what is suspect about the inputs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from capscope.base.wording import counted, listed
from capscope.report.answers import doubts
from capscope.report.compare.comparison import Comparison
from capscope.report.compare.side import Side
from capscope.report.reader import RunReader
from capscope.report.relevance import declared_findings


def notices(readers: Sequence[RunReader], sides: Sequence[Side], comparison: Comparison | None) -> list[str]:
    """What several runs have in common is said once."""
    runs_of = defaultdict(list)
    for reader, side in zip(readers, sides, strict=True):
        file = f"{reader.record.request.get('predictions')}: " if sides[1:] else ""
        for notice in _of_run(reader, side, comparison if sides[1:] else None):
            runs_of[notice.removeprefix(file)].append(reader.record.run)
    said = [
        _capitalised(text) if len(runs) == len(sides) else f"{listed(runs)}: {text}"
        for text, runs in runs_of.items()
    ]
    said[:0] = map(_capitalised, comparison.warnings if comparison else ())
    return [f"{text}." for text in dict.fromkeys(said)]


def _of_run(reader: RunReader, side: Side, comparison: Comparison | None) -> Iterator[str]:
    """A comparison counts for itself what its figures leave out, since it may be of fewer images."""
    record, overview = reader.record, reader.overview
    values = {name: one.value for name, one in side.stored.items()}
    counting = (text for one in side.snapshot.declarations() for text in one.warnings(values))
    recounted = {*counting} if comparison else set()
    yield from (warning for warning in record.warnings if warning not in recounted)
    scored, total = overview["scored_count"], overview["image_count"]
    yield from doubts(min(scored, comparison.shared_image_count) if comparison else scored)
    # The answers and the findings' own rows say what these would have given.
    explained = {need for one in declared_findings(side.snapshot).values() for need in one.needs}
    yield from (f"skipped {name}: {why}" for name, why in record.skipped.items() if name not in explained)
    if 0 < scored < total and not comparison:
        yield f"{total - scored:,} of the images have no references"
    if overview["rejected_count"]:
        yield f"{counted(overview['rejected_count'], 'record')} could not be used; the page's end says why"


def _capitalised(text: str) -> str:
    """A file's name keeps its case."""
    return text[0].upper() + text[1:] if text.split()[0].isalpha() else text
