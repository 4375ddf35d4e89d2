"""Loading users' analyses and models, with the hash of the code that was really run."""

import ast
import os
import sys
import threading
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import Field, dataclass
from importlib import invalidate_caches
from importlib.util import cache_from_source
from inspect import get_annotations
from pathlib import Path
from types import ModuleType
from typing import Any, dataclass_transform

from capscope.formats.errors import InputError
from capscope.formats.options import Options, option, options_of
from capscope.formats.storage import hash_file, hash_input, hash_value

_loading = threading.RLock()
_modules: dict[Path, tuple[str, ModuleType]] = {}
_users_files: set[str] = set()
_entry_point_hashes: dict[tuple[str, str], str] = {}


@dataclass_transform(kw_only_default=True, field_specifiers=(option,))
class Configurable(Options):
    """Its subclasses are dataclasses, whose fields made with `option` users can set."""

    def __init_subclass__(cls) -> None:
        for name, value in list(vars(cls).items()):  # `name: str = "x"` is a constant, not a field
            if not isinstance(value, Field):
                cls.__annotations__.pop(name, None)
        cls.__annotations__ = get_annotations(cls, eval_str=True)
        doc = cls.__doc__
        dataclass(cls, kw_only=True, eq=False)
        cls.__doc__ = doc

    def described_options(self) -> list[str]:
        """A file stands for its content."""
        values = {name: getattr(self, name) for name in options_of(self)}
        return [f"{k}:{hash_input(v)[:12] if isinstance(v, Path) else v}" for k, v in values.items()]


def load_file(path: Path) -> tuple[ModuleType, str]:
    """Run a Python file, unless this version has been run. The hash covers the modules beside it too."""
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    with _loading, _reported(path):
        sources = _with_modules_beside(path, path.parent, {})
        code = hash_value([source.hex() for source in sources.values()])
        if _modules.get(path, ("",))[0] != code:
            _forget(sources, path.parent)
            module = ModuleType(f"capscope_user_{hash_value(str(path))[:12]}")
            module.__file__, sys.modules[module.__name__] = str(path), module
            if str(path.parent) in sys.path:
                sys.path.remove(str(path.parent))
            sys.path.insert(0, str(path.parent))
            exec(compile(sources[str(path)], path, "exec"), vars(module))
            _modules[path] = code, module
        return _modules[path][1], code


class UserCodeError(RuntimeError):
    """An error inside a user's file, with its place."""


@contextmanager
def naming_the_line() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if not (
            own := [one for one in traceback.extract_tb(error.__traceback__) if one.filename in _users_files]
        ):
            raise
        place = f"{own[-1].filename}, line {own[-1].lineno}"
        raise UserCodeError(f"{place}: {type(error).__name__}: {error}") from error


def installed(group: str) -> list[str]:
    from importlib.metadata import entry_points

    return sorted(entry_points(group=group).names)


def load_entry_point(group: str, name: str) -> tuple[Any, str]:
    """The hash is of its package's version, and of its module as that was when this process imported it."""
    from importlib.metadata import entry_points

    entry = entry_points(group=group)[name]
    with _reported(entry.value):
        loaded = entry.load()
    file = Path(sys.modules[entry.module].__file__ or "")
    code = hash_value([entry.value, entry.dist and entry.dist.version, hash_file(file)])
    return loaded, _entry_point_hashes.setdefault((group, name), code)


def _forget(files: Collection[str], folder: Path) -> None:
    """A lasting process may hold earlier versions of these files, or another folder's of the same names."""
    _users_files.update(files)
    names = {Path(os.path.relpath(file, folder)).parts[0].removesuffix(".py") for file in files}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in names and getattr(module, "__file__", None) in _users_files:
            del sys.modules[name]
    for file in files:  # Python takes bytecode for current if the size and the second are the same
        with suppress(OSError):
            Path(cache_from_source(file)).unlink()
    invalidate_caches()


def _with_modules_beside(file: Path, folder: Path, sources: dict[str, bytes]) -> dict[str, bytes]:
    """Read from the import statements, so that those inside functions count too."""
    sources[str(file)] = file.read_bytes()
    for node in ast.walk(ast.parse(sources[str(file)], file)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                place = file.parents[level - 1] if level else folder
                for part in filter(None, f"{package}.{alias.name}".split(".")):
                    place /= part
                    for found in (place.with_suffix(".py"), place / "__init__.py"):
                        if str(found) not in sources and found.is_file():
                            _with_modules_beside(found, folder, sources)
    return sources


@contextmanager
def _reported(source: Path | str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(source)]
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{source}{f', line {lines[-1]}' if lines else ''}: {cause}") from error
