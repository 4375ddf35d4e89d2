"""Signs that a run's texts are not what the user thinks: each is a warning with a count and an example."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from capscope.base.wording import has_word
from capscope.formats.answers.reasoning import opens_as_reasoning
from capscope.formats.readers.reading import shown
from capscope.formats.text import words

_REFUSAL = re.compile(
    r"\W*(?:(?:i(?:'m| am) (?:\w+ )?(?:sorry|afraid)|sorry[,.!]|i apologi[sz]e|my apologies"
    r"|unfortunately, i|as an ai\b"
    r"|as a (?:text-\w+ |large )?(?:ai |language )model)"
    r"|i(?:'m| am)? (?:can ?not|can't|won't|will not|unable to|not able to|(?:do not"
    r"|don't) have the ability to) "
    r"(?:help|assist|describe|provide|comply|fulfil|process|view|access|analy[sz]e|generate|create"
    r"|do that|answer"
    r"|see (?:the|any|an|this) (?:image|picture|photo)|see images))"
)
_API_ERROR = re.compile(
    r"\W*(?:failed to (?:obtain|get|generate|process|load)|(?:api |http |server "
    r"|connection )?error(?: code)?\s*[:\]\d]"
    r"|error\W*$|[\w.]+(?:error|exception):|traceback \(|rate limit (?:reached|exceeded)"
    r"|\w*request[ _](?:timed out|failed)"
    r"|internal server error|too many requests|service unavailable|bad gateway|cuda out of memory"
    r"|error\W+(?:message|code))"
)
# What cleaning has left of tags, tokens, JSON, templates and coordinates. <unk> stands for a word.
_MARKUP = re.compile(
    r"<(?!(?i:unk)>)[/|]?\w[^<>\s]{0,40}(?:>| \w+=)|"
    r"\[(?!UNK\])/?[A-Z][A-Z_\d]{1,20}\]"
    r"|[{\[] ?[\"'][^\"'\n]{1,200}[\"'] ?[:,\]]"
    r"|\[/EN#|\{\{|\\[a-z]+\{|[⟦⟨《【]\w*[A-Za-z]\w*[⟧⟩》】]|[(\[{] ?(?:\d[\d.]* ?[, ] ?){3}\d[\d.]* ?[)\]}]"
)
_ENGLISH = frozenset(words("a an the of in on with and is are to at by for its his her there this that"))
# Common function words of other languages in Latin letters that are no English words.
_FOREIGN = frozenset(
    words(
        "un una unos unas el los las del con y en de que por sobre est une le les des du dans sur avec et au "
        "aux ein eine einem einen einer der das und mit auf im ist dem vor il di su che sul sulla nel della "
        "uno um uma em com na da dos een het op met van bir ve ile w z jest się yang dan dengan sebuah "
        "seorang một trên của och på ett la"
    )
)
# CIDEr's length penalty leaves about 4 % of the score at this many words more than a reference has.
_SURPLUS_WORDS = 15
UNKNOWN_MARKUP = "hold markup that capscope does not know, and it is scored as words"
# Each sign, with the share of images above which it is no chance: real models do repeat a few references.
_SIGNS = {
    "copied": (0.1, "equal one of their references: is this the model's column (--column caption=NAME)?"),
    "refusal": (0, "are refusals, and are scored as captions"),
    "error": (0, "are an API's error message, and are scored as captions"),
    "wordless": (0, "are without a word, as when a model breaks down, and are scored as captions"),
    "markup": (0, UNKNOWN_MARKUP),
    "reasoning": (0, "open as a model's reasoning does, and are scored as captions"),
    "foreign": (0, "are not English, which the tokeniser, METEOR and SPICE assume, so their scores mean "
    "little"),
    "long": (0.2, f"are over {_SURPLUS_WORDS} words longer than every reference, which takes CIDEr to "
    "about 0 "
        "whatever they say"),
}  # fmt: skip


class Suspicions:
    """Watches each image's best caption go by."""

    def __init__(self) -> None:
        self._images = 0
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._outputs: Counter[int] = Counter()
        self._commonest = 0, ""

    def add(self, image_id: str, texts: Sequence[str], references: Sequence[str]) -> None:
        self._images += 1
        if not texts or not (best := texts[0]).strip():
            return
        own = words(best)
        self._outputs[key := hash(tuple(texts))] += 1
        self._commonest = max(self._commonest, (self._outputs[key], best))
        others = list(map(words, references))
        found = {
            "copied": bool(own) and own in others,
            "wordless": not has_word(best),
            "markup": holds_markup(best) and not failure_of(best),
            "reasoning": opens_as_reasoning(best),
            "foreign": _is_foreign(best, own),
            "long": bool(others) and len(own) > max(map(len, others)) + _SURPLUS_WORDS,
        }
        for sign in filter(None, [failure_of(best), *(sign for sign, holds in found.items() if holds)]):
            self._counts[sign] += 1
            self._examples.setdefault(sign, f"{shown(best)} (image {image_id!r})")

    def warnings(self) -> list[str]:
        said = [
            f"the captions of {self._counts[sign]:,} of {self._images:,} images, such as "
            f"{self._examples[sign]}, {text}"
            for sign, (share, text) in _SIGNS.items()
            if self._counts[sign] > share * self._images
        ]
        count, caption = self._commonest
        if count > max(1, self._images / 2):
            said.append(
                f"{count:,} of {self._images:,} images have the same caption, {shown(caption)}: "
                "is it a prompt, or did the model not see the photos?"
            )
        return said


def holds_markup(text: str) -> bool:
    return bool(_MARKUP.search(text))


def failure_of(text: str) -> str | None:
    """`refusal` or `error`, for a text that opens as one does."""
    start = text[:200].lower().replace("’", "'")
    return "refusal" if _REFUSAL.match(start) else "error" if _API_ERROR.match(start) else None


def _is_foreign(text: str, own: list[str]) -> bool:
    if not text.isascii():
        letters = [letter for letter in text[:400] if letter.isalpha()]
        if 2 * sum(not unicodedata.name(one, "").startswith("LATIN") for one in letters) > len(letters):
            return True
    foreign = len(_FOREIGN.intersection(own))
    return foreign >= 2 and foreign > len(_ENGLISH.intersection(own)) + ("the" in own)
