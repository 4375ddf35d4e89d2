"""Penn Treebank tokens as pycocoevalcap gets them from CoreNLP 3.4.1: lower case, less punctuation."""

import re
from functools import lru_cache

from capscope.metrics.standard.token_rules import rules

# pycocoevalcap also lists -LRB- and its kin, but in upper case, so brackets stay.
_DROPPED = frozenset(["", "''", "'", "``", "`", ".", "?", "!", ",", ":", "-", "--", "...", ";"])
_LOOKS_PAST_A_SPACE = re.compile(r"\.\s+\S|[\d)]\s\d|<")
_PLAIN_WORD = re.compile(r"\s*(?:(?!(?i:cannot|gonna|gotta|wanna|lemme|gimme)\s)([A-Za-z]+)\s+)?")
# pycocoevalcap tokenises all captions as one text, so whether `plan B.` keeps its full stop depends on
# the caption after it. Here each is taken to be followed by a new sentence, as most references are.
_NEXT_SENTENCE = "\nA "


def tokenise(caption: str) -> str:
    """The tokens, joined by spaces. A space within a token, as in `1 1/2`, is a no-break space."""
    if _LOOKS_PAST_A_SPACE.search(caption):
        return _scan(" ".join(caption.splitlines()))
    return " ".join(filter(None, map(_scan_piece, caption.split())))


def _scan(line: str) -> str:
    text, place = line + _NEXT_SENTENCE, 0
    tokens = []
    while place < len(line):
        plain = _PLAIN_WORD.match(text, place, len(line) + 1)
        if plain and plain[0]:
            token, place = plain[1] or "", plain.end()
        else:
            token, place = _longest_token(text, place)
        tokens.append(token.lower())
    return " ".join([token for token in tokens if token not in _DROPPED])


_scan_piece = lru_cache(maxsize=1 << 17)(_scan)


def _longest_token(text: str, place: int) -> tuple[str, int]:
    """The rule that sees furthest wins, and of those the first. A character that none knows is left out."""
    token, end, reach = "", place + 1, place
    for pattern, spell in rules(text.isascii()):
        if (found := pattern.match(text, place)) and found.end() > reach:
            token, end, reach = spell(found[1]), found.end(1), found.end()
    return token, end
