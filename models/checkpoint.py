"""Finds and checks a model before anything slow starts. Nothing here imports torch."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from capscope.base.errors import InputError
from capscope.base.storage import cache_folder, current_hash
from capscope.models.checkpoint_file import FORMAT_VERSION, Header, read_header, read_training_captions
from capscope.models.densecap.original import convert_original
from capscope.models.settings import CaptionSettings
from capscope.models.torch7 import looks_like_torch7

STARTER = "starter"
_STARTER_PATH = Path(__file__).parent / "data" / "starter.safetensors"
# The settings that change each kind of model's output, with their types.
_SETTINGS: dict[str, dict[str, type]] = {
    "densecap": {
        "proposals": int,
        "min_score": float,
        "final_nms": float,
        "image_size": int,
        "beams": int,
        "length_penalty": float,
        "precision": str,
    },
    "nic": {"beams": int, "length_penalty": float},
    "retrieval": {},
}


@dataclass(frozen=True)
class CheckpointInfo:
    """A checked model. `path` is the safetensors file to load; `model_hash` is of the file that was named."""

    path: Path
    model_hash: str
    header: Header

    @property
    def kind(self) -> str:
        return self.header.kind

    @property
    def vocabulary(self) -> list[str]:
        return self.header.vocabulary

    @property
    def training_images(self) -> dict[str, str]:
        """From image id to content hash. Empty if the checkpoint does not say."""
        return self.header.training_images

    def training_captions(self) -> list[str] | None:
        """Every caption that the model was trained on, repeats included. None if it does not say."""
        return read_training_captions(self.path)

    def resolve(self, settings: CaptionSettings) -> dict[str, Any]:
        """The settings that matter to this model, defaults filled in: equal results mean equal output."""
        chosen = {name: value for name, value in asdict(settings).items() if value is not None}
        values = self.header.defaults | chosen
        resolved = {name: as_type(values[name]) for name, as_type in _SETTINGS[self.kind].items()}
        if resolved.get("beams") == 1:
            del resolved["length_penalty"]
        return resolved


def inspect_checkpoint(model: str | Path) -> CheckpointInfo:
    """Check "starter", one of our checkpoints, or one of the original's, which is converted once."""
    path = _STARTER_PATH if model == STARTER else Path(model).expanduser().absolute()
    start = _first_bytes(path)
    model_hash = current_hash(path)
    if looks_like_torch7(start[:8]):
        return _converted(path, model_hash)
    if start.startswith(b"PK\x03\x04"):
        raise InputError(f"{path} is a zip archive or a PyTorch pickle: name a .t7 or .safetensors file")
    if not start.endswith(b"{"):
        raise InputError(f"{path} is not a checkpoint: it is neither a Torch7 nor a safetensors file")
    header = read_header(path)
    if header.kind not in _SETTINGS:
        raise InputError(f"{path} holds a model of the unknown kind {header.kind!r}: upgrade capscope")
    return CheckpointInfo(path, model_hash, header)


def _first_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            problem = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"the model {path} {problem}")
        with path.open("rb") as file:
            return file.read(9)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None


def _converted(original: Path, model_hash: str) -> CheckpointInfo:
    path = cache_folder("checkpoints") / f"{model_hash}-format{FORMAT_VERSION}.safetensors"
    with suppress(FileNotFoundError, InputError):
        return CheckpointInfo(path, model_hash, read_header(path))
    with FileLock(path.with_suffix(".lock")):
        with suppress(FileNotFoundError, InputError):  # another process may have done it while we waited
            return CheckpointInfo(path, model_hash, read_header(path))
        return CheckpointInfo(path, model_hash, convert_original(original, path))
