"""Has a judge answer about a stream of photos, asking only what its journal lacks."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from PIL.Image import Image

from capscope.base.errors import UnavailableError
from capscope.base.storage import hash_value
from capscope.base.wording import counted
from capscope.formats.answers.reasoning import without_thoughts
from capscope.formats.images import UnreadableImageError
from capscope.formats.jpeg import new_jpeg
from capscope.formats.records import Box
from capscope.models.answering.journal import Journal
from capscope.models.answering.records import Question, RejectedError, Reply
from capscope.models.answering.regions import crop_corners
from capscope.models.answering.silence import Silence
from capscope.models.judging.base import Judge
from capscope.models.judging.choice import in_judges_words, with_judges_flags
from capscope.models.judging.verdicts import Verdict, verdict_of

LONGEST_TEXT = 6_000  # characters


class Text(NamedTuple):
    """What is to be judged, on the whole photo or on a box of it."""

    text: str
    box: Box | None = None
    is_asked_once: bool = False


@dataclass
class Case:
    """A photo, named by its content, and the texts about it.

    Attributes:
        verdicts: once it is judged, None where the reply was neither yes nor no. It lacks the texts that
            could not be asked about.
        refusals: why the judge would not take some of those.
    """

    photo: str
    open_photo: Callable[[], Image]
    texts: Sequence[Text]
    verdicts: dict[Text, Verdict | None] = field(default_factory=dict)
    refusals: dict[Text, str] = field(default_factory=dict)
    is_readable: bool = True


def judged(
    judge: Judge, cases: Sequence[Case], journal: Journal, find_device: Callable[[], str | None]
) -> Iterator[Case]:
    """In their order, each as soon as it and those before it have their verdicts.

    The model is loaded only if the journal lacks something. A question that a server fails on keeps no other
    from being asked, and is raised at the end.
    """
    hearing = _Hearing(judge, cases, journal)
    questions = hearing.questions(as_jpeg=judge.is_served)
    if first := next(questions, None):
        with in_judges_words(UnavailableError):
            judge.load_once(find_device)
            silence = Silence(journal, judge.cure_for_reasoning(), is_raw=True)
            with closing(judge.ask(chain([first], questions), journal)) as answered:
                for question, replies in answered:
                    if judge.is_served and isinstance(replies, list):
                        silence.hear(one._replace(text=without_thoughts(one.text).strip()) for one in replies)
                    hearing.settle(question, replies)
                    yield from hearing.finished()
    if faults := hearing.faults:
        cause = with_judges_flags(str(faults[0]))
        raise ConnectionError(f"the judge gave no answer to {counted(len(faults), 'question')}: {cause}")
    yield from hearing.finished()


def open_questions(judge: Judge, cases: Sequence[Case], journal: Journal) -> set[Question]:
    """Those that `judged` would ask."""
    return {Question(one.photo, one.key) for one in _Hearing(judge, cases, journal).questions(as_jpeg=False)}


class _Hearing:
    """The cases that are not yet given back. It holds none of their pixels."""

    def __init__(self, judge: Judge, cases: Sequence[Case], journal: Journal) -> None:
        self._judge, self._journal = judge, journal
        self._waiting = deque((case, {text: self._prompts(text) for text in case.texts}) for case in cases)
        self._replies: dict[str, dict[str, Reply | None]] = {}  # None if it cannot be asked
        self._unreadable: set[str] = set()
        self._refusals: dict[Question, str] = {}
        self.faults: list[Exception] = []

    def questions(self, *, as_jpeg: bool) -> Iterator[Question]:
        """Cases of one photo are heard together, so that it is encoded once for all of them."""
        of_photo = defaultdict(list)
        for case, asked in self._waiting:
            of_photo[case.photo].append((case, asked))
        for photo, own in of_photo.items():
            known, replies = self._journal.read(photo), self._replies.setdefault(photo, {})
            by_box: dict[Box | None, dict[str, str]] = defaultdict(dict)
            for text, prompts in (pair for _, asked in own for pair in asked.items()):
                for key, prompt in prompts.items():
                    if key in known or len(text.text) > LONGEST_TEXT:
                        replies[key] = known[key][0] if key in known else None
                    else:
                        by_box[text.box][key] = prompt
            if by_box or not known:  # a photo of which nothing is said counts too, if it can be read
                yield from self._about(own[0][0], by_box, as_jpeg)

    def settle(self, question: Question, replies: list[Reply] | Exception) -> None:
        if isinstance(replies, RejectedError):
            self._refusals[Question(question.photo, question.key)] = with_judges_flags(str(replies))
        if isinstance(replies, list | RejectedError):
            self._replies[question.photo][question.key] = replies[0] if isinstance(replies, list) else None
        else:
            self.faults.append(replies)

    def finished(self) -> Iterator[Case]:
        while self._waiting:
            case, asked = self._waiting[0]
            replies = self._replies.get(case.photo)
            if replies is None or not all(key in replies for prompts in asked.values() for key in prompts):
                return
            for text, prompts in asked.items():
                if given := [reply for key in prompts if (reply := replies[key])]:
                    case.verdicts[text] = verdict_of(given, is_served=self._judge.is_served)
                elif refusal := self._refusals.get(Question(case.photo, next(iter(prompts)))):
                    case.refusals[text] = refusal
            case.is_readable = case.photo not in self._unreadable
            yield self._waiting.popleft()[0]

    def _prompts(self, text: Text) -> dict[str, str]:
        wordings = self._judge.wordings(text.text)[: 1 if text.is_asked_once else None]
        return {hash_value([prompt, text.box]): prompt for prompt in wordings}

    def _about(
        self, case: Case, by_box: dict[Box | None, dict[str, str]], as_jpeg: bool
    ) -> Iterator[Question]:
        try:
            photo = case.open_photo()
        except UnreadableImageError:
            photo = None
            self._unreadable.add(case.photo)
        for box, prompts in by_box.items():
            if not (shown := photo and self._shown(photo, box)):
                self._replies[case.photo] |= dict.fromkeys(prompts)
                continue
            jpeg = new_jpeg(shown) if as_jpeg else None
            yield from (Question(case.photo, key, shown, jpeg, prompt) for key, prompt in prompts.items())

    def _shown(self, photo: Image, box: Box | None) -> Image | None:
        corners = box and crop_corners(box, photo.size)
        return None if box and not corners else self._judge.shown(photo, corners)
