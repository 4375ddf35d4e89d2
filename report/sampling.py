"""Which images the browser shows, when it cannot show all."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice, zip_longest


def draw_sample(
    image_ids: Sequence[str],
    merits: Sequence[Mapping[str, float]],
    offenders: Sequence[Sequence[str]],
    has_photo: Callable[[str], bool],
    size: int,
) -> dict[str, str]:
    """Images with the group that each was drawn for. The groups take turns, so any start is a sample too.

    Args:
        merits: each run's score of the images.
        offenders: for each of the objects invented most often, its images.
    """
    drawn: dict[str, str] = {}
    pools: dict[bool, list[str]] = {True: [], False: []}
    for image in sorted(image_ids, key=lambda image: hashlib.md5(image.encode()).digest()):
        pools[has_photo(image)].append(image)
    for pool in pools.values():
        drawn |= _in_turns(_rankings(pool, merits, offenders), min(size - len(drawn), len(pool)))
    return drawn


def _rankings(
    pool: list[str], merits: Sequence[Mapping[str, float]], offenders: Sequence[Sequence[str]]
) -> dict[str, list[str]]:
    scores = {image: [own[image] for own in merits] for image in pool if all(image in own for own in merits)}
    by_merit = sorted(scores, key=lambda image: -sum(scores[image]))
    by_spread = sorted(scores, key=lambda image: min(scores[image]) - max(scores[image]))
    pooled = set(pool)
    inventing = zip_longest(*([image for image in own if image in pooled] for own in offenders))
    rankings = {
        "differs": by_spread if len(merits) > 1 else [],
        "best": by_merit[: len(by_merit) // 2],
        "worst": by_merit[::-1][: len(by_merit) // 2],
        "invents": list(dict.fromkeys(image for image in chain(*inventing) if image is not None)),
    }
    return {group: images for group, images in rankings.items() if images} | {"random": pool}


def _in_turns(rankings: dict[str, list[str]], size: int) -> dict[str, str]:
    taken: set[str] = set()
    groups = []
    for group, images in rankings.items():
        share = size - len(taken) if group == "random" else size // len(rankings)
        chosen = list(islice((image for image in images if image not in taken), share))
        taken.update(chosen)
        groups.append([(image, group) for image in chosen])
    return dict(filter(None, chain(*zip_longest(*groups))))
