"""The objects that the runs name most often in images that lack them."""

from collections import defaultdict
from collections.abc import Sequence

from capscope.report.reader import Row, RunReader

_OBJECTS = 12


def truth_of(readers: Sequence[RunReader]) -> str | None:
    """The best evidence that any run has: objects or references. Only by the first is an object invented."""
    return next(
        (truth for truth in ("objects", "references") if any(truth in one.truths for one in readers)), None
    )


def judged_counts(readers: Sequence[RunReader], shared: list[str]) -> list[int]:
    """For each run, the shared images of which it has that evidence."""
    truth = truth_of(readers)
    return [len({*one.truths.get(truth, ())}.intersection(shared)) for one in readers]


def invented_objects(readers: Sequence[RunReader], shared: list[str]) -> list[Row]:
    """Each with every run's count of images, or None for a run that lacks that kind of truth."""
    images: dict[str, list[set[str]]] = defaultdict(lambda: [set() for _ in readers])
    judged = judged_counts(readers, shared)
    for place, reader in enumerate(readers):
        for row in reader.query("invented_objects", truth_of(readers)):
            images[row["object"]][place] = {*(row["image_ids"] or ())}.intersection(shared)
    rows = []
    for name in sorted(images, key=lambda name: (-sum(map(len, images[name])), name))[:_OBJECTS]:
        if every := sorted(set().union(*images[name])):
            counts = [
                len(own) if is_judged else None for own, is_judged in zip(images[name], judged, strict=True)
            ]
            rows.append({"object": name, "counts": counts, "image_ids": every})
    return rows
