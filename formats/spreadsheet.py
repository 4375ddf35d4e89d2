"""Keeps text from being run as a formula when a spreadsheet opens a CSV file."""

import re

# Text that already has apostrophes before the sign gets one more, so that protection can be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def protect(text: str) -> str:
    """Put an apostrophe before text that starts with = + - @, a tab or a carriage return."""
    return f"'{text}" if _FORMULA.match(text) else text


def unprotect(cell: str) -> str:
    """The inverse of `protect`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
