"""The first screen of the report: the answers of several runs, and what is suspect about the inputs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from capscope.base.wording import counted, listed
from capscope.report.answers import Answer, doubts, questions, ranged, short_label, worded
from capscope.report.compare import grid
from capscope.report.compare.comparison import Comparison
from capscope.report.compare.side import Side
from capscope.report.reader import RunReader
from capscope.report.relevance import OF_PREDICTORS, Kind

# The answers already say what these would have given.
_ANSWERED = {"references", "training", *OF_PREDICTORS}


def compared_answers(comparison: Comparison, sides: Sequence[Side], kind: Kind) -> Iterator[Answer]:
    """Each gives the runs' range, and then whether the best is really ahead."""
    values: dict[str, dict[str, float]] = defaultdict(dict)
    for side in sides:
        for name, value in side.stored.items() if len(side.images) == comparison.shared_image_count else ():
            values[name][side.record.run] = value
    for cell in (cell for cell in comparison.scores if cell["group"] is None):
        values[cell["metric"]][cell["run"]] = cell["value"]
    columns = {column["metric"]: column for column in comparison.columns}
    findings = {name: finding for side in sides for name, finding in side.findings.items()}
    for title, needs, statements in questions(kind):
        names = [name for name in statements if name in values and name in findings]
        if not names:
            yield Answer(title, "", "", [], needs)
            continue
        names.sort(key=lambda name: -len(values[name]))
        sentences = [ranged(statements[name], values[name], findings[name].unit) for name in names[:2]]
        lead, own = findings[names[0]], values[names[0]]
        figure, label = "", short_label({"finding": lead.name, "label": lead.label})
        is_ranked = lead.name in columns and columns[lead.name]["is_ranked"]
        if lead.better and is_ranked and len(own) > 1:
            best = (max if lead.better == "higher" else min)(own, key=lambda run: own[run])
            figure, label = worded(statements[lead.name], own[best], lead.unit), f"{label}: {best}"
            sentences[1:1] = [grid.verdict(comparison, columns[lead.name], with_value=False)]
        else:
            if lead.name in columns and not is_ranked:
                sentences[1:1] = [grid.verdict(comparison, columns[lead.name])]
            ends = dict.fromkeys(
                worded(statements[lead.name], pick(own.values()), lead.unit) for pick in (min, max)
            )
            figure = "–".join(ends).replace(" %–", "–")
        yield Answer(title, figure, label, sentences, needs)


def notices(readers: Sequence[RunReader], sides: Sequence[Side], comparison: Comparison | None) -> list[str]:
    """What several runs have in common is said once."""
    runs_of = defaultdict(list)
    for reader, side in zip(readers, sides, strict=True):
        record, overview = reader.record, reader.overview
        own = [*record.warnings, *doubts(side.kind, overview["scored_count"])]
        own += [f"skipped {name}: {why}" for name, why in record.skipped.items() if name not in _ANSWERED]
        if 0 < overview["scored_count"] < overview["image_count"]:
            own.append(
                f"{overview['image_count'] - overview['scored_count']:,} of the images have no references"
            )
        if overview["rejected_count"]:
            own.append(
                f"{counted(overview['rejected_count'], 'record')} could not be used; the page's end says why"
            )
        file = f"{record.request.get('predictions')}: " if sides[1:] else ""
        for notice in own:
            runs_of[notice.removeprefix(file)].append(record.run)
    said = [
        _capitalised(text) if len(runs) == len(sides) else f"{listed(runs)}: {text}"
        for text, runs in runs_of.items()
    ]
    said[:0] = map(_capitalised, comparison.warnings if comparison else ())
    return [f"{text}." for text in dict.fromkeys(said)]


def _capitalised(text: str) -> str:
    """A file's name keeps its case."""
    return text[0].upper() + text[1:] if text.split()[0].isalpha() else text
