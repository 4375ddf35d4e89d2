"""Finds a pretrained encoder's files, for loading and for hashing alike. A cached file asks no server."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from capscope.base.errors import InputError
from capscope.base.storage import hash_file, hash_value

if TYPE_CHECKING:
    from capscope.models.checkpoint import CheckpointInfo

LOCAL = "local-dir:"
# Meta's own releases, with the timm architecture that each fills.
DINOV2 = {
    "facebook/dinov2-small": "vit_small_patch14_dinov2",
    "facebook/dinov2-base": "vit_base_patch14_dinov2",
}
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_OPEN_CLIP_WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
_SUFFIXES = (".safetensors", ".bin", ".pth", ".tar")


class Pretrained(NamedTuple):
    """`timm.create_model(model, pretrained_cfg_overlay=overlay)` reads no other files than `files`."""

    model: str
    overlay: dict[str, Any]
    files: list[Path]

    def revision(self) -> str:
        return hash_value(list(map(hash_file, self.files)))


def encoder_revision(checkpoint: "CheckpointInfo") -> str | None:
    """A hash of the encoder that loads by name, downloaded if need be. None if the checkpoint holds it."""
    layout = checkpoint.header.layout
    if layout.get("encoder_stored") or not isinstance(name := layout.get("encoder"), str):
        return None
    with loading_encoder(name):
        return find_pretrained(name).revision()


def find_pretrained(name: str) -> Pretrained:
    """Only a timm name without its tag, or one not yet downloaded, needs timm and so torch."""
    name = name.removeprefix("timm/")
    source, _, place = name.partition(":")
    if name in DINOV2:
        return Pretrained(DINOV2[name], {}, [_hub_file(name, _WEIGHTS[0])])
    if source.lower() in ("hf-hub", "hf_hub"):
        weights, config = _hub_file(place, *_WEIGHTS), _hub_file(place, "config.json")
        return Pretrained(f"{LOCAL}{config.parent}", {"source": "", "file": str(weights)}, [config, weights])
    if name.lower().startswith(LOCAL):
        candidates = sorted(file for file in Path(place).iterdir() if file.suffix in _SUFFIXES)
        return Pretrained(name, {}, [Path(place, "config.json"), *candidates])
    if "." in name and (cached := _cached(f"timm/{name}", _WEIGHTS[0])):
        return Pretrained(name, {"file": str(cached), "custom_load": False}, [cached])
    return _registered(name)


@contextmanager
def loading_encoder(name: str) -> Iterator[None]:
    """Report whatever goes wrong as bad input."""
    for library in ("timm", "huggingface_hub"):  # they warn of layers that we leave out, and of tokens
        logging.getLogger(library).setLevel(logging.ERROR)
    try:
        yield
    except Exception as error:  # timm and the hub's client share no base class for theirs
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(f"cannot load the encoder {name}: {reason}") from error


def _registered(name: str) -> Pretrained:
    import timm
    import torch

    with torch.device("meta"):
        config: Any = timm.create_model(name).pretrained_cfg
    if not config.get("hf_hub_id"):
        if not config.get("url"):
            raise ValueError("it has no pretrained weights")
        return Pretrained(name, {}, [Path(timm.models._hub.download_cached_file(config["url"]))])
    named = config.get("hf_hub_filename") or _WEIGHTS[1]
    choices = next((pair for pair in (_WEIGHTS, _OPEN_CLIP_WEIGHTS) if named == pair[1]), (named,))
    file = _hub_file(config["hf_hub_id"], *choices)
    return Pretrained(name, {"file": str(file), "custom_load": config.get("custom_load") == "hf"}, [file])


def _hub_file(place: str, *choices: str) -> Path:
    """The first of these files that the cache has, or else that the hub has."""
    if cached := next(filter(None, (_cached(place, file) for file in choices)), None):
        return cached
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    repository, _, revision = place.partition("@")
    for file in choices[:-1]:
        with suppress(EntryNotFoundError):
            return Path(hf_hub_download(repository, file, revision=revision or None))
    return Path(hf_hub_download(repository, choices[-1], revision=revision or None))


def _cached(place: str, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    repository, _, revision = place.partition("@")
    found = try_to_load_from_cache(repository, file, revision=revision or None)
    return Path(found) if isinstance(found, str) else None
