"""Whether a text stops before its end."""

import re

from capscope.formats.sentences import sentence_spans
from capscope.metrics.defects.last_words import cannot_end
from capscope.metrics.defects.wording import is_tag_list, plain_words, quoted, without_quotations

_STOPS = ".!?。！？…।؟۔．"
_CLOSERS = "\"'”’»」』）)]*_ "
_PAUSES = ",;，、；،"
_OPENERS = ":：([{“‘«「（-–—&"
_ELLIPSIS = re.compile(
    r"(?<!etc)(?<!so on)(?<!\.)(?:\.{3,}|\. \. \.|…+)[\])]?(?: ?\(?(?:(?:read|see|show) )?more\)?)?$"
    r"|\[truncated\]$",
    re.IGNORECASE,
)
# Some tools put a full stop after whatever the model wrote last.
_STOPPED_SHORT = re.compile(r" (?:the|and|(?:of|with|on|in|and|to|at|by) (?:an?|its|their)) ?\.$")
_BARE_MARK = re.compile(r"[.:!?]\s*\n\s*(?:\d{1,2}[.)]?|[*•]|#+)$")
_ITEM = re.compile(r"\s*(?:[-*+•|#>]|\d{1,2}[.)] )")
_LABELLED = re.compile(
    r"\W*[\w' /-]{1,30}[:：]|[#@]\w|\S+[./]\w{2,4}\S*$|(?:photo|image) (?:by|credit)|©", re.I
)
_INNER_STOP = re.compile(r"[.!?。！？]")
_BRACKET = re.compile('[("“（「]')
_CHAT_OPENING = re.compile(
    r"\W*(?:(?:The|This) (?:[\w-]+ ){0,4}?(?:image|picture|photo|photograph|scene|illustration|screenshot) "
    r"(?:\w+ly )?(?:shows|depicts|features|captures|displays|presents|portrays|showcases|contains|appears"
    r"|illustrates|is (?:of|an?)\b)|In (?:the|this) (?:\w+ ){0,3}?(?:image|picture|photo|photograph|scene),"
    r"|In this image\b)"
)
_TAIL = 120
# People who write one of several captions leave out the last stop, and are brief.
_MOST_WORDS_OF_A_PHRASE = 25


def is_closed(text: str) -> bool:
    return text.rstrip().rstrip(_CLOSERS).endswith(tuple(_STOPS))


def cut_off(text: str, words: list[str], *, is_phrase: bool = False) -> str:
    """The evidence, or nothing. `words` are the text's plain words, at least one."""
    text = text.rstrip()
    end = text[-_TAIL:]
    if "\n" in end and _BARE_MARK.search(end):
        return "ends with the mark of an empty item"
    if end[-1] == "." and end[-2:-1] != ".":
        is_cut = (words[-1] in ("the", "and", "a", "an", "its", "their") and _STOPPED_SHORT.search(end)) or (
            end.endswith(". . .")
        )
    elif (".." in end or "…" in end or end[-1] == "]") and _ELLIPSIS.search(end):
        is_cut = True
    elif not end[-1].isalnum() and is_closed(end):
        is_cut = False
    else:
        is_brief = is_phrase and len(words) <= _MOST_WORDS_OF_A_PHRASE
        is_cut = _breaks_off(text, words) or (not is_brief and _lacks_its_stop(text))
    return f"ends with {quoted(' '.join(end.split()[-3:])[-40:])}" if is_cut else ""


def _breaks_off(text: str, words: list[str]) -> bool:
    end = text[-_TAIL:]
    if end[-1] in _PAUSES:
        return not is_tag_list(text[-400:].rpartition("\n")[2].rpartition(". ")[2])
    if end[-1] in _OPENERS:
        return not end.endswith((":(", ":-(", "---"))
    if _BRACKET.search(text) and _is_left_open(text.rpartition("\n")[2]):
        return True
    if not end[-1].isalpha():
        return False
    last = end.rsplit(None, 1)[-1]
    if not last.isalpha():
        return bool(re.search(r"\b(?:an?|the) [a-z]+['’]s$", end)) and not end.endswith(("er's", "st's"))
    if not last.islower() and not (end.isupper() and len(words) > 4 and len(last) > 2):
        return False  # a name or a letter
    if not cannot_end(words):
        return False
    return words[-1] in ("a", "an", "the", "and") or not is_tag_list(text[-400:])


def _is_left_open(line: str) -> bool:
    if any(line.rfind(opener) > line.rfind(closer) for opener, closer in ("()", "（）", "「」")):
        return True
    rest = without_quotations(line)
    if rest.rfind("“") > max(rest.rfind("”"), rest.rfind('"')) and "„" not in rest:
        return True
    # A mark that follows a word closes a quotation or stands for inches.
    place = line.rfind('"')
    return line.count('"') % 2 == 1 and line[place - 1 : place] in ("", " ")


def _lacks_its_stop(text: str) -> bool:
    """A writer who closes sentences, as chat models do, would have closed the last one."""
    if not text[-1].isalnum() and text[-1] not in "'’":
        return False
    if not _INNER_STOP.search(text):
        return "\n" not in text and bool(_CHAT_OPENING.match(text))
    *earlier, (start, _) = sentence_spans(text)
    if not earlier:
        return bool(_CHAT_OPENING.match(text))
    last, before = text[start:], text[slice(*earlier[-1])]
    line = text.rpartition("\n")[2]
    if not is_closed(before) or _LABELLED.match(last) or re.search(r"(?<!\S)#\w+$", last[-_TAIL:]):
        return False
    if _ITEM.match(line) and len(line) - len(last) <= 6:
        return False
    if last[0].islower() and (is_tag_list(last) or before[0].isupper()):
        return False  # tags after a sentence, or an abbreviation
    is_quotation = last[-1] in "'’" and without_quotations(last) != last
    return not is_quotation and (len(plain_words(before)) > 2 or len(earlier) > 1 or not before.isascii())
