"""A comparison as a `tabular` over its notes, which needs booktabs and no other package.

The two are one box, so they go wherever a bare `tabular` would: into a float, or into `\\resizebox`.
"""

import math
import re
import textwrap
import unicodedata
from typing import TYPE_CHECKING

from capscope.base.wording import on_one_line
from capscope.report.compare import grid
from capscope.report.compare.scores import Row

if TYPE_CHECKING:
    from capscope.report.compare.comparison import Comparison

_ARROWS = {"higher": "\N{NO-BREAK SPACE}↑", "lower": "\N{NO-BREAK SPACE}↓", None: ""}
_HEADING_LENGTH = 12
_MARKS = {"best": r"\textbf{%s}", "tied": r"\underline{%s}", "differs": r"%s$^\dagger$"}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho - sigma tau "
    "upsilon phi chi psi omega"
)
_SIGNS = {sign: rf"\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": r"\`{}",
    # At the start of a row, these would be read as an option of the line break before it.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "Δ": r"$\Delta$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
}
_SIGNS |= {chr(0x3B1 + place): f"$\\{name}$" for place, name in enumerate(_GREEK.split()) if name != "-"}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_OTHER_LETTERS = "ßæÆøØłŁ–—‘’“”×"
_PAGE_POINTS, _ROW_POINTS = (460, 430), 14  # a page's width, and the height that the notes leave
_LONGEST_UNBROKEN = 32  # characters, which fit in the narrowest notes
_OPENING = r"""% Needs \usepackage{booktabs}. With graphicx too, the table shrinks to fit the line.
\noindent\begingroup
\begin{lrbox}{2}"""
# The notes are as wide as the table, but never wider than the line, nor so narrow that they run down the
# page. A hyphen would change a signature.
_BETWEEN = r"""\end{lrbox}%
\ifdefined\resizebox\ifdim\wd2>\linewidth \sbox2{\resizebox{\linewidth}{!}{\usebox2}}\fi\fi
\dimen2=200pt \ifdim\wd2>\dimen2 \dimen2=\wd2 \fi \ifdim\dimen2<\linewidth \linewidth=\dimen2 \fi
\begin{minipage}{\linewidth}
\makebox[\linewidth]{\usebox2}\par\smallskip
\scriptsize\raggedright\hyphenpenalty=10000 \exhyphenpenalty=10000"""
_CLOSING = r"\end{minipage}\endgroup"


def as_latex(comparison: "Comparison") -> str:
    legend = grid.legend(comparison, {"best": "Bold", "tied": "underlined", "differs": "†"}, for_paper=True)
    notes = [_breakable(sentence) for sentence in legend]
    for place, (subject, text) in enumerate(grid.signature_lines(comparison)):
        start = r"\par\hangindent=1em " if place else r"\par Signatures:\par\hangindent=1em "
        notes.append(f"{start}{_breakable(subject)}: {_typed(text)}")
    verdicts = [f"% For the caption: {escaped(sentence)}" for sentence in grid.verdict_lines(comparison)]
    return "\n".join([*verdicts, _OPENING, *_tabular(comparison), _BETWEEN, *notes, _CLOSING, ""])


def _tabular(comparison: "Comparison") -> list[str]:
    names, bands = ["run", *grid.label_names(comparison)], _bands(comparison)
    lines = [rf"\begin{{tabular}}{{{'l' * len(names)}{'r' * len(bands[0])}}}"]
    for band in bands:
        headings = [_heading(comparison.columns[at]) for at in band]
        lines += [r"\toprule", _row([*map(escaped, names), *headings])]
        for block in grid.blocks(comparison, for_paper=True):
            lines.append(r"\midrule")
            if block.title:
                title = rf"\emph{{{escaped(block.title)}}}"
                lines.append(_row([rf"\multicolumn{{{len(names + headings)}}}{{l}}{{{title}}}"]))
            for line in block.lines:
                cells = (_cell(comparison, comparison.columns[at], line.cells[at]) for at in band)
                lines.append(_row([*map(escaped, [line.run, *line.labels]), *cells]))
            for name, texts in block.footers.items():
                small = [rf"{{\scriptsize {escaped(text)}}}" for text in (name, *(texts[at] for at in band))]
                lines.append(_row([small[0], *[""] * len(names[1:]), *small[1:]]))
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def _bands(comparison: "Comparison") -> list[range]:
    """The usual columns go on below, in as many bands as suit a page best. Chosen ones stay side by side."""
    count, blocks = len(comparison.columns), list(grid.blocks(comparison, for_paper=True))
    rows = [["run", *grid.label_names(comparison)], *([line.run, *line.labels] for line in blocks[0].lines)]
    names = sum(max(map(_points, column)) for column in zip(*rows, strict=True))
    widths = [max(map(_points, [*_stacked(one), "100.0 ±9.9"])) for one in comparison.columns]
    height = _ROW_POINTS * (2 + sum(len(one.lines) + len(one.footers) + bool(one.title) for one in blocks))

    def shrinking(size: int) -> float:
        width = names + sum(max(widths[at::size]) for at in range(size))
        return max(1, width / _PAGE_POINTS[0], height * math.ceil(count / size) / _PAGE_POINTS[1])

    size = count if comparison.has_chosen_columns else min(range(count, 0, -1), key=shrinking)
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def _stacked(column: Row) -> list[str]:
    """A long heading goes on several lines, so that it does not set its column's width."""
    text = on_one_line(grid.heading(column)) + _ARROWS[column["better"]]
    return textwrap.wrap(text, max(_HEADING_LENGTH, len(text) // 3 + 2), break_long_words=False) or [""]


def _heading(column: Row) -> str:
    lines = [escaped(line) for line in _stacked(column)]
    return r"\shortstack[r]{" + r"\\".join(lines) + "}" if lines[1:] else lines[0]


def _points(text: str) -> float:
    """About the width of a cell in ten-point type, with its margins."""
    return 12 + sum(7.3 if character.isupper() else 4.8 for character in text)


def _breakable(text: str) -> str:
    """Escaped, with places to break a line in whatever is longer than a word."""
    words = unicodedata.normalize("NFC", on_one_line(text)).split(" ")
    pieces = (re.findall(rf"[^|]{{1,{_LONGEST_UNBROKEN}}}\|?|\|", word) for word in words)
    return " ".join(r"\allowbreak{}".join(map(escaped, own)) for own in pieces)


def _typed(signature: str) -> str:
    """In other fonts than the typewriter's, an underscore is a rule, which cannot be copied from a PDF."""
    text = _breakable(signature).replace(r"\_", r"\symbol{95}").replace(_SIGNS["|"], "|")
    return rf"\texttt{{{text}}}"


def escaped(text: str) -> str:
    characters = unicodedata.normalize("NFC", on_one_line(text))
    # booktabs' rules take an option in round brackets, and two hyphens would become a dash.
    return re.sub(r"^\(", "{(}", "".join(map(_character, characters))).replace("--", "-{}-")


def _character(character: str) -> str:
    """pdfLaTeX stops at a character that its fonts lack, so such a one is given by its number."""
    if character in _SIGNS or character.isascii() or character in _OTHER_LETTERS:
        return _SIGNS.get(character, character)
    decomposed = unicodedata.normalize("NFD", character)
    if decomposed[0].isascii() and decomposed[0].isalpha() and (accent := _ACCENTS.get(decomposed[1:])):
        return rf"\{accent}{{{decomposed[0]}}}"
    return f"{{[}}U+{ord(character):04X}]"


def _cell(comparison: "Comparison", column: Row, cell: Row | None) -> str:
    if cell is None:
        return "--"
    value, spread = grid.number(column, cell, for_paper=True)
    value = value.replace("-", "$-$")
    for mark in grid.marks(comparison, cell):
        value = _MARKS[mark] % value
    return rf"{value}{{\scriptsize\,$\pm${spread}}}" if spread else value


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
