"""Where a text repeats itself: characters, words and phrases in a sentence, and whole sentences."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from capscope.formats.sentences import split_sentences
from capscope.metrics.claims.word_classes import FUNCTION_WORDS, word_set
from capscope.metrics.defects.wording import WORD, plain_words, quoted, without_quotations

_NUMBERS = word_set(
    """one two three four five six seven eight nine ten eleven twelve first second third fourth fifth sixth
    seventh eighth ninth tenth eleventh twelfth"""
)
_FILLERS = word_set(
    """a an the is are also still again too there additionally furthermore moreover finally overall and
    that which can be seen visible well as just really indeed clearly currently now yet"""
)
_SAID_THRICE = word_set("ho ha la na no go very really so blah bye hip knock tap choo woof far many long unk")
_SUBJECTS = word_set("a an the he she it they")
_INTERCHANGEABLE = (_FILLERS | FUNCTION_WORDS) | word_set(
    """located situated placed positioned appears seems features featuring includes including shows depicts
    image scene picture center middle various different several such"""
)
_JOINERS = word_set("and or with")
_UNBROKEN = re.compile(r"\S{10,}")
_CHARACTERS = re.compile(r"([^\W\d_]{2,24}?)\1{2,}|(\S)\2{9,}|(\S{2,24}?)\3{3,}")
_RULERS = "-=_*.~#|:─━ "
_SEPARATOR = re.compile(r"[,;，、；] ?(?:and )?| and ")
_LONGEST_UNIT = 80
_CLOCK_FACE = 12


class Repeat(NamedTuple):
    """The part of a text that can go, and what it says again."""

    start: int
    end: int
    unit: str


def loop(text: str, words: list[str]) -> str:
    """The evidence, or nothing. `words` are the text's plain words."""
    if found := next(repeated_characters(text), None):
        return f"repeats {quoted(found.unit)}"
    if len(words) - len(set(words)) < 2 and text.isascii() and not _may_count(words):
        return ""
    sentences = split_sentences(text) if re.search(r"[.!?…。！？\n].", text, re.DOTALL) else [text]
    split = [words] if len(sentences) == 1 else list(map(plain_words, sentences))
    if again := repeated_sentences(split):
        return f"repeats {quoted(sentences[again[0]])}"
    for sentence, own in zip(sentences, split, strict=True):
        if _may_loop(sentence, own) and (found := next(_repeated_words(sentence), None)):
            return f"repeats {quoted(found.unit)}"
    return ""


def repeats_within(sentence: str) -> list[Repeat]:
    """In order, and of one sort, so that none overlap. Removing them may uncover more."""
    if found := list(repeated_characters(sentence)):
        return found
    return list(_repeated_words(sentence)) if _may_loop(sentence, plain_words(sentence)) else []


def repeated_characters(text: str) -> Iterator[Repeat]:
    if len(text) > 19 and (marks := _spaced_marks(text)):
        yield marks
        return
    for unbroken in _UNBROKEN.finditer(text):
        if 2 * len(set(unbroken[0])) > len(unbroken[0]) and len(unbroken[0]) < 40:
            continue
        for run in _CHARACTERS.finditer(text, *unbroken.span()):
            unit = run[1] or run[2] or run[3]
            is_ruler = not unit.strip(_RULERS) and len(run[0]) <= 80 and "\n" in text
            is_number = unit.strip(",.").isdigit() and len(run[0]) < 20
            if len(run[0]) >= (10 if unit.isascii() else 6) and not is_ruler and not is_number:
                kept = 1 if len(set(unit)) == 1 else len(unit)
                yield Repeat(run.start() + kept, run.end(), unit[:kept])


def _spaced_marks(text: str) -> Repeat | None:
    """Such as "! ! ! !", with which a model fills what is left of its tokens."""
    end = text.rstrip()
    if end[-2:-1] != " " or end[-1].isalnum() or not end.endswith(end[-2:] * 8):
        return None
    return Repeat(len(end.rstrip(end[-2:])) + 2, len(end), end[-1])


def repeated_sentences(sentences: Sequence[list[str]]) -> list[int]:
    """The places of the sentences that only say again what others have said."""
    if len(sentences) < 2:
        return []
    again, counting = [], []
    said, counted = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
    previous: tuple[str, ...] = ()
    for place, words in enumerate(sentences):
        gist = tuple([word for word in words if word not in _FILLERS])
        # A short line may stand under each of two headings.
        if said[gist] and (
            len(words) > 3
            or words[0] in _SUBJECTS
            or gist == previous
            or said[gist] > 2
            or len("".join(gist)) > 20
        ):
            again.append(place)
        said[gist] += 1
        previous = gist
        if not _NUMBERS.isdisjoint(gist) or not "".join(gist).isalpha():
            counted[frame := tuple(map(_key, gist))] += 1
            counting += [(place, frame)] * (counted[frame] > 1)
    again += [place for place, frame in counting if counted[frame] >= 4]
    return sorted({*again, *_reworded(sentences)})


def _reworded(sentences: Sequence[list[str]]) -> list[int]:
    """Sentences pieced together from earlier ones, if there are several: one may be a fair summary."""
    if len(sentences) < 3:
        return []
    parallel, idle = [], []
    trigrams, vocabulary = set[tuple[str, ...]](), set(_INTERCHANGEABLE)
    for place, words in enumerate(sentences):
        own = list(zip(words, words[1:], words[2:], strict=False))
        share = sum(map(trigrams.__contains__, own)) / len(own) if len(own) >= 3 else 0
        if share >= 0.5 and vocabulary.issuperset(words):
            idle.append(place)
        elif share >= 0.75:
            parallel.append(place)
        trigrams.update(own)
        vocabulary.update(words)
    # A parallel sentence has a new word, so it takes more of them to make a loop.
    return idle + parallel if len(idle + parallel) >= 3 else idle if len(idle) >= 2 else []


def _key(word: str) -> str:
    """Alike for the turns of a counting loop: "1 dog, 2 dogs"."""
    return "#" if word in _NUMBERS or word[0].isdigit() else word.rstrip("0123456789").removesuffix("s")


def _may_count(words: list[str]) -> bool:
    return len(words) > 3 and (not "".join(words).isalpha() or len(_NUMBERS.intersection(words)) > 3)


def _may_loop(sentence: str, words: list[str]) -> bool:
    """A quick test that spares most sentences."""
    if _may_count(words):
        return True
    if len(words) - len(set(words)) < 2:
        return False
    pairs = len(words) - 1 - len(set(pairwise(words)))
    if pairs == 1:
        return any(a == b == c for a, b, c in zip(words, words[1:], words[2:], strict=False))
    return pairs > 1 or sentence.count(",") > 4


def _repeated_words(sentence: str) -> Iterator[Repeat]:
    found = list(WORD.finditer(sentence))
    words = [word[0].lower() for word in found]
    visible, done = without_quotations(sentence), 0
    keys = list(map(_key, words))
    for start, period, length in _runs(keys):
        run = words[start : start + length]
        if start >= done and _is_loop(run, period, is_quoted=visible[found[start].start()] == "~"):
            kept, done = _kept_of(words, start, period, length)
            unit = sentence[found[start].start() : found[start + period - 1].end()]
            yield Repeat(found[start + kept - 1].end(), found[done - 1].end(), unit)
    if not done:
        yield from _repeated_items(sentence)


def _runs(keys: list[str]) -> Iterator[tuple[int, int, int]]:
    """The start, period and length of each stretch that is one unit twice or more."""
    latest, reached = dict[tuple[str, str], int](), dict[int, int]()
    for place, pair in enumerate(pairwise(keys)):
        period = place - latest.get(pair, place)
        latest[pair] = place
        if not 0 < period <= _LONGEST_UNIT or place < reached.get(period, 0):
            continue
        start, end = place - period, place
        while start and keys[start - 1] == keys[start - 1 + period]:
            start -= 1
        while end < len(keys) and keys[end] == keys[end - period]:
            end += 1
        reached[period] = end
        if end - start >= 2 * period:
            yield start, period, end - start


def _is_loop(run: list[str], period: int, *, is_quoted: bool) -> bool:
    if all(_key(word) == "#" for word in run[:period]):
        steps = Counter(int(b) - int(a) for a, b in pairwise(run) if (a + b).isdecimal() and len(a + b) < 20)
        is_spelled = len(run) > 9 and _NUMBERS.issuperset(run) and run[-1] != "twelve"
        return is_spelled or steps[0] > 7 or max(steps.values(), default=0) > _CLOCK_FACE
    if (run[period:] != run[:-period] and "#" in map(_key, run)) or any(map(_is_numbered, run[:period])):
        return len(run) >= 4 * period and (run[period:] == run[:-period] or _counts(run, period))
    if is_quoted or (period == 1 and run[0] in _SAID_THRICE):
        return len(run) >= 5 * period
    return len(run) >= {1: 3, 2: 6, 3: 8}.get(period, 2 * period)


def _is_numbered(word: str) -> bool:
    return word[-1].isdigit() and not word[0].isdigit()


def _counts(run: list[str], period: int) -> bool:
    """Whether its numbers rise by one, unlike the sizes or prices of a list."""
    numbers = [int(digits[0][:18]) for word in run if (digits := re.search("[0-9]+", word))]
    return len(run) >= 8 * period or all(b - a == 1 for a, b in pairwise(numbers))


def _kept_of(words: list[str], start: int, period: int, length: int) -> tuple[int, int]:
    """How many words of the run stay, and where the words to remove end."""
    end, part = start + length, length % period
    is_last = end == len(words) or (end == len(words) - 1 and words[end - period].startswith(words[end]))
    if is_last:
        kept = period
        while kept > 1 and words[start + kept - 1] in FUNCTION_WORDS - {"it", "her"}:
            kept -= 1
        return kept, len(words)
    if part and part == period - 1 and words[start + part] in _JOINERS:
        return part, end
    return period, end - part


def _repeated_items(sentence: str) -> list[Repeat]:
    """Tags or clauses that come round again, in any order."""
    marks = list(_SEPARATOR.finditer(sentence))
    ends = [*(mark.start() for mark in marks), len(sentence.rstrip(".!?。 "))]
    said, found = {tuple(plain_words(sentence[: ends[0]]))}, []
    for mark, end in zip(marks, ends[1:], strict=True):
        item = tuple(plain_words(sentence[mark.end() : end]))
        if item in said and item and not item[0].isdigit():
            found.append(Repeat(mark.start(), end, sentence[mark.end() : end]))
        said.add(item)
    # "Red, white and blue" may be said of two things.
    is_loop = len(found) >= 5 or (len(found) >= 3 and sum(" " in one.unit.strip() for one in found) >= 3)
    return found if is_loop else []
