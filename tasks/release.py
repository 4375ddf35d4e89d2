"""Which capscope this is. Two commits may share a version, so the code counts too."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from capscope.base.storage import hash_file, hash_value

_WORKERS_FOLDERS = ("analyses", "formats", "metrics", "models", "sql", "tasks", "warehouse")


@cache
def release() -> str:
    root = Path(__file__).parents[1]
    files = sorted(file for folder in _WORKERS_FOLDERS for file in (root / folder).rglob("*.py"))
    return f"{version('capscope')}+{hash_value(list(map(hash_file, files)))[:8]}"
