"""Which images the browser shows, when it cannot show all."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest


def shuffled(image_ids: Iterable[str]) -> list[str]:
    """In an order that is the same in every report."""
    return sorted(image_ids, key=lambda image: hashlib.md5(image.encode()).digest())


def draw_sample(
    pool: Sequence[str],
    merits: Sequence[Mapping[str, float]],
    marked: Mapping[str, Sequence[Collection[str]]],
    size: int,
) -> dict[str, str]:
    """Images with the group that each was drawn for. The groups take turns, so any start is a sample too.

    Args:
        pool: in the order in which they are drawn at random.
        merits: each run's score of the images.
        marked: by group, the images of each of its kinds, such as those of each object that is invented.
    """
    scores = {image: [own[image] for own in merits] for image in pool if all(image in own for own in merits)}
    by_merit = sorted(scores, key=lambda image: -sum(scores[image]))
    by_spread = sorted(scores, key=lambda image: min(scores[image]) - max(scores[image]))
    half, places = len(by_merit) // 2, {image: place for place, image in enumerate(pool)}
    rankings: dict[str, Iterable[str]] = {
        "differs": by_spread if len(merits) > 1 else [],
        "best": by_merit[:half],
        "worst": by_merit[::-1][:half],
    }
    for group, kinds in marked.items():
        rankings[group] = in_turns(sorted(places.keys() & own, key=places.__getitem__) for own in kinds)
    waiting = {group: iter(images) for group, images in (rankings | {"random": pool}).items()}
    drawn: dict[str, str] = {}
    while len(drawn) < min(size, len(pool)):
        for group, images in waiting.items():
            image = next((one for one in images if one not in drawn), None)
            if image is not None and len(drawn) < size:
                drawn[image] = group
    return drawn


def in_turns(lists: Iterable[Iterable[str]]) -> Iterator[str]:
    return (image for image in chain(*zip_longest(*lists)) if image is not None)
