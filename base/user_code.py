"""Loading users' analyses and models, with the hash of the code that was really run."""

import ast
import os
import sys
import threading
import traceback
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import invalidate_caches
from importlib.util import cache_from_source, find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from capscope.base.errors import InputError
from capscope.base.files_beside import FilesBeside
from capscope.base.storage import hash_file, hash_value


class Loaded(NamedTuple):
    """`named` are the files that it was known to depend on once it was loaded."""

    value: Any
    code: str
    files: FilesBeside
    named: frozenset[str]

    def serves(self, code: str, is_for_new_work: bool) -> bool:
        """What other work has read may linger in the module, so new work gets a new one."""
        is_used = is_for_new_work and self.files.hashes.keys() != self.named
        return self.code == code and not (is_used or self.files.changed() or self.files.has_new_file())


_loading = threading.RLock()
_loaded: dict[Path | tuple[str, str], Loaded] = {}
_users_files: set[str] = set()


def load_file(path: Path, *, is_for_new_work: bool = False) -> Loaded:
    """Run a Python file, unless this version has been run. The hash covers the modules beside it too."""
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    with _loading, _reported(path):
        sources = _with_modules_beside(path, path.parent, {})
        code = hash_value([source.hex() for source in sources.values()])
        if path not in _loaded or not _loaded[path].serves(code, is_for_new_work):
            files = FilesBeside(Path(os.path.normpath(path.parent)), sources, _texts_of(sources.values()))
            known = [*files.hashes, *(_loaded[path].files.hashes if path in _loaded else ())]
            unimported = [str(path.parent / name) for name in known if name.endswith(".py")]
            _forget([*sources, *unimported], path.parent)
            module = ModuleType(f"capscope_user_{hash_value(str(path))[:12]}")
            module.__file__, sys.modules[module.__name__] = str(path), module
            if str(path.parent) in sys.path:
                sys.path.remove(str(path.parent))
            sys.path.insert(0, str(path.parent))
            with files.watching():
                exec(compile(sources[str(path)], path, "exec"), vars(module))
            _loaded[path] = Loaded(module, code, files, frozenset(files.hashes))
        return _loaded[path]


def in_memory(value: Any) -> Loaded:
    """For code that was handed over as an object. It has no hash, so it must key nothing."""
    return Loaded(value, "in memory", FilesBeside(Path(), (), ()), frozenset())


def watching(loaded: Loaded | None) -> AbstractContextManager[None]:
    """Notes the files that a user's code reads. None stands for capscope's own."""
    return loaded.files.watching() if loaded else nullcontext()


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


def load_entry_point(group: str, name: str) -> Loaded:
    """The hash is of its package's version and its module. All else in the package counts as beside it."""
    from importlib.metadata import entry_points

    entry, key = entry_points(group=group)[name], (group, name)
    with _loading, _reported(entry.value):
        top, own = (_file_of(module) for module in (entry.module.partition(".")[0], entry.module))
        code = hash_value([entry.value, entry.dist and entry.dist.version, hash_file(own)])
        if key not in _loaded or not _loaded[key].serves(code, is_for_new_work=False):
            is_package = top.name == "__init__.py"
            modules = list(top.parent.rglob("*.py")) if is_package else [own]
            files = FilesBeside(
                top.parent if is_package else own.parent, [str(own)], _texts_of([own.read_bytes()])
            )
            files.give([top.parent] if is_package else [])
            if key in _loaded:
                _forget(list(map(str, modules)), top.parents[1] if is_package else own.parent)
            with files.watching():
                _loaded[key] = Loaded(entry.load(), code, files, frozenset(files.hashes))
        return _loaded[key]


def _file_of(module: str) -> Path:
    if not (spec := find_spec(module)):
        raise ModuleNotFoundError(f"No module named {module!r}")
    return Path(spec.origin or "")


def _texts_of(sources: Collection[bytes]) -> set[str]:
    nodes = (node for source in sources for node in ast.walk(ast.parse(source)))
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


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
