"""Records given in memory become a file, so that they are read as files are, by workers and reruns too."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from math import isfinite
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.storage import hash_bytes, replacing
from capscope.formats.readers.cells import decoded, sole
from capscope.formats.readers.separators import may_join
from capscope.formats.records import Box, Caption


def filed(records: Any, role: str, folder: Path) -> Path:
    """The file is named after its content."""
    try:
        content, suffix = _as_parquet(records) if _is_table(records) else _as_json(records)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(f"the {role.replace('_', ' ')} cannot be read as records: {error}") from error
    path = folder / f"{hash_bytes(content)}{suffix}"
    if not path.exists() or path.read_bytes() != content:
        with replacing(path) as temporary:
            temporary.write_bytes(content)
    return path


def needs_reading(references: Mapping[Any, Any]) -> bool:
    """Whether its first texts spell lists or objects, or join several captions, as a file's cells may."""
    cells = [one if isinstance(one, str) else "" for one in map(sole, islice(references.values(), 200))]
    return any(decoded(one) is not one and "box_2d" not in one for one in cells) or may_join(cells)


def without_file_names(message: str, roles: Mapping[str, str]) -> str:
    """The user has never seen these files."""
    for path, role in roles.items():
        for name in (path, Path(path).name):
            message = message.replace(name, f"the {role.replace('_', ' ')}")
    return message


def _is_table(records: Any) -> bool:
    is_series = hasattr(records, "to_frame")
    return not is_series and (hasattr(records, "__arrow_c_stream__") or hasattr(records, "reset_index"))


def _as_parquet(table: Any) -> tuple[bytes, str]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if hasattr(table, "reset_index"):  # pandas: a named index is a column, and row numbers are not
        is_column = any(name is not None and name not in table.columns for name in table.index.names)
        table = table.reset_index(drop=not is_column)
        try:
            table = pa.Table.from_pandas(table, preserve_index=False)
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # a column of mixed types, such as ids
            return _as_json(table.to_dict("records"))
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(table).replace_schema_metadata(), sink)
    return sink.getvalue().to_pybytes(), ".parquet"


def _as_json(records: Any) -> tuple[bytes, str]:
    if hasattr(records, "to_frame") and hasattr(records, "items"):  # a Series may repeat an id
        grouped: dict[Any, list[Any]] = {}
        for image_id, value in ((image_id, _plain(value)) for image_id, value in records.items()):
            grouped.setdefault(image_id, []).extend(value if isinstance(value, list) else [value])
        records = grouped
    return json.dumps(_plain(records)).encode(), ".json"


def _plain(value: Any) -> Any:
    if isinstance(value, Caption):
        box = {} if value.box is None else Box(*value.box)._asdict()
        value = {"caption": value.text, **box} | ({} if value.score is None else {"score": value.score})
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        keys = [str(_plain(key)) for key in value]
        if twice := [key for key, count in Counter(keys).items() if count > 1]:
            raise ValueError(f"they have the key {twice[0]!r} twice")
        return dict(zip(keys, map(_plain, value.values()), strict=True))
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(map(_plain, value))
    if isinstance(value, float) and not isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
