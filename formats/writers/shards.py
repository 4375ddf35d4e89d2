"""Samples as one WebDataset shard, or as one Parquet file with the photos."""

import json
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from capscope.formats import tars
from capscope.formats.writers.columns import Columns
from capscope.formats.writers.samples import Sample

_PHOTOS_PER_GROUP = 100  # a reader holds one group of rows at a time


def write_tar(file: Path, samples: Iterable[Sample], columns: Columns) -> None:
    """A sample from a shard keeps its own files. Any other gets JSON."""
    with file.open("wb", buffering=2**18) as tar:
        for sample in samples:
            if columns.has_several or columns.has_boxes or not columns.has_json:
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


def write_parquet(file: Path, samples: Iterable[Sample], columns: Columns) -> None:
    """`image` is laid out, and marked, as Hugging Face's `datasets` stores photos."""
    image = pa.field("image", pa.struct({"bytes": pa.binary(), "path": pa.string()}))
    features = {"huggingface": json.dumps({"info": {"features": {"image": {"_type": "Image"}}}})}
    schema, stream = columns.schema().insert(0, image).with_metadata(features), iter(samples)
    with pq.ParquetWriter(file, schema) as writer:
        while group := list(islice(stream, _PHOTOS_PER_GROUP)):
            rows = [
                {"image": {"bytes": one.files[one.photo], "path": f"{one.key}.{one.photo}"}} | columns.of(one)
                for one in group
            ]
            writer.write_table(pa.Table.from_pylist(rows, schema))
