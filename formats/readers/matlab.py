"""Reads a MATLAB file, such as pascal50S.mat, with SciPy.

SciPy trusts the sizes and types that a file states, so a damaged one can crash the interpreter or take
all memory. It therefore runs in a process of its own, with this module as the script.
"""

import io
import json
import subprocess
import sys
from contextlib import suppress
from typing import Any

_NO_SCIPY = 3
_KILLED = -9


def read_variables(content: bytes, memory_bytes: int) -> dict[str, Any] | None:
    """Each variable by name, in JSON's types. None if SciPy cannot read them with so much memory."""
    command = [sys.executable, "-P", __file__, str(memory_bytes)]
    done = subprocess.run(command, input=content, capture_output=True)
    if done.returncode == _KILLED:  # by the system, which says nothing of the file
        raise OSError("the process that reads a MATLAB file was killed, probably for lack of memory")
    if done.returncode == _NO_SCIPY:
        raise OSError(f"SciPy cannot be loaded: {done.stderr.decode(errors='replace').strip()}")
    return None if done.returncode else json.loads(done.stdout)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if hasattr(value, "_fieldnames"):  # SciPy leaves some nested structs unsimplified.
        value = {name: getattr(value, name) for name in value._fieldnames}
    if isinstance(value, dict):
        return {name: _plain(one) for name, one in value.items() if not name.startswith("__")}
    if isinstance(value, list):
        return [_plain(one) for one in value]
    return value.rstrip(" \0") if isinstance(value, str) else value  # Rows of characters are padded.


def _convert(memory_bytes: int) -> None:
    try:
        import psutil
        from scipy.io import loadmat
    except Exception as error:
        print(repr(error), file=sys.stderr)
        sys.exit(_NO_SCIPY)
    with suppress(ImportError, ValueError):  # Not every platform has these limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + memory_bytes,) * 2)
    print(json.dumps(_plain(loadmat(io.BytesIO(sys.stdin.buffer.read()), simplify_cells=True))))


if __name__ == "__main__":
    _convert(int(sys.argv[1]))
