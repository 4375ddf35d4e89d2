"""Asking a judge about labelled texts, just as a run would, and fitting its threshold."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from capscope.analyses.builtin.judge_options import UsesJudge
from capscope.base.errors import InputError
from capscope.formats.images import photo_hash, read_listed
from capscope.formats.records import Caption
from capscope.formats.sentences import sentence_spans
from capscope.formats.truth_labels import Labelled
from capscope.metrics.spice.parser import SHIPPED, load_parser
from capscope.models.judging.asking import judged
from capscope.models.judging.calibration import BOXES, PHOTOS, Calibration, Fit
from capscope.models.judging.captions import Brief, Pictured, SentenceVerdict
from capscope.models.judging.fitting import Judged, fit, threshold_of
from capscope.tasks.journals import journal_without_run

OnProgress = Callable[[str, int, int], object]


class Heard(NamedTuple):
    """A text that has a label, or a sentence of one that has spans."""

    labelled: Labelled
    is_true: bool
    sentences: list[SentenceVerdict]

    def p_true(self, threshold: float | None) -> float | None:
        """That of its least likely sentence, since any of them marks the text."""
        chances = (one.p_true(threshold) for one in self.sentences)
        return min((one for one in chances if one is not None), default=None)


def calibrate(
    options: UsesJudge,
    labelled: Sequence[Labelled],
    false_alarms: float,
    device: str | None,
    show: OnProgress,
) -> Calibration:
    vars(options)["planned_device"] = device
    options.prepare()
    heard = defaultdict(list)
    for one in verdicts_on(options, labelled, device, show):
        heard[BOXES if one.labelled.box else PHOTOS].append(one)
    fits = {kind: fitted(heard[kind], false_alarms) for kind in (PHOTOS, BOXES) if kind in heard}
    return Calibration(options.judge_name, options.asked_model().given_options(), fits)


def fitted(heard: Sequence[Heard], false_alarms: float) -> Fit:
    # A denial's probability follows the threshold, so the first one is only its pivot.
    plain = _judged(heard, None)
    chances, is_true = np.array([one.p_true for one in plain]), np.array([one.is_true for one in plain], bool)
    found = _judged(heard, threshold_of(chances, is_true, false_alarms))
    threshold, figures = fit(found, false_alarms)
    opinions = sum(all(sentence.is_opinion for sentence in one.sentences) for one in heard)
    counts = {
        "judged": len(found),
        "false": sum(not one.is_true for one in found),
        "photos": len({one.photo for one in found}),
        "opinion": opinions,
        "no_answer": len(heard) - len(found) - opinions,
    }
    return Fit(threshold, counts, figures)


def _judged(heard: Sequence[Heard], threshold: float | None) -> list[Judged]:
    chances = ((one, one.p_true(threshold)) for one in heard)
    return [Judged(str(one.labelled.photo), one.is_true, p) for one, p in chances if p is not None]


def verdicts_on(
    options: UsesJudge, labelled: Sequence[Labelled], device: str | None, show: OnProgress = lambda *_: None
) -> Iterator[Heard]:
    named = cache(partial(photo_hash, exif="apply"))

    def opened(one: Labelled) -> Image:
        return read_listed(one.photo, named(one.photo)).image

    images = [
        Pictured(named(one.photo), partial(opened, one), [Caption(one.text, one.box)]) for one in labelled
    ]
    brief, model = Brief(images, load_parser(options.parser or SHIPPED)), options.asked_model()
    for place, case in enumerate(judged(model, brief.cases, journal_without_run(model), lambda: device)):
        show("judge the texts", place + 1, len(labelled))
        one, sentences = labelled[place], brief.verdicts(place)[0].sentences
        if not case.is_readable:
            raise InputError(f"the photo {one.photo} cannot be read: replace it, or take out its labels")
        if one.is_true is not None:
            yield Heard(one, one.is_true, sentences)
            continue
        for (start, end), sentence in zip(sentence_spans(one.text), sentences, strict=True):
            is_false = any(first < end and start < last for first, last in one.false_spans)
            yield Heard(one, not is_false, [sentence])
