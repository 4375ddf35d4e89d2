"""Telling whether a run's images are among those that a model has seen."""

from collections.abc import Collection

_SHARE_OF_SAME_IDS = 0.1


def shared_ids(seen: Collection[str], listed: Collection[str]) -> set[str]:
    """The common ids, if there are too many for a coincidence.

    COCO's and Visual Genome's ids are both plain numbers, so any two such sets have a few in common.
    """
    shared = set(seen) & set(listed)
    return shared if len(shared) >= _SHARE_OF_SAME_IDS * min(len(listed), len(seen)) else set()
