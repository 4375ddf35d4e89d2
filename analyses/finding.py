"""A figure of a run, with all that the terminal, `compare` and the report need to know of it."""

import re
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

from capscope.base.errors import InputError

# A run holds several captions an image, one long text, or one sentence.
Kind = Literal["dense", "paragraph", "single"]
KINDS: tuple[Kind, ...] = get_args(Kind)
DENSE: tuple[Kind, ...] = ("dense",)
QUESTIONS = ("good", "true", "copied", "varied")


def check_name(name: object, kind: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,49}", name):
        raise InputError(f"{kind} is named {name!r}: use up to 50 small letters, digits and underscores")


@dataclass(frozen=True)
class Finding:
    """A figure of a run.

    Attributes:
        label: its name for display, which must make sense with no other row beside it.
        formula: SQL over `source`, which has an interval if it is made of `avg`, `sum` and `count` and is
            no plain total; or a whole `select` of one value. By default the mean of the column of its name.
        unit: score, count or %.
        better: higher or lower, if either is.
        source: the view that the formula reads. By default the one that shows the analysis's columns.
        published: its value in the thesis, and that value as the thesis words it.
        needs: the entries of `runs.skipped` that can explain why it has no value.
        warning: what a run warns of if the value is not 0. `{:,.0f}` stands for the value.
        of_captions: which of an image's captions it is of: all, best, or words such as "ten best". By
            default those that its analysis reads.
        images: a `select` of how many images it rests on. By default those that give its aggregates a
            value, or, where the SQL does not tell, those that have the inputs that it needs.
        interval: a `select` of the ends of its 95 % interval, where resampling the formula cannot give them.
        caveat: another finding, and what to say beside this one if that is not 0. `{}` is that one's value.
        kinds: the kinds of run for which it means something.
        headline: the kinds of run whose table of scores has it, or True for all its `kinds`.
        question: which it answers: how good, true, copied or varied the captions are.
        sentence: its answer. `{}` stands for the value, `{%}` for a fraction as a percentage, and
            `{thesis}` for the thesis's value. A headline's is said of the kinds of run that it heads.
        priority: of a question's findings, that with the lowest leads, and decides which run is best.
        counterweight: the finding that falls when a run gains on this one by saying less, or more.
            A run that is clearly worse on it is not called best.
        plain_label: for those who have not read the thesis.
        short_label: the words beside its value where that is set large.
        gist: a short sentence under that, which says what it is and on what scale. By default its meaning.
        measure: the column of `source` that holds each image's own value.
        ranks_paragraphs: False if it was checked on single sentences only.
        paper_scale: what papers multiply it by. By default 100 for capscope's own scores of quality.
    """

    name: str
    label: str
    meaning: str
    formula: str = ""
    unit: str = "score"
    _: KW_ONLY
    better: Literal["higher", "lower"] | None = None
    topic: str = ""
    source: str = ""
    published: tuple[float, str] | None = None
    needs: tuple[str, ...] = ()
    warning: str = ""
    of_captions: str = ""
    images: str = ""
    interval: str = ""
    caveat: tuple[str, str] | None = None
    kinds: tuple[Kind, ...] = KINDS
    headline: bool | tuple[Kind, ...] = False
    question: str = ""
    sentence: str = ""
    priority: int = 100
    counterweight: str = ""
    plain_label: str = ""
    short_label: str = ""
    gist: str = ""
    measure: str = ""
    ranks_paragraphs: bool = True
    paper_scale: int | None = None

    def __post_init__(self) -> None:
        check_name(self.name, "a finding")
        rules = {
            "unit is score, count or %, and better is higher or lower": self.unit in ("score", "count", "%")
            and self.better in ("higher", "lower", None),
            f"kinds and headline are lists of {', '.join(KINDS)}": {*self.kinds, *self.heads} <= {*KINDS},
            f"its question is one of {', '.join(QUESTIONS)}, and a sentence needs one": self.question
            in QUESTIONS
            or not (self.question or self.sentence),
            "a caveat is a finding's name and a text": not self.caveat or len(self.caveat) == 2,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise InputError(f"finding {self.name}: {broken[0]}")

    @property
    def is_said_in_percent(self) -> bool:
        """Whether it is a fraction that its sentence gives times 100."""
        return "{%}" in self.sentence

    @property
    def heads(self) -> tuple[Kind, ...]:
        """The kinds of run of which it is a headline."""
        return self.kinds if self.headline is True else self.headline or ()
