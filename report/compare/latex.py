"""A comparison as a `tabular` that needs booktabs and no other package."""

import re
import unicodedata
from typing import TYPE_CHECKING

from capscope.base.wording import on_one_line
from capscope.report.compare import grid
from capscope.report.compare.scores import Row

if TYPE_CHECKING:
    from capscope.report.compare.comparison import Comparison

_ARROWS = {"higher": r" $\uparrow$", "lower": r" $\downarrow$", None: ""}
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


def as_latex(comparison: "Comparison") -> str:
    names = ["run", *grid.label_names(comparison)]
    headings = [escaped(grid.heading(column)) + _ARROWS[column["better"]] for column in comparison.columns]
    legend = grid.legend(comparison, {"best": "Bold", "tied": "underlined", "differs": "†"}, for_paper=True)
    lines = [
        r"% Needs \usepackage{booktabs}. For the caption:",
        *(f"% {escaped(sentence)}" for sentence in [*legend, *grid.verdict_lines(comparison)]),
        rf"\begin{{tabular}}{{{'l' * len(names)}{'r' * len(headings)}}}",
        r"\toprule",
        _row([*map(escaped, names), *headings]),
    ]
    for block in grid.blocks(comparison):
        lines.append(r"\midrule")
        if block.title:
            lines.append(
                _row([rf"\multicolumn{{{len(names + headings)}}}{{l}}{{\emph{{{escaped(block.title)}}}}}"])
            )
        for line in block.lines:
            cells = (_cell(comparison, *pair) for pair in zip(comparison.columns, line.cells, strict=True))
            lines.append(_row([*map(escaped, [line.run, *line.labels]), *cells]))
        for name, texts in block.footers.items():
            small = [rf"{{\scriptsize {escaped(text)}}}" for text in (name, *texts)]
            lines.append(_row([small[0], *[""] * len(names[1:]), *small[1:]]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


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
