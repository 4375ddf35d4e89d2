"""Which images, groups of images and metrics a comparison is of."""

import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

from capscope.analyses.finding import Finding
from capscope.base.errors import InputError
from capscope.report.compare.side import Side
from capscope.report.evidence import is_too_few
from capscope.report.relevance import headlines
from capscope.warehouse.picking import value_order

MOST_GROUPS = 50
METADATA = "metadata:"
_WITHOUT_VALUE = "(none)"


def shared_images(sides: Sequence[Side]) -> list[str]:
    shared = set(sides[0].images)
    if not shared and not sides[1:]:
        raise InputError(f"run {sides[0].record.run!r} has no image with a caption")
    for place, side in enumerate(sides):
        example = min(shared, default="none")
        if not (shared := shared & side.images.keys()):
            names = " and ".join(repr(one.record.run) for one in sides[: max(place + 1, 2)])
            raise InputError(
                f"runs {names} share no image; their ids are like {example!r} and "
                f"{min(sides[max(place, 1) % len(sides)].images, default='none')!r}"
            )
    return sorted(shared)


def scored_images(sides: Sequence[Side]) -> tuple[list[str], list[str]]:
    """The shared images that a table is of, and warnings.

    Those without references, such as the ones outside a split, are left out of every column, so that a row's
    length is that of the captions which were scored. A handful with references do not displace the rest.
    """
    shared = shared_images(sides)
    own = ({image for image in shared if side.images[image]["references"]} for side in sides)
    scored = sorted(set.intersection(*([images for images in own if images] or [set()])))
    if len(scored) in (0, len(shared)):
        return shared, []
    only = f"only {len(scored):,} of the {len(shared):,} {'shared ' * (len(sides) > 1)}images have references"
    if is_too_few(len(scored), len(shared)):
        return shared, [f"{only}, and count in the scores that need them"]
    return scored, [f"{only}, and every figure is of those"]


def common_measures(sides: Sequence[Side]) -> list[str]:
    """Those that every run has values of."""
    return sorted(set.intersection(*(side.filled_measures() for side in sides)))


def measure_or_metadata(sides: Sequence[Side], by: str | None) -> tuple[str | None, str | None]:
    """What `--by` names: a measure to order images by, or else metadata to split the table by."""
    is_measure = by and all(by in side.measures() for side in sides) and by in common_measures(sides)
    return (by, None) if is_measure else (None, by)


def groups_by(
    sides: Sequence[Side], column: str, shared: list[str]
) -> tuple[dict[str, list[int]], list[str]]:
    """Each value of a column of metadata with its images' places in `shared`, and warnings."""
    rows = [row for side in sides for row in side.metadata()]
    names, wanted = sorted({name for _, name, _ in rows}), column.removeprefix(METADATA)
    matching = [wanted] if wanted in names else [name for name in names if name.lower() == wanted.lower()]
    if not matching:
        measures = common_measures(sides)
        usable = (name for name in names if len(_grouped(rows, [name], shared)[0]) <= MOST_GROUPS)
        offered = ", ".join(METADATA * (name in measures) + name for name in usable)
        offered = offered or f"they have none with at most {MOST_GROUPS} values"
        raise InputError(
            f"--by {column}: choose a column of the images' metadata ({offered}), "
            f"or one of {', '.join(measures)}"
        )
    groups, disputed = _grouped(rows, matching, shared)
    if len(groups) > MOST_GROUPS:
        raise InputError(f"--by {column}: it has {len(groups):,} values, and the limit is {MOST_GROUPS}")
    warning = f"the runs disagree on the {wanted} of {disputed:,} images, which take the first run's"
    order = sorted(groups, key=lambda value: (value == _WITHOUT_VALUE, value_order(value)))
    return {value: groups[value] for value in order}, [warning] * bool(disputed)


def _grouped(
    rows: list[tuple[str, str, str]], matching: list[str], shared: list[str]
) -> tuple[dict[str, list[int]], int]:
    """Also counts the images that have more than one value."""
    values, groups = defaultdict(list), defaultdict(list)
    for image, name, value in rows:
        if name in matching:
            values[image].append(value)
    for place, image in enumerate(shared):
        groups[values.get(image, [_WITHOUT_VALUE])[0]].append(place)
    return groups, sum(len({*values.get(image, ())}) > 1 for image in shared)


def known_findings(sides: Sequence[Side]) -> dict[str, Finding]:
    """Those that any run declares. Where they declare one name differently, the first run's counts."""
    found: dict[str, Finding] = {}
    for side in sides:
        found |= {name: one for name, one in side.findings.items() if name not in found}
    return found


def chosen_metrics(sides: Sequence[Side], asked: Sequence[str]) -> list[str]:
    """By name, pattern or topic. By default the usual ones for this kind of output, and the user's own."""
    known = known_findings(sides)
    if not (words := [word.strip() for text in asked for word in text.split(",") if word.strip()]):
        usual = [one.name for one in headlines(known.values(), {side.kind for side in sides})]
        if any(side.record.sources for side in sides):
            usual += ["defective_percent"] * (
                "defective_percent" in known
            )  # what such a run was made to lower
        added = (n for s in sides for n, one in s.findings.items() if n in s.added and s.kind in one.kinds)
        return list(dict.fromkeys([*usual, *added]))
    chosen = []
    for word in words:
        pattern = "*" if _bare(word) == "all" else _bare(word)
        found = [name for name in known if fnmatchcase(_bare(name), pattern)]
        found = found or [name for name, one in known.items() if _bare(one.topic) == pattern]
        # A family or a variant, which a last digit or letter tells from a finding's name.
        found = found or [
            name for name in known if pattern == _bare(name)[:-1] or pattern[:-1] == _bare(name)
        ]
        if not found:
            topics = ", ".join(dict.fromkeys(one.topic for one in known.values()))
            raise InputError(
                f"--metrics {word}: there is no such finding; name one of the view `findings`, "
                f"a pattern, all, or a topic: {topics}"
            )
        chosen += found
    return list(dict.fromkeys(chosen))


def _bare(name: str) -> str:
    return re.sub(r"[-_@ ]", "", name.lower())
