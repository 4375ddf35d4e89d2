"""Sentences, tokens and lemmas as the parser sees them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from capscope.metrics import wordnet

MAX_TOKENS = 48

_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
_SPELLINGS = {str(value): word for value, word in enumerate(_NUMBERS.split())} | {"&": "and"}
_SENTENCE_END = re.compile(r"[!?;|。]|(?<!\d)\.|\.(?!\d)")
_TOKEN = re.compile(r"'s\b|\d+(?:[.:,]\d+)+|[^\W_]+(?:-[^\W_]+|'t\b)*|[,&]")
_PLURAL_ONLY = frozenset(
    {"clothes", "goggles", "jeans", "pants", "scissors", "shorts", "sunglasses", "gas", "his", "its", "this"}
)
# WordNet's counts prefer another word that these are also forms of.
_VERBS = {"lay": "lay", "skied": "ski", "skis": "ski", "taxiing": "taxi", "bared": "bare"}
_NOUNS = {"leaves": "leaf", "bases": "base", "shelves": "shelf", "buses": "bus", "cola": "cola"}


def sentences(caption: str) -> Iterator[list[str]]:
    """The tokens of each sentence. One longer than `MAX_TOKENS` is cut, between clauses if it has any."""
    text = unicodedata.normalize("NFKC", caption).lower().replace("’", "'")
    for sentence in _SENTENCE_END.split(text):
        tokens = tokenise(sentence)
        start = 0
        while len(tokens) - start > MAX_TOKENS:
            ends = range(start + MAX_TOKENS, start + MAX_TOKENS // 2, -1)
            end = next((end for end in ends if tokens[end] in (",", "and", "while")), ends[0])
            yield tokens[start:end]
            start = end
        if tokens:
            yield tokens[start:]


def tokenise(text: str) -> list[str]:
    """The words, commas and possessive endings of lower-case text, with small numbers spelled out."""
    return [_SPELLINGS.get(token, token) for token in _TOKEN.findall(text)]


@lru_cache(maxsize=1 << 16)
def noun_lemma(word: str) -> str:
    """The singular."""
    if word in _PLURAL_ONLY or word in _NOUNS:
        return _NOUNS.get(word, word)
    if lemmas := wordnet.lemmas(word, "n"):
        return lemmas[0]
    return word[:-1] if re.fullmatch(r".{2,}[^isu']s", word) else word


@lru_cache(maxsize=1 << 16)
def verb_lemma(word: str) -> str:
    """The infinitive."""
    return _VERBS.get(word) or next(iter(wordnet.lemmas(word, "v")), word)


def spell(template: str, tokens: Sequence[str], place: int) -> str:
    """The term that a template such as `{verb} {next}` makes of the token at this place."""
    word = tokens[place]
    if template == "{noun}":
        return noun_lemma(word)
    if "{" not in template:
        return template
    before, after = tokens[place - 1] if place else "", "".join(tokens[place + 1 : place + 2])
    term = template.format(word=word, noun=noun_lemma(word), verb=verb_lemma(word), last=before, next=after)
    return term.strip()


def features(word: str) -> tuple[str, ...]:
    """What the network knows of a word: itself, its ending, and what WordNet says it may be."""
    uses = {}
    for part in wordnet.PARTS_OF_SPEECH:
        if lemmas := wordnet.lemmas(word, part):
            uses[part if lemmas[0] == word else part.upper()] = wordnet.frequency(lemmas[0], part)
    # Noun synsets are stored by topic (animals, artefacts, people), so an offset's range is a coarse class.
    nouns = [int(synset[1:]) for synset in wordnet.synsets(noun_lemma(word)) if synset[0] == "n"]
    return (
        f"word:{word}",
        f"ending:{word[-3:]}",
        f"parts:{''.join(sorted(uses, key=lambda part: -uses[part]))}",
        f"topic:{nouns[0] // 250_000 if nouns else '-' in word}",
    )
