"""Rules that read scene-graph tuples off a spaCy dependency parse. They only label training sentences."""

from collections.abc import Iterator
from typing import Any

from capscope.metrics import wordnet
from capscope.metrics.spice.graph import SceneTuple
from capscope.metrics.spice.words import noun_lemma, verb_lemma

Token = Any  # spaCy's, which the package does not depend on

_MODIFIERS = ("amod", "compound", "nmod", "nummod")
_PLACES = {"top", "front"}
# In "a group of cows eating", the cows eat.
_AMOUNTS = {"group", "herd", "flock", "crowd", "pair", "couple", "bunch", "lot", "number", "piece", "slice"}
_CONTAINERS = {"plate": "on", "tray": "on", "bowl": "in", "glass": "in", "cup": "in", "vase": "in"}
_DEPICTIONS = {"picture", "photo", "photograph", "image", "view", "shot", "painting", "statue", "reflection"}
_PREPOSITIONS = {"beneath": "under", "underneath": "under", "below": "under", "inside of": "inside"}
_ANIMATE_OFFSETS = (range(1_313_093, 2_665_985), range(9_483_738, 11_408_559))  # noun.animal, noun.person
_ANIMATE = {"people", "person", "someone", "group", "couple", "crowd", "herd", "family", "team"}


def read_tuples(sentence: list[Token]) -> set[SceneTuple] | None:
    """The sentence's tuples, or None if its parse looks wrong."""
    if sum(token.dep_ == "ROOT" for token in sentence) != 1 or any(map(_is_suspect, sentence)):
        return None
    tuples: set[SceneTuple] = set()
    for token in sentence:
        if _is_object(token):
            tuples.update(_noun_tuples(token))
        elif token.pos_ in ("VERB", "AUX") and token.dep_ not in (*_MODIFIERS, "aux", "auxpass"):
            for subject in _subjects(token):
                tuples.update(_verb_tuples(token, _name(subject)))
        if token.dep_ in ("prep", "advmod", "amod") and _is_noun(token.head) and token.i > token.head.i:
            tuples.update(_preposition_tuples(token))
    named = {word for scene_tuple in tuples for term in scene_tuple for word in term.split()}
    return tuples if all(_name(token) in named for token in sentence if _is_animate(token)) else None


def _is_suspect(token: Token) -> bool:
    """Captions often lack a finite verb, and the tagger then mistakes a participle for a noun."""
    word = token.text
    verbal = wordnet.frequency(verb_lemma(word), "v") > 4 * wordnet.frequency(noun_lemma(word), "n")
    if token.dep_ in ("dep", "csubj", "meta", "intj") or (token.text in _AMOUNTS and token.dep_ == "nmod"):
        return True
    if _is_object(token):
        after_actor = token.i > 0 and _is_animate(token.nbor(-1)) and token.nbor(-1).dep_ in _MODIFIERS
        unlikely = bool(wordnet.lemmas(word, "a") or verbal) and not wordnet.lemmas(word, "n")
        return unlikely or (verbal and (after_actor or word.endswith("ing")) and not _children(token, "det"))
    if token.dep_ in _MODIFIERS and token.i > 0 and word.endswith("ing"):
        return _is_noun(token.nbor(-1)) and verbal and word != "parking"
    return token.pos_ == "VERB" and not wordnet.lemmas(word, "v")


def _children(token: Token, *labels: str) -> list[Token]:
    return [child for child in token.children if child.dep_ in labels]


def _conjoined(token: Token) -> list[Token]:
    labels = ("conj", "appos") if _is_noun(token) else ("conj",)
    others = [
        child for child in _children(token, *labels) if (child.pos_ == "VERB") == (token.pos_ == "VERB")
    ]
    return [token, *(found for other in others for found in _conjoined(other))]


def _name(token: Token) -> str:
    return noun_lemma(token.text)


def _is_noun(token: Token) -> bool:
    return token.pos_ in ("NOUN", "PROPN") or token.text in ("someone", "something", "somebody")


def _is_modifier(token: Token) -> bool:
    if token.dep_ in ("conj", "npadvmod"):
        return _is_modifier(token.head)
    return token.dep_ in _MODIFIERS


def _of(token: Token) -> list[Token]:
    """The nouns in "token of ..."."""
    links = [child for child in _children(token, "prep") if child.text == "of"]
    return [noun for link in links for noun in _children(link, "pobj")]


def _is_place(token: Token) -> bool:
    return token.text in _PLACES and token.head.text in ("on", "in", "at") and bool(_of(token))


def _is_object(token: Token) -> bool:
    if not _is_noun(token) or _is_modifier(token) or _is_place(token):
        return False
    return token.text not in ("other", "close", "up") and not (_name(token) == "lot" and _of(token))


def _is_animate(token: Token) -> bool:
    offsets = [int(synset[1:]) for synset in wordnet.synsets(_name(token)) if synset[0] == "n"]
    is_being = any(offset in span for offset in offsets[:1] for span in _ANIMATE_OFFSETS)
    return _name(token) in _ANIMATE or (is_being and _is_noun(token))


def _referents(token: Token) -> list[Token]:
    """The objects that a word stands for."""
    if _name(token) in _AMOUNTS and _of(token):
        return [found for noun in _of(token) for found in _all_referents(noun)]
    if _is_object(token):
        return [token]
    if token.text in ("that", "which", "who"):
        clause = next((verb for verb in token.ancestors if verb.dep_ == "relcl"), None)
        return _referents(clause.head) if clause else []
    if token.text in ("he", "his", "him", "she", "her", "they", "their", "them", "it", "its"):
        earlier = [
            noun for noun in token.doc[: token.i] if _is_object(noun) and _name(noun) not in _DEPICTIONS
        ]
        return (earlier if token.text in ("it", "its", "them") else list(filter(_is_animate, earlier)))[:1]
    return []


def _all_referents(token: Token) -> list[Token]:
    return [found for member in _conjoined(token) for found in _referents(member)]


def _noun_tuples(noun: Token) -> Iterator[SceneTuple]:
    name = _name(noun)
    yield (name,)
    for owner in _children(noun, "poss"):
        yield from ((_name(found), "have", name) for found in _referents(owner))
    waiting = _children(noun, *_MODIFIERS)
    while waiting:
        word = waiting.pop()
        agents = [child for child in _children(word, "npadvmod") if word.text == "covered"]
        if agents:
            yield (_name(agents[0]), "cover", name)
        else:
            yield (name, _name(word) if _is_noun(word) else word.text)
            waiting += _children(word, *_MODIFIERS, "conj", "npadvmod")


def _targets(link: Token) -> Iterator[tuple[str, Token]]:
    """A preposition's whole wording, with each of its objects."""
    for noun in _children(link, "pobj"):
        if _is_place(noun):
            wording = f"{link.text} {noun.text} of"
            yield from ((wording, found) for inner in _of(noun) for found in _all_referents(inner))
        else:
            yield from ((_PREPOSITIONS.get(link.text, link.text), found) for found in _all_referents(noun))
    for inner in _children(link, "prep"):
        for wording, found in _targets(inner):
            joined = wording if _children(link, "pobj") else f"{link.text} {wording}"
            yield _PREPOSITIONS.get(joined, joined), found
    for other in _children(link, "conj"):
        yield from _targets(other)


def _preposition_tuples(link: Token) -> Iterator[SceneTuple]:
    if link.text == "of" and not _is_object(link.head):
        return
    for subject in [link.head] if link.text == "of" else _referents(link.head):
        for wording, target in _targets(link):
            name, other = _name(subject), _name(target)
            if wording in ("of", "full of") and name in _CONTAINERS:
                yield (other, _CONTAINERS[name], name)
            elif wording == "of" and name not in _DEPICTIONS | _AMOUNTS and _children(target, "det", "poss"):
                yield (other, "have", name)
            elif subject != target:
                yield (name, wording, other)


def _subjects(verb: Token) -> list[Token]:
    own = _children(verb, "nsubj", "nsubjpass") or (
        _children(verb, "attr") if _children(verb, "expl") else []
    )
    if own:
        return [found for noun in own for found in _all_referents(noun)]
    head = verb.head
    if head == verb:
        return []
    if head.pos_ == "ADJ" or head.dep_ == "prep":
        head = head.head
    if not _is_noun(head):
        return _subjects(head)
    # In "a man in a red shirt riding a bike", the man rides.
    if verb.tag_ == "VBG" and not _is_animate(head):
        for above in head.ancestors:
            actors = _subjects(above) if above.pos_ == "VERB" else _referents(above)
            if any(map(_is_animate, actors)):
                return actors
    partners = [other for other in head.conjuncts if other.i < verb.i and _is_animate(other)]
    return [found for noun in (head, *partners) for found in _referents(noun)]


def _verb_tuples(verb: Token, subject: str) -> Iterator[SceneTuple]:
    lemma = verb_lemma(verb.text)
    action = [] if lemma == "be" else [lemma]
    found: list[SceneTuple] = []
    for noun in _children(verb, "dobj"):
        found += [(subject, lemma, _name(target)) for target in _all_referents(noun)]
    for link in _children(verb, "prep", "agent", "dative", "advmod", "prt", "acomp"):
        for wording, target in _targets(link):
            if link.dep_ == "agent" or (verb.text == "covered" and wording in ("in", "with")):
                found.append((_name(target), lemma, subject))
            else:
                found.append((subject, " ".join([*action, wording]), _name(target)))
    for quality in _children(verb, "acomp"):
        found += [
            (subject, word.text) for word in _conjoined(quality) if word.pos_ == "ADJ" and word.text != "next"
        ]
    yield from (one for one in found if len(one) == 2 or one[0] != one[2])
    if action and not found and not _children(verb, "xcomp", "ccomp") and lemma != "have":
        yield (subject, lemma)
