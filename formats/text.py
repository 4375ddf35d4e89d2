"""How captions are compared: DenseCap's own preparation of Visual Genome's phrases."""

import string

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
_CLEANUP = str.maketrans(_SUBSTITUTIONS | dict.fromkeys(string.punctuation, ""))


def words(caption: str) -> list[str]:
    """Lower-case, delete ASCII punctuation (`t-shirt` gives `tshirt`) and split on white space."""
    return caption.lower().translate(_CLEANUP).split()


def normalise(caption: str) -> str:
    """The caption's words, joined by single spaces."""
    return " ".join(words(caption))
