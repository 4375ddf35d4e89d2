"""A judge's name, and its settings in the words of its own flags. It imports no model."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from capscope.base.errors import InputError
from capscope.models.answering.hub_files import absolute_name

# It equals the first SmolVLM-500M on real models' errors, and beats it on absent objects and planted errors.
DEFAULT_JUDGE = "hf:HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
KEY_VARIABLES = ("CAPSCOPE_JUDGE_API_KEY", "OPENAI_API_KEY")
_SHARED_FLAG = re.compile(
    r"--(?:model-)?(option|revision|endpoint|timeout|dtype|trust-remote-code)\b|--model\b|--max-tokens "
)


def judge_name(name: str) -> str:
    """The same from any folder."""
    scheme, colon, spec = (part.strip() for part in name.partition(":"))
    if not (colon and spec and scheme.lower() in ("hf", "openai")):
        raise InputError("name the judge as --judge hf:NAME, hf:FOLDER or openai:NAME")
    return f"hf:{absolute_name(spec)}" if scheme.lower() == "hf" else f"openai:{spec}"


@contextmanager
def in_judges_words(kind: type[InputError] = InputError, cure: str = "") -> Iterator[None]:
    """A judge is a backend, whose messages name the flags of the model that captions.

    `cure` ends a message that names none.
    """
    try:
        yield
    except InputError as error:
        message = with_judges_flags(str(error))
        has_cure = "--" in message or "pip install" in message
        raise kind(message if has_cure else message.rstrip(".") + cure) from error


def with_judges_flags(message: str) -> str:
    def renamed(flag: re.Match[str]) -> str:
        if flag[1]:
            return f"--judge-{flag[1]}"
        return "--judge" if flag[0] == "--model" else "--judge-option max_tokens="

    message = message.replace(f"set {KEY_VARIABLES[1]}", f"set {' or '.join(KEY_VARIABLES)}")
    return _SHARED_FLAG.sub(renamed, message).replace("this --prompt", "a question")
