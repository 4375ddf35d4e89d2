"""Finding an image-text model's files, without loading it."""

import json
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from capscope.base.errors import UnavailableError
from capscope.base.options import local_path
from capscope.base.storage import current_hash, hash_value

DEFAULT_MODEL = "google/siglip-base-patch16-224"
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_SETTINGS = ["*.json", "*.txt", "*.model"]
_WEIGHTS = (["model.safetensors", "model-*.safetensors"], ["pytorch_model*.bin"])
_CURE = "name a CLIP-like model of the hub, or its folder, with --match-model"


@dataclass(frozen=True)
class ModelSource:
    """`name` is a hub name or an absolute path, and `folder` holds its files."""

    name: str
    folder: Path

    @classmethod
    def find(cls, name: str) -> "ModelSource":
        """Downloads what the hub's cache lacks. A cached model asks no server."""
        if not (find_spec("transformers") and find_spec("sentencepiece")):
            raise UnavailableError("it needs the hub extra: pip install 'capscope[hub]'")
        if Path(name).expanduser().is_dir() or name.startswith(("/", ".", "~")):
            source = cls(str(local_path(name)), local_path(name))
        else:
            source = cls(name, _downloaded(name))
        if not _has_model(source.folder):
            raise UnavailableError(f"{name} holds no config.json with weights: {_CURE}")
        if not {"text_config", "vision_config"} <= source._config().keys():
            raise UnavailableError(f"{name} does not embed both photos and texts: {_CURE}")
        return source

    @classmethod
    def of_text_model(cls) -> "ModelSource":
        return cls(TEXT_MODEL, _downloaded(TEXT_MODEL, "fetch it into the hub's cache"))

    @property
    def is_clip(self) -> bool:
        return self._config().get("model_type") == "clip"

    def revision(self) -> str:
        if self.name != str(self.folder):
            return self.folder.name[:12]  # the hub's cache names a folder after its commit
        files = sorted(file for file in self.folder.iterdir() if file.is_file())
        return hash_value([(file.name, current_hash(file)) for file in files])[:12]

    def _config(self) -> dict[str, object]:
        try:
            return dict(json.loads((self.folder / "config.json").read_bytes()))
        except (ValueError, TypeError) as error:
            raise UnavailableError(f"the config.json of {self.name} is damaged: {_CURE}") from error


def _has_model(folder: Path) -> bool:
    has_weights = any(any(folder.glob(pattern)) for patterns in _WEIGHTS for pattern in patterns)
    return has_weights and (folder / "config.json").is_file()


def _downloaded(name: str, cure: str = _CURE) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "config.json")
        if isinstance(cached, str) and _has_model(folder := Path(cached).parent) and _has_tokeniser(folder):
            return folder
        for weights in _WEIGHTS:
            if _has_model(folder := Path(snapshot_download(name, allow_patterns=_SETTINGS + weights))):
                break
    except Exception as error:  # the hub's client has no base class for its own and the network's
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise UnavailableError(f"the model {name} cannot be downloaded ({reason:.120}): {cure}") from error
    return folder


def _has_tokeniser(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("tokenizer.json", "spiece.model", "vocab.json"))
