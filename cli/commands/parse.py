"""`capscope parse`."""

import io
import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from capscope.base.errors import InputError


def parse(
    file: Annotated[Path, Argument(help="One caption a line; - reads standard input.")],
    claims: Annotated[
        bool,
        Option("--claims", help="Give only what a text asserts of the scene, with its pronouns resolved."),
    ] = False,
    raw: Annotated[bool, Option("--raw", help="Keep texts as written, without cleaning.")] = False,
) -> None:
    """Print each caption's scene-graph tuples, as JSON Lines."""
    from capscope.formats.answers.parsing import parse_answer
    from capscope.formats.text import plain_text
    from capscope.metrics.claims.extraction import find_claims
    from capscope.metrics.spice.parser import load_parser, parse_captions

    try:
        text = (sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text (byte {error.start}): save it as UTF-8") from None
    captions = [line.removesuffix("\n") for line in io.StringIO(text, newline=None)]
    texts = [plain_text(line) if raw else parse_answer(plain_text(line)).captions[0][0] for line in captions]
    parses = (
        [tuple(sorted(set().union(*sentences))) for sentences in find_claims(texts, load_parser())]
        if claims
        else parse_captions(texts)
    )
    for line, tuples in zip(captions, parses, strict=True):
        print(json.dumps({"caption": line, "tuples": tuples}))
