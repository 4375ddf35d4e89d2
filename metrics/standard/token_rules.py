"""The kinds of token that the Penn Treebank tokeniser knows, in order of precedence."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

Rule = tuple[re.Pattern[str], Callable[[str], str]]

# Words that keep their full stop. Those of the first list do so even before one more letter.
_FINAL_ABBREVIATIONS = (
    "(?i:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tues?|wed|thu|thurs|fri|ala|ariz|calif|colo|conn"
    "|ct|dak|fla|ga|ind|kans?|ky|md|mich|minn|mo|mont|neb|nev|okla|penn|tenn|va|vt|wisc?|wyo|inc|cos?|corp"
    r"|pp?t(?-i:[ye])s?|ltd|plc|rt|bancorp|bhd|assn|univ|intl|sys|tel|est|ext|sq|jr|sr|bros|ed\.d|ph\.d|blvd"
    "|rd|esq|etc|al|seq|bldg)|(?=[A-Z])(?i:az|ark|del|ill|la|mass|miss|ore|pa|tex|wash)"
)
_ABBREVIATIONS = (
    "(?i:mrs?|ms|drs?|profs?|sens?|reps?|attys?|lt|col|gen|messrs|govs?|adm|rev|maj|sgt|cpl|pvt|capt|ste?|ave"
    "|pres|lieut|hon|brig|co?mdr|pfc|spc|supts?|det|mt|ft|adj|adv|asst|assoc|ens|insp|mlle|mme|msgr|sfc|vs"
    "|alex|wm|jos|cie|cf|treas|ph|invt|elec|natl|m(?-i:[ft])g|dept)"
)
_SENTENCE_OPENER = (
    "(?=[A-Z])(?i:a|about|according|additionally|after|an|as|at|but|earlier|he|her|here|however|if|in|it"
    r"|last|many|more|mr\.|ms\.|now|once|one|other|our|she|since|so|some|such|that|the|their|then|there"
    "|these|they|this|we|what|when|while|yet|you)"
)
_INITIALS = r"[A-Za-z](?:\.[A-Za-z])+"
_APOSTROPHE = "(?:['\x92’]|&apos;)"
_INNER_QUOTE = "(?:['\x92’`\x91‘‛]|&apos;)"
_CLITIC = f"{_APOSTROPHE}(?i:[msd]|re|ve|ll)"
_NOT = f"[nN]{_INNER_QUOTE}[tT]"
_NAME = r"[A-Za-z][A-Za-z0-9_:.\-]*+"
_TAG = rf"""<(?:[!?][A-Za-z\-][^>\n]*|{_NAME}(?: +{_NAME}(?: *= *(?:'[^']*'|"[^"]*"))?)* */?|/{_NAME}) *>"""
_URL_END = r"""[^\s"<>|()]+[^\s"<>|.!?(){},-]"""
_SYMBOLS = (
    r"+%&~^|\\=/<>*¦-©¬®-º¿¡×÷\u037e\u0387\u0589\u05be\u05c0\u05c3\u05c6\u05f3\u05f4\u0600-\u0603"
    r"\u0606-\u060c\u0614\u061b\u061e\u061f\u066a\u066d\u06d4\u0700-\u070d\u07f6-\u07f8\u0964\u0965\u0e4f"
    r"\u1fbd\u2016\u2017\u2020-\u2023\u2030-\u2038\u203b\u203e-\u2042\u2044\u207a-\u207f\u208a-\u208e"
    r"\u2100-\u214f\u2190-\u2bff\u3001\u3002\u3012\u30fb\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65"
)
_MARKS = (
    r"\xad\u02c2-\u0379\u0384\u0385\u03f6\u0483-\u0487\u055a-\u055f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4"
    r"\u05c5\u05c7\u0615-\u061a\u064b-\u065e\u0670\u06d6-\u06ef\u06fd\u06fe\u070f-\u074c\u07a6-\u07b0"
    r"\u07eb-\u07f3\u0900-\u0903\u093c-\u094e\u0951-\u0955\u0962\u0963\u0981-\u0983\u09bc-\u09cd\u09d7"
    r"\u09e2\u09e3\u0a01-\u0a03\u0a3c-\u0a4f\u0a81-\u0a83\u0abc-\u0acf\u0b82\u0bbe-\u0bcd\u0c01-\u0c03"
    r"\u0c3e-\u0c56\u0d3e-\u0d48\u0e31-\u0e3a\u0e47-\u0e4e\u0eb1-\u0ebc\u0ec8-\u0ecd"
)
_EXTENSIONS = (
    "bat|bmp|c|cgi|class|cpp|dll|docx?|exe|gif|gz|h|html?|jar|java|jpe?g|mov|mp3|pdf|php|pl|png|ppt|ps|py"
    "|sql|tar|txt|wav|x|xml|zip"
)
_BRACKETS = str.maketrans(
    {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
)
_PARENTHESES = str.maketrans({"(": "-lrb-", ")": "-rrb-", " ": "\xa0"})
_QUOTES = str.maketrans(
    dict.fromkeys("\x91‘‛‹", "`")
    | dict.fromkeys("\x92’›", "'")
    | dict.fromkeys("\x93“«", "``")
    | dict.fromkeys("\x94”»", "''")
)
_SPELLINGS = {
    "¢": "cents", "£": "#", "¤": "$", "€": "$", "\x80": "$", "₠": "$",
    "¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3",
    "&amp;": "&", "&lt;": "<", "&gt;": ">",
}  # fmt: skip


@cache
def rules(for_ascii: bool) -> list[Rule]:
    """A pattern's first group is the token. What it matches after that counts only towards its length.

    Args:
        for_ascii: leave out the other letters, which take most of the time to compile.
    """
    letters = "A-Za-z" if for_ascii else _letters()
    letter, alphanumeric = f"[{letters}]", rf"[{letters}\d]"
    marked = letters if for_ascii else letters + _MARKS
    word = rf"[{marked}][{marked}\d]*(?:[.!?][{marked}][{marked}\d]*)*"
    part = f"(?:[dDoOlL]{_INNER_QUOTE}{alphanumeric})?{alphanumeric}+"
    compound = rf"{part}(?:[-_\u058a\u2010\u2011]{part})*"
    dotted_compound = rf"[A-Za-z0-9][A-Za-z0-9.,\xad]*(?:-(?:{_INITIALS}\.|[A-Za-z0-9\xad]+))+"
    company = "[A-Z]+(?:(?:&amp;|[+&])[A-Z]+)+"
    slashed = "[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
    table: list[tuple[str, Callable[[str], str]]] = [
        (r"(?i)(c\+\+|[cf]#)", str),
        ("(?i)(can(?=not)|gon(?=na)|wan(?=na)|got(?=ta)|lem(?=me)|gim(?=me))(?:not|..)", str),
        ("(?i)('t)(?:is|was)", str),
        (f"({_TAG})", _unbroken),
        (r'(&(?:MD|mdash|ndash|nbsp|quot);|[\x96\x97\u2013-\u2015\u2026"]|\.{3,5}|\.(?: \.){2,4})', _nothing),
        (r"(&(?:amp|lt|gt|#\d+);|[¢-¥€\x80₠₤฿￠￡￥￦¼-¾⅓-⅞])", _respelled),
        (f"({word}){_CLITIC}", _without_soft_hyphens),
        (f"([A-Za-z]*[A-MO-Za-mo-z]){_NOT}", str),
        (f"({word})", _without_soft_hyphens),
        (f"(?i)({_APOSTROPHE}(?:n{_APOSTROPHE}?|em|[2-9]0s|till?|cause))", str),
        (f"(?i)((?:[ldj]|dunkin|somethin|ol){_APOSTROPHE})", str),
        (r"(?i)(cont'd\.?|nor'easter|c'mon|e'er|s'mores|ev'ry|li'l|nat'l|o'o)", str),
        (f"([A-HJ-XZn]{_INNER_QUOTE}{letter}{{2,}})", str),
        (f"({letter}+[aeiouyAEIOUY]{_INNER_QUOTE}[aeiouA-Z]{letter}*)", str),
        (f"([yY]{_APOSTROPHE}){letter}", str),
        (f"((?i:https?)://{_URL_END})", str),
        (rf"""((?i:www)\.(?:[^\s"<>|.!?(){{}},]+\.)+[a-zA-Z]{{2,4}}(?:/{_URL_END})?)""", str),
        (rf"""((?:[^\s"`'|!(){{}},-_$]++\.)+(?i:com|net|org|edu)(?:/{_URL_END})?)""", str),
        (r"""(<?[a-zA-Z0-9][^\s"<>|(){}]*@(?:[^\s"<>|(){}.]+\.)*[^\s"<>|(){}.]+>?)""", str),
        (f"(@[a-zA-Z_][a-zA-Z_0-9]*|#[{marked}]+)", str),
        (f"({_CLITIC}|{_NOT})[^A-Za-z]", _straightened),
        (r"(\d\d?[-/]\d\d?[-/]\d{2,4})", str),
        (r"([-+]?(?:\d*(?:[.:,\xad\u066b\u066c]\d+)+|\d+))", _without_soft_hyphens),
        ("([⁺⁻₊₋]?(?:[⁰¹²³⁴-⁹]+|[₀-₉]+))", str),
        (r"((?:\d{1,4}[- \xa0])?\d{1,4}(?:\\?/|⁄)\d{1,4})", _unbroken),
        (rf"(?i)(-[lr][rcs]b-|(?:pro|anti)-|{_APOSTROPHE}\d\d(?=\s))", str),
        (rf"({slashed}(?:\\?/{slashed}){{1,2}})", str),
        (r"([A-Z]*\$|#+|@+|_+|\*+|<<|>>|[?!]+|-{5,})", str),
        (rf"([A-Za-z])\.\s+(?:{_SENTENCE_OPENER}|{_TAG})\s", str),
        (r"(?i)((?:ca|figs?|prop|nos?|art|pp|op)\.)\s?\d", str),
        (rf"(?s)((?:{_FINAL_ABBREVIATIONS})\.)..", str),
        (rf"((?:{_INITIALS}|{_ABBREVIATIONS}|[A-Za-z])\.)", str),
        (rf"((?:{alphanumeric}++\.)+(?i:{_EXTENSIONS}))[\s.?!,]", str),
        *[(rf"({kind}\.)[,;:、]", _unescaped) for kind in (word, compound, dotted_compound, company)],
        (
            r"((?:\(\d{2,3}\)[ \xa0]?|\+{0,2}(?:\d{2,4}[- \xa0])?\d{2,4}[- \xa0])\d{3,4}[- \xa0]?\d{3,5})",
            _with_named_parentheses,
        ),
        (r"([<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])[^A-Za-z0-9]", _with_named_parentheses),
        (r"([-^x=~<>']_[-^x=~<>']|\([-^x=~<>'][_.]?[-^x=~<>']\))", _with_named_parentheses),
        (r"([()\[\]{}])", lambda token: token.translate(_BRACKETS)),
        ("(-{1,4})", _nothing),
        *[(f"({kind})", _unescaped) for kind in (dotted_compound, compound, company)],
        (r"(')[A-Za-z]\S", _nothing),
        (f"({_CLITIC}|{_NOT})", _straightened),
        (r"(''|&apos;|[`\u2018-\u201f\x91-\x94‹›«»]{1,2})", _straightened),
        (f"([{_SYMBOLS}])", str),
    ]
    return [(re.compile(pattern), spell) for pattern, spell in table]


def _letters() -> str:
    """Ranges for a character class. Java reads UTF-16 units, so nothing past U+FFFF is a letter."""
    plane = "".join([c if unicodedata.category(c)[0] == "L" else " " for c in map(chr, range(0x10000))])
    return "".join(f"{run[0]}-{run[-1]}" for run in plane.split())


def _nothing(_token: str) -> str:
    return ""


def _respelled(token: str) -> str:
    return _SPELLINGS.get(token, token)


def _unbroken(token: str) -> str:
    return token.replace(" ", "\xa0")


def _with_named_parentheses(token: str) -> str:
    return token.translate(_PARENTHESES)


def _without_soft_hyphens(token: str) -> str:
    return token.replace("\xad", "")


def _unescaped(token: str) -> str:
    return _without_soft_hyphens(token).replace("&amp;", "&")


def _straightened(token: str) -> str:
    return token.replace("&apos;", "'").translate(_QUOTES)
