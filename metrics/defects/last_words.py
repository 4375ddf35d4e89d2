"""Whether an English text without a full stop can end with its last words."""

import lzma
import re
from bisect import bisect_left
from functools import cache, lru_cache
from itertools import pairwise

from capscope.metrics import wordnet
from capscope.metrics.claims.word_classes import (
    COLOURS,
    FUNCTION_WORDS,
    is_verb_form,
    likeliest,
    uses,
    word_set,
)

_NEVER_LAST = word_set(
    """a an the and or but nor its their my your our every whose which who whom because although whereas
    than very such amid amidst among amongst atop despite during onto toward towards upon into via if
    wearing holding containing featuring including depicting carrying using consisting comprising
    surrounded showcasing resembling suggesting indicating creating overlooking wears holds contains
    depicts includes carries appears seems possibly partially mostly several various numerous
    multiple his assortment variety plenty"""
)
# These may be stranded: "a bench to sit on", "the hat that he has on".
_PREPOSITIONS = word_set("of with at to from for in on by near under beside against between as through")
_PHRASAL = re.compile(
    r"(?:(?:turn|switch|look|watch|go|cheer|hold|hang|put|tr[yi]|mov|carr[yi])(?:s|es|ed|ing)?|is|are|so|head"
    r"|not|all|still|lights?|lamps?|t?v|television|headlights|\w*hats?|caps?|helmets?|\w*shirts?|\w*suits?"
    r"|\w*coats?|jackets?|ties?|\w*glasses|goggles|shoes?|boots|socks|gloves?|gear|\w*clothes|clothing|pants"
    r"|shorts|jeans|dress|sweater|hoodie|scarf|vest|mask|collar|harness|saddle|backpacks?|headphones|headset"
    r"|uniforms?|costumes?|outfits?|aprons?|makeup|lipstick|skis|skates|lid|mitt|nothing) on"
    r"|(?:(?:look|peek|peer|com|zoom|plugg?|tuck|mov|roll|shin|clos|check|fenc|mix|lean|dig+|pull|built"
    r"|cag|stream|pour|join|box|wall)(?:e|s|es|ed|ing)?) in"
    r"|(?:(?:pass|go|walk|driv|rid|fl[yi]|stand|roll|run+|sail|mov|speed|float|zoom|rush|cruis|travel+|swim+"
    r"|stroll|rac)(?:e|s|es|ed|ing)?|near|close|passers?) by"
    r"|(?:(?:pass|go|com|shin|peek|show|pok|break)(?:e|s|es|ed|ing)?|see|way) through"
    r"|(?:in|the space) between|(?:is|are|very) near|(?:down|tucked) under|(?:cared|paid|accounted) for"
    r"|(?:attended|tended|spoken|talked|listened) to|being \w+ \w+|been \w+ \w+"
)
_STRANDING = re.compile(
    r"\b(?:to (?!an? |the )\w+(?: \w+)?|(?:that|which|who|what|where)(?: \w+){0,3}|(?:he|she|it|they|i|we"
    r"|you)(?: is| are| s)? \w+) \w+$|\b(?:has|have|having|had|puts?|putting)(?: \w+){1,4} on$|\b(?:with"
    r"|without)(?: (?!an? |the )\w+){1,2} [oi]n$"
)
_AUXILIARIES = word_set("is are was were has have had be been being would could should may might")
_ELLIPTICAL = re.compile(r"\b(?:where|what|how|as|than|who|whatever|here|there it|to|human)\b")
_LETTER_NAMES = word_set("letter letters vitamin type grade plan gate section row model class lowercase size")
_ARTICLES = word_set("a an the its their his some another several two three four")
_OPENS_A_NOUN = word_set("with wearing holding of on at near under into from beside behind carrying by")
_DEGREES = word_set("very light dark bright pale and")
_COUNTS = word_set("two three four five six some many other each this these those")
# WordNet takes these for adjectives, and captions use them as nouns.
_NOUNS_TOO = word_set(
    """orange remote wild dark open other plain net one cream mobile convertible terminal overhead stable
    material uniform adult male female young elderly homeless blonde blond brunette left right back front
    top middle center centre inside outside light square oval rear whole same individual native military
    public semi sub giant kitty teen antique collectible portable classic comic chief pedestrian past
    present future unknown deep rough cold wet shallow blue green gold silver navy olive tan two three four
    five six seven eight nine ten first second third last few rest side upright compact local official
    regular special original final single double vegetarian vegan amateur professional panoramic still
    flat daily minute mini safe fair level standard major principal patient alert ready round prime east
    west north south outdoors indoors abstract gray grey pro moped dead living poor rich blind nude human
    nearby newborn"""
)
_SMALL_WORDS = word_set(
    """me my we us you him them hers ours yours theirs itself himself herself themselves oneself myself what
    how why something anything everything nothing someone anyone everyone somebody others else than per etc tv
    pc ox ax cd uk dj rv ac ad go hi ok oz lb kg km cm mm ft mph am pm st rd dr jr bw hd ui id ii iv vr ai cg
    la ny dc pj bus app apps cam veg emo inc ltd ave blvd vs til unk wii info demo vid tat tats bio eco tech
    combo deco promo sim mic bot bots con vape mani pedi chibi manga meme boba poke acai pho bao cafe latte
    dorm ramen deli croc crocs dino retro pom doodle lego legos merch ute vet quad macro whilst thru"""
)
# WordNet knows these, but in a caption they are the start of "with", "white", "looking" and so on.
_RARER_THAN_CUTS = word_set(
    "wit whit loo dis sec rid mid sur ska tra fro ben bas hol pla thro tho ove tre sid"
)
_JOINED_TO_A_NOUN = word_set("covered colored coloured shaped themed sized haired lined tennis")
_TAIL_WORDS = 8


def cannot_end(words: list[str]) -> bool:
    """`words` are those of the last clause, in lower case."""
    last = words[-1]
    if not (rule := _rule_for(last)):
        return False
    tail = words[-_TAIL_WORDS:]
    before = tail[-2] if len(tail) > 1 else ""
    if rule in ("never", "preposition") and last not in _ARTICLES and _ends_a_relative_clause(words):
        return False
    if rule == "never":
        is_cut = before not in _LETTER_NAMES and f"{before} {last}" not in ("hand holding", "of his")
        is_cut = is_cut and not (last.endswith("ing") and _STRANDING.search(" ".join(tail)))
    elif rule == "preposition":
        is_cut = not _PHRASAL.fullmatch(f"{before} {last}") and not _is_stranded(tail)
    elif rule == "auxiliary":
        is_cut = not _ELLIPTICAL.search(" ".join(tail[-5:-1]))
    elif rule == "fragment":
        is_cut = len(last) > 1 or not _LETTER_NAMES.intersection(tail)
    else:
        is_cut = _awaits_noun(tail)
    return is_cut and (last in ("the", "and") or _is_english(tail[:-1]))


@lru_cache(maxsize=1 << 16)
def _rule_for(word: str) -> str:
    for rule, words in (("never", _NEVER_LAST), ("preposition", _PREPOSITIONS), ("auxiliary", _AUXILIARIES)):
        if word in words:
            return rule
    if word in _COUNTS or word in _JOINED_TO_A_NOUN or word in ("next", "while", "that", "filled", "topped"):
        return "modifier"
    if not (word.isascii() and word.isalpha()) or word in FUNCTION_WORDS or word in _SMALL_WORDS:
        return ""
    if _is_fragment(word):
        return "fragment"
    return "modifier" if _is_adjective(word) else ""


def _ends_a_relative_clause(words: list[str]) -> bool:
    """As in "the shirt the man is wearing" and "grass horses are grazing on"."""
    place = next((at for at in (-2, -3) if len(words) > 1 - at and words[at] in ("is", "are")), None)
    if place is None or words[-1] in ("and", "or", "but", "very"):
        return False
    subject = words[:place][-5:]
    if len(words) <= 7 and FUNCTION_WORDS.isdisjoint(words[:place]) and words[0] not in _COUNTS:
        return likeliest(subject[-2]) == "n"
    return any(
        second in ("the", "a", "that") and first not in FUNCTION_WORDS and not is_verb_form(first)
        for first, second in pairwise(subject)
    )


def _is_stranded(tail: list[str]) -> bool:
    # "Next to a" and "that is next to" strand nothing.
    is_bound = tail[-2:] in (["next", "to"], ["front", "of"], ["top", "of"], ["full", "of"])
    text = " ".join(tail).replace("next to ", "near ")
    return not is_bound and bool(_STRANDING.search(text))


def _awaits_noun(tail: list[str]) -> bool:
    *earlier, last = tail
    before = earlier[-1] if earlier else ""
    if last in ("next", "while", "that", "filled", "topped"):
        return bool(earlier) and before not in word_set("a the is like at of about do doing than cream half")
    if last in _JOINED_TO_A_NOUN:
        return not {"a", "an"}.isdisjoint(earlier[-1:] if last == "tennis" else earlier[-2:])
    if last in _COUNTS:
        is_counted = last[0] in "tfs" and before in ("of", "at", "by") and last != "some"
        return not is_counted and (
            before in _OPENS_A_NOUN or before == "are" or (before == "and" and last != "other")
        )
    modifiers = 0
    while (
        earlier and (earlier[-1] in _DEGREES or _is_adjective(earlier[-1])) and earlier[-1] not in _ARTICLES
    ):
        modifiers += earlier.pop() == "and"
    opener = earlier[-1] if earlier else ""
    if last in _NOUNS_TOO:
        # "A blue" and "a black and gray" await a noun. "The green" and "an orange" need none.
        is_colour = last in COLOURS and last not in ("orange", "cream", "tan")
        return (is_colour and opener in ("a", "an")) or (last in ("young", "few") and opener == "a")
    if modifiers and not (last in COLOURS and tail[-3] in COLOURS):
        return False
    return opener in _ARTICLES or (opener in _OPENS_A_NOUN and last not in COLOURS and opener != "on")


def _is_adjective(word: str) -> bool:
    if word in COLOURS or word in ("little", "tall", "big", "snowy", "sandy", "grassy", "wooden"):
        return True
    found = uses(word)
    if word in FUNCTION_WORDS or not found or (word.endswith("er") and "n" in found):
        return False
    if word.endswith("ed") and "n" not in found:
        return True
    return likeliest(word) == "a" and found["a"] > 2 * found.get("n", 0)


def _is_fragment(word: str) -> bool:
    """No word, but the start of one. Of two letters, WordNet knows nearly every pair as an abbreviation."""
    if len(word) <= 2 or word in _RARER_THAN_CUTS:
        return True
    if uses(word):
        return False
    terms = _terms()
    place = bisect_left(terms, word)
    if place < len(terms) and terms[place].startswith(word):
        return True
    return any("v" in uses(word + ending) for ending in ("g", "ng", "ing", "d")) or bool(uses(word + "s"))


def _is_english(words: list[str]) -> bool:
    """Other languages end their sentences with "an", "a" and "on", and have words that WordNet lacks."""
    known = sum(word in FUNCTION_WORDS or word in _SMALL_WORDS or _is_in_use(word) for word in words)
    return bool(words) and 3 * known >= 2 * len(words)


def _is_in_use(word: str) -> bool:
    return word.isdigit() or word == "s" or (len(word) > 2 and bool(uses(word)))


@cache
def _terms() -> list[str]:
    return sorted(re.findall(r"(?m)^[a-z]{4,}(?=\t)", lzma.decompress(wordnet.TABLE.read_bytes()).decode()))
