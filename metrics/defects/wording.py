"""What the rules share: a text's words, its quotations, and whether it is a list of tags."""

import re
import string

from capscope.metrics.claims.word_classes import word_set

WORD = re.compile(r"[^\W_]+")
_SPACED = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_QUOTATION = re.compile(
    r"\"[^\"\n]{1,300}\"|“[^“”\n]{1,300}”|«[^«»\n]{1,300}»|「[^「」\n]{1,300}」"
    r"|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,200}['’](?!\w)"
)
_QUOTE = re.compile("[\"“«「'‘]")
_LONGEST_EVIDENCE = 60


_GRAMMAR = word_set("a an the is are and with of its their his her there this that")


def plain_words(text: str) -> list[str]:
    """In lower case, split at every mark: "can't" gives "can" and "t"."""
    if text.isascii():
        return text.encode().lower().translate(_SPACED).decode().split()
    return WORD.findall(text.lower())


def without_quotations(text: str) -> str:
    """Of the same length. What a caption quotes is in the photo, unless it is all of it, or JSON."""

    def hidden(quoted: re.Match[str]) -> str:
        is_all = len(quoted[0]) >= length - 1 or text.startswith(('{"', "{'"))
        return quoted[0] if is_all else f'"{"~" * (len(quoted[0]) - 2)}"'

    if not _QUOTE.search(text):
        return text
    length = len(text.strip())
    return _QUOTATION.sub(hidden, text)


def is_tag_list(text: str) -> bool:
    tags = [tag for piece in re.split("[,，、;|]", text) if (tag := plain_words(piece))]
    words = [word for tag in tags for word in tag]
    is_terse = len(words) <= 3 * len(tags) and 6 * sum(word in _GRAMMAR for word in words) <= len(words)
    return len(tags) >= 3 and is_terse


def quoted(evidence: str) -> str:
    line = " ".join(evidence[: 4 * _LONGEST_EVIDENCE].split())
    line = "".join(filter(str.isprintable, line))
    return f"'{line[: _LONGEST_EVIDENCE - 1]}…'" if len(line) > _LONGEST_EVIDENCE else f"'{line}'"
