"""Reads lines of an image and a caption that have no header, such as Flickr's `name.jpg#0<tab>A dog .`"""

import re
from collections.abc import Iterator
from itertools import islice

from capscope.base.sources import Source, is_image_name
from capscope.formats.readers.cells import plain_id
from capscope.formats.readers.reading import Item, Reading, shown

_LINE = re.compile(
    r'"?(?P<image>[^\t,;|"]+?)(?P<number>#\d+)?"? ?(?P<delimiter>[\t,;|])(?P<caption>.*)', re.DOTALL
)
_LISTED = re.compile(r"""\s*"?(\[\s*\{|[\[{]\s*["'])""")  # as in Oscar's output, whose ids may be anything
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def is_token_file(head: str) -> bool:
    """Whether at least half of the first lines are such pairs, with no third column."""
    lines = list(islice(filter(str.strip, head.split("\n", 100)), 10))
    pairs = [
        pair
        for pair in map(_pair, lines)
        if pair
        and (
            pair["number"]
            or _LISTED.match(pair["caption"])
            or pair["delimiter"] not in _QUOTED.sub("", pair["caption"]).strip()
        )
    ]
    return 2 * len(pairs) >= len(lines) > 0


def token_items(source: Source, reading: Reading) -> Iterator[Item]:
    for number, line in source.lines():
        if pair := _pair(line):
            caption = pair["caption"].strip()
            if quoted := _QUOTED.fullmatch(caption):
                caption = quoted[1].replace('""', '"')
            yield Item(f"line {number}", {"image": plain_id(pair["image"]), "caption": caption}, "tokens")
        elif line.strip(" \t\r\n,;|"):
            reading.reject(f"line {number}", f"expected an image and a caption, found {shown(line.strip())}")


def _pair(line: str) -> re.Match[str] | None:
    pair = _LINE.match(line)
    if pair is None or "\t" in _QUOTED.sub("", pair["caption"]).strip():
        return None
    # `1,000 birds` is a caption, so a bare number counts as an id only before a tab.
    is_id = pair["delimiter"] == "\t" and (pair["number"] or pair["image"].isdecimal())
    is_id = is_id or (" " not in pair["image"] and _LISTED.match(pair["caption"]))
    return pair if is_id or is_image_name(pair["image"]) else None
