import random

import pytest

from capscope.formats.records import Box, Caption
from capscope.metrics.selection.examples import Example
from capscope.metrics.selection.selector import Selector

THINGS = "dog cat horse pizza kite boat laptop giraffe toilet umbrella zebra sandwich".split()


@pytest.fixture(scope="session")
def shipped():
    return Selector.load()


@pytest.fixture(scope="session")
def world():
    """Makes images of six things in a random order, whose references name those that `is_named` picks."""

    def make(count, is_named, *, seed=0, boxes=False):
        draw, examples = random.Random(seed), []
        for _ in range(count):
            things = draw.sample(THINGS, 6)
            sides = draw.sample([10, 12, 14, 16, 200, 220], 6)
            pairs = list(zip(things, sides, strict=True))
            captions = [
                Caption(f"a {thing}", Box(0, 0, side, side) if boxes else None) for thing, side in pairs
            ]
            truth = [(thing,) for thing, side in pairs if is_named(thing, side)]
            examples.append(Example(captions, [[(thing,)] for thing in things], [*truth, ("photo",)]))
        return examples

    return make
