"""How captions are compared: DenseCap's own preparation of Visual Genome's phrases, extended to Unicode."""

import re
import string
import unicodedata

# DenseCap drops longer phrases, and writes this for a word outside its vocabulary.
MAX_PHRASE_WORDS = 15
UNKNOWN = "<UNK>"

_SUBSTITUTIONS = {
    "½": "half",
    "¢": "cent",
    "°": " degree",
    "ç": "c",
    "û": "u",
    "é": "e",
    "è": "e",
    "—": "",
    "™": "",
    "…": "",
}
# Unicode files these as letters, symbols or marks, but they are typed for punctuation or are invisible.
_LOOKALIKES = "ʹʺʻʼʽˈ´ˊˋ˝¨ˆ˜−⁄∕∖∗∣∶∼\u034f" + "".join(map(chr, range(0xFE00, 0xFE10)))
_NO_TEXT = re.compile(
    r"[\ufeff\0]|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[()][0-9A-Z]"
)
_ASCII_PUNCTUATION = string.punctuation.encode()


class _Cleanup(dict[int, str]):
    """A table for `str.translate` that deletes punctuation and format characters as it meets them."""

    def __missing__(self, code: int) -> str:
        is_deleted = unicodedata.category(chr(code)).startswith(("P", "Cf"))
        return self.setdefault(code, "" if is_deleted else chr(code))


_CLEANUP = _Cleanup(str.maketrans(_SUBSTITUTIONS | dict.fromkeys(string.punctuation + _LOOKALIKES, "")))


def plain_text(text: str) -> str:
    """With accents composed, and without byte-order marks, NULs and a terminal's codes, which are no text."""
    if text.isascii() and "\0" not in text and "\x1b" not in text:
        return text
    return unicodedata.normalize("NFC", _NO_TEXT.sub("", text))


def words(caption: str) -> list[str]:
    """Lower-case, delete punctuation (`t-shirt` gives `tshirt`) and split on white space.

    Nothing reaches across a space: the novelty index normalises each piece of a caption alone.
    """
    if caption.isascii():
        return caption.lower().encode().translate(None, _ASCII_PUNCTUATION).decode().split()
    # Compatibility forms come second, since they would spell out DenseCap's ½ and ™ otherwise.
    for form in ("NFC", "NFKC"):
        caption = unicodedata.normalize(form, caption).lower().translate(_CLEANUP)
    return caption.split()


def normalise(caption: str) -> str:
    """The caption's words, joined by single spaces."""
    return " ".join(words(caption))
