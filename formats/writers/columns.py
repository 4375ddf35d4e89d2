"""What a table, or a sample's JSON, says of each photo."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from capscope.formats.writers.recaptioning import text_of
from capscope.formats.writers.samples import Sample

_TYPES: dict[str, tuple[pa.DataType, Callable[[str], Any]]] = {
    "text": (pa.string(), str),
    "whole": (pa.int64(), int),
    "number": (pa.float64(), float),
    "truth": (pa.bool_(), json.loads),
}
# A trainer must not take the source's caption for the new one, nor `datasets` a column for a photo's file.
_RESERVED = {
    "image",
    "file_name",
    "text",
    "txt",
    "caption",
    "captions",
    "boxes",
    "image_id",
    "source_run",
    "json",
}


class Columns(NamedTuple):
    """The same for every shard of an export. `metadata` has the kind of each further column."""

    metadata: Mapping[str, str]
    has_several: bool
    has_boxes: bool
    has_size: bool
    is_curated: bool
    has_json: bool
    are_rows: bool  # every photo is in a Parquet file

    def of(self, sample: Sample) -> dict[str, Any]:
        """`json` is the sample's own record, whole."""
        record = sample.files.get("json")
        own = {"json": record.decode(errors="replace") if record else None} if self.has_json else {}
        return {"text": text_of(sample.row)} | self.beside_text(sample) | own

    def beside_record(self, sample: Sample) -> dict[str, Any]:
        """For a table that is written as the source's was, with that row's own columns."""
        return (sample.record or {}) | {"text": text_of(sample.row)} | self.of_captions(sample)

    def beside_text(self, sample: Sample) -> dict[str, Any]:
        row, given = sample.row, dict(sample.row["metadata"] or ())
        values = {"image_id": row["image_id"]} | self.of_captions(sample)
        values |= {"width": row["width"], "height": row["height"]} if self.has_size else {}
        values |= {"source_run": row["source_run"]} if self.is_curated else {}
        return values | {
            self._column(name): _TYPES[kind][1](given[name]) if name in given else None
            for name, kind in self.metadata.items()
        }

    def of_captions(self, sample: Sample) -> dict[str, Any]:
        """Boxes are x, y, width and height, as in the warehouse."""
        captions = sample.row["captions"]
        values = {"captions": [one["caption"] for one in captions]} if self.has_several else {}
        if self.has_boxes:
            values["boxes"] = [[] if one["x"] is None else [one[side] for side in "xywh"] for one in captions]
        return values

    def schema(self) -> pa.Schema:
        fields = {"text": pa.string(), "image_id": pa.string()}
        fields |= {"captions": pa.list_(pa.string())} if self.has_several else {}
        fields |= {"boxes": pa.list_(pa.list_(pa.float64()))} if self.has_boxes else {}
        fields |= {"width": pa.int64(), "height": pa.int64()} if self.has_size else {}
        fields |= {"source_run": pa.string()} if self.is_curated else {}
        fields |= {self._column(name): _TYPES[kind][0] for name, kind in self.metadata.items()}
        return pa.schema(fields | ({"json": pa.string()} if self.has_json else {}))

    def _column(self, name: str) -> str:
        if name == "caption":  # under a name that has that word, it would pass for the text
            return "former"
        if name.lower() in _RESERVED or (self.has_size and name in ("width", "height")):
            name = f"former_{name}"
        return f"{name}_" if name.endswith(("_file_name", "_file_names")) else name
