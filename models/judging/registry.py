"""From the value of `--judge` to its model."""

from typing import Any

from capscope.base.errors import InputError
from capscope.base.options import from_options, options_of
from capscope.models.judging.base import Judge
from capscope.models.judging.choice import in_judges_words
from capscope.models.judging.hub import HubJudge
from capscope.models.judging.served import ServedJudge

_LONGER_SIDE = 1024
_FLAGS = {"model_revision": "revision", "images_per_batch": "batch_size"}


def find_judge(name: str, chosen: dict[str, Any]) -> Judge:
    """`chosen` holds a backend's options, of which those that are None or False were not set."""
    scheme, _, spec = name.partition(":")
    kind = HubJudge if scheme == "hf" else ServedJudge
    values = {option: one for option, one in chosen.items() if one not in (None, False)}
    if unknown := sorted(values.keys() - {"model_options", *options_of(kind)}):
        flag = _FLAGS.get(unknown[0], unknown[0]).replace("_", "-")
        raise InputError(f"--judge-{flag} is for a judge named {'openai' if scheme == 'hf' else 'hf'}:NAME")
    with in_judges_words():
        return kind.configured(values | {"spec": spec, "image_size": _LONGER_SIDE}, from_options)
