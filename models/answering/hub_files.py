"""Finds a model of the Hugging Face hub, or in a folder, without loading it. A cached one asks no server."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.options import local_path
from capscope.base.storage import current_hash, hash_value

_CONFIG = "config.json"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


def require_extra(extra: str, module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise InputError(f"{purpose} needs the {extra} extra: pip install 'capscope[{extra}]'")


def absolute_name(name: str) -> str:
    """A folder's path, as it reads from anywhere; or a name on the hub."""
    is_folder = name.startswith((".", "/", "~")) or Path(name, _CONFIG).is_file()
    return str(local_path(name)) if is_folder else name


@dataclass(frozen=True)
class HubFiles:
    """`commit` is None for a folder."""

    name: str
    commit: str | None = None

    @classmethod
    def find(cls, name: str, revision: str | None = None) -> "HubFiles":
        if not Path(name).is_absolute():
            with loading(name):
                return cls(name, cls(name, revision)._fetched(_CONFIG).parent.name)
        if not Path(name, _CONFIG).is_file():
            raise InputError(f"{name} is no folder of a model: it has no {_CONFIG}")
        if revision:
            raise InputError(f"--model-revision is for a model of the hub, and {name} is a folder")
        return cls(name)

    def identity(self) -> str:
        if self.commit:
            return hash_value([self.name, self.commit])
        files = sorted(one for one in Path(self.name).glob("[!.]*") if one.is_file())
        return hash_value([(file.name, current_hash(file)) for file in files])

    def config(self) -> dict[str, Any]:
        with loading(self.name):
            return dict(json.loads(self._fetched(_CONFIG).read_bytes()))

    def weight_bytes(self) -> tuple[int, bool]:
        """The size of the weights as they are stored, and whether they are on this machine."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_url
        from huggingface_hub.errors import EntryNotFoundError

        for weights in _WEIGHTS:
            if file := self._at_hand(weights):
                return file.stat().st_size, True
            if index := self._at_hand(f"{weights}.index.json"):
                return self._size_of_shards(index)
        with loading(self.name):
            for weights in _WEIGHTS if self.commit else ():
                try:
                    address = hf_hub_url(self.name, weights, revision=self.commit)
                    return get_hf_file_metadata(address).size or 0, False
                except EntryNotFoundError:
                    try:
                        return self._size_of_shards(self._fetched(f"{weights}.index.json"))
                    except EntryNotFoundError:
                        continue
            raise ValueError(f"it has neither {' nor '.join(_WEIGHTS)}")

    def _size_of_shards(self, index: Path) -> tuple[int, bool]:
        with loading(self.name):
            listed = json.loads(index.read_bytes())
            return int(listed["metadata"]["total_size"]), all(
                map(self._at_hand, {*listed["weight_map"].values()})
            )

    def _at_hand(self, file: str) -> Path | None:
        if Path(self.name).is_absolute():
            return path if (path := Path(self.name, file)).is_file() else None
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.name, file, revision=self.commit)
        return Path(found) if isinstance(found, str) else None

    def _fetched(self, file: str) -> Path:
        from huggingface_hub import hf_hub_download

        return self._at_hand(file) or Path(hf_hub_download(self.name, file, revision=self.commit))


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Report whatever goes wrong as bad input."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # transformers and the hub's client share no base class for theirs
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        if "trust_remote_code" in str(error):
            reason = "it needs its authors' own code; read that, then pass --trust-remote-code"
        raise InputError(f"cannot load the model {name}: {reason}") from error


def quiet_transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers
