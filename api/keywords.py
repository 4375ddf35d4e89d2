"""A command's flags, as a function's keywords."""

import os
from collections.abc import Collection, Mapping
from typing import Any

from capscope.base.errors import InputError
from capscope.base.options import options_of


def option_values(kind: type, options: Mapping[str, Any], only: Collection[str] = ()) -> dict[str, Any]:
    """An option may also be spelt as its flag is, as `analysis` for `analyses`."""
    declared = {name: one for name, one in options_of(kind).items() if not only or name in only}
    names = {one.metadata.get("flag", "")[2:].replace("-", "_"): name for name, one in declared.items()}
    values = {}
    for given, value in options.items():
        if (name := given if given in declared else names.get(given)) is None:
            raise TypeError(f"there is no option {given!r}; the options are {', '.join(sorted(declared))}")
        if isinstance(value, bool) and "bare" in declared[name].metadata:
            value = declared[name].metadata["bare"] if value else None
        is_listed = declared[name].type == list[str] and value is not None
        each = list(value) if is_listed and isinstance(value, list | tuple) else [value]
        if any(map(callable, each)):
            raise InputError(f"{given}: workers and reruns load code from its file, so name that file")
        each = [os.fspath(one) if isinstance(one, os.PathLike) else one for one in each]
        values[name] = each if is_listed else each[0]
    return values
