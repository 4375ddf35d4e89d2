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
from capscope.warehouse.picking import natural_order

MOST_GROUPS = 50
METADATA = "metadata:"
_WITHOUT_VALUE = "(none)"


def shared_images(sides: Sequence[Side]) -> list[str]:
    shared = set(sides[0].images)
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
    only = f"only {len(scored):,} of the {len(shared):,} shared images have references"
    if is_too_few(len(scored), len(shared)):
        return shared, [f"{only}, and count in the scores that need them"]
    return scored, [f"{only}, and every figure is of those"]


def common_measures(sides: Sequence[Side]) -> list[str]:
    return sorted(set.intersection(*({*side.measures()} for side in sides)))


def groups_by(
    sides: Sequence[Side], column: str, shared: list[str]
) -> tuple[dict[str, list[int]], list[str]]:
    """Each value of a column of metadata with its images' places in `shared`, and warnings."""
    rows = [row for side in sides for row in side.metadata()]
    names, wanted = sorted({name for _, name, _ in rows}), column.removeprefix(METADATA)
    matching = [wanted] if wanted in names else [name for name in names if name.lower() == wanted.lower()]
    if not matching:
        raise InputError(
            f"--by {column}: choose a column of the images' metadata "
            f"({', '.join(names) or 'they have none'}), or one of {', '.join(common_measures(sides))}"
        )
    values, groups = defaultdict(list), defaultdict(list)
    for image, name, value in rows:
        if name in matching:
            values[image].append(value)
    for place, image in enumerate(shared):
        groups[values.get(image, [_WITHOUT_VALUE])[0]].append(place)
    if len(groups) > MOST_GROUPS:
        raise InputError(f"--by {column}: it has {len(groups):,} values, and the limit is {MOST_GROUPS}")
    disputed = sum(len({*values.get(image, ())}) > 1 for image in shared)
    warning = f"the runs disagree on the {wanted} of {disputed:,} images, which take the first run's"
    order = sorted(groups, key=lambda value: (value == _WITHOUT_VALUE, natural_order(value)))
    return {value: groups[value] for value in order}, [warning] * bool(disputed)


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
                f"--metrics {word}: these runs have no such finding; name one of the view `findings`, "
                f"a pattern, all, or a topic: {topics}"
            )
        chosen += found
    return list(dict.fromkeys(chosen))


def _bare(name: str) -> str:
    return re.sub(r"[-_@ ]", "", name.lower())
