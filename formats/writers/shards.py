"""Samples as one WebDataset shard, or as one Parquet file with the photos."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from capscope.base.remote import located
from capscope.formats import tars
from capscope.formats.held_photos import held_in
from capscope.formats.readers.parquet import photo_column
from capscope.formats.writers.columns import Columns
from capscope.formats.writers.samples import Sample

_PHOTOS_PER_GROUP = 100  # a reader holds one group of rows at a time


def write_tar(file: Path, samples: Iterable[Sample], columns: Columns) -> None:
    """A sample from a shard keeps its own files. Any other gets JSON."""
    with file.open("wb", buffering=2**18) as tar:
        for sample in samples:
            if columns.has_several or columns.has_boxes or not held_in(sample.row["path"]):
                sample.files["json"] = described(sample, columns)
            for field, content in sample.files.items():
                size = len(content)
                tar.writelines((tars.header_of(f"{sample.key}.{field}", size), content, tars.padding(size)))
        tar.write(tars.ending(tar.tell()))


def described(sample: Sample, columns: Columns) -> bytes:
    """Its JSON, with the captions' list and boxes, which a text cannot hold."""
    if not (own := sample.files.get("json")):
        return json.dumps(columns.beside_text(sample)).encode()
    try:
        added = columns.of_captions(sample)
        return json.dumps(json.loads(own) | added).encode() if added else own
    except (ValueError, TypeError, RecursionError):
        return own


def write_parquet(
    file: Path, samples: Iterable[Sample], columns: Columns, sources: Collection[str] = ()
) -> None:
    """`image` is laid out, and marked, as Hugging Face's `datasets` stores photos.

    Rows that come from the Parquet files `sources` keep their columns.
    """
    fields, features = columns.schema(), dict[str, object]()
    if sources:
        added = pa.schema(
            [fields.field(name) for name in ("text", "captions", "boxes") if name in fields.names]
        )
        fields, features = _schema_beside(added, sources)
    image = pa.field("image", pa.struct({"bytes": pa.binary(), "path": pa.string()}))
    marks = {"huggingface": json.dumps({"info": {"features": features | {"image": {"_type": "Image"}}}})}
    schema, stream = fields.insert(0, image).with_metadata(marks), iter(samples)
    with pq.ParquetWriter(file, schema) as writer:
        while group := list(islice(stream, _PHOTOS_PER_GROUP)):
            rows = [
                (columns.beside_record(one) if sources else columns.of(one))
                | {"image": {"bytes": one.files[one.photo], "path": f"{one.key}.{one.photo}"}}
                for one in group
            ]
            writer.write_table(pa.Table.from_pylist(rows, schema))


def _schema_beside(added: pa.Schema, sources: Collection[str]) -> tuple[pa.Schema, dict]:
    schemas, features = [added], dict[str, object]()
    for source in sources:
        with located(source).open("rb") as opened:
            own = pq.read_schema(opened)
        taken = {*added.names, "image", photo_column(own)}
        schemas.append(pa.schema([field for field in own if field.name not in taken]))
        with suppress(KeyError, TypeError, ValueError):
            stated = json.loads(own.metadata[b"huggingface"])["info"]["features"]
            features |= {name: one for name, one in stated.items() if name not in taken}
    return pa.unify_schemas(schemas, promote_options="permissive"), features
