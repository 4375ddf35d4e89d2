"""Reads Parquet's rows, and the photos that a data set has embedded in them."""

import io
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from capscope.base.errors import InputError
from capscope.base.sources import Source, is_image_name
from capscope.formats.naming.ids import ImageName, coco_id
from capscope.formats.readers.columns import ColumnFinder
from capscope.formats.readers.metadata import as_text
from capscope.formats.readers.reading import Item, Reading
from capscope.formats.readers.webdataset import place_of

_PHOTO_WORDS = ("im", "photo", "pic", "jp", "png", "webp", "byte")
_BYTES = re.compile(r"(\w*list<\w+: )?\w*binary>?")
_EMBEDDING = re.compile(r"\w*list<\w+: (half)?(float|double)")
_ROWS_PER_BATCH, _PHOTOS_PER_BATCH = 1_024, 32


def parquet_items(source: Source, reading: Reading) -> Iterator[Item]:
    key = source.stem if reading.is_file_per_image else None

    def wanted(schema: Any) -> list[str]:
        names = tuple(schema.names)
        columns = reading.columns.find(names)
        if columns.is_export and not reading.where:
            return [name for name in names if name in columns.used]
        return _without_bulk(schema, columns.used)

    finder = ColumnFinder("references", None)
    for number, row, photo in _rows(source, wanted, _ROWS_PER_BATCH):
        if photo:
            name, id_column = _name(row, photo, finder, _unnamed(source, number, reading.is_one_of_many))
            roles, row[photo] = {"image_id": id_column, "file_name": photo}, name.file_name
            place = f"{place_of(source)}/{name.file_name}" if reading.is_one_of_many else None
            yield Item(f"row {number + 1}", row, "parquet", name.own_id, roles=roles, photo=place)
        elif any(value is not None for value in row.values()):
            yield Item(f"row {number + 1}", row, "parquet", key)


def parquet_photos(source: Source, is_one_of_many: bool) -> Iterator[tuple[int, ImageName, bytes]]:
    """Each with its row, named as `parquet_items` names them."""

    def wanted(schema: Any) -> list[str]:
        photo = photo_column(schema)
        return (
            [name for name in _without_bulk(schema, set()) if not name.startswith(f"{photo}.")] + [photo]
            if photo
            else []
        )

    finder = ColumnFinder("references", None)
    for number, row, photo in _rows(source, wanted, _PHOTOS_PER_BATCH):
        if content := row[photo]["bytes"] if isinstance(row[photo], dict) else row[photo]:
            yield number, _name(row, photo, finder, _unnamed(source, number, is_one_of_many))[0], content


def _rows(
    source: Source, wanted: Callable[[Any], list[str]], batch_size: int
) -> Iterator[tuple[int, dict[str, Any], str]]:
    """Each row with its number, and the name of the photos' column if there is one."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with source.binary() as file:
        try:
            table = pq.ParquetFile(content := file if file.seekable() else io.BytesIO(file.read()))
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            source.check_expansion(sum(group.total_byte_size for group in groups))
            photo, columns = photo_column(table.schema_arrow), wanted(table.schema_arrow)
            columns = [_leaf(name, table.metadata.schema) for name in columns]
            _check_repeats(source, content, table.metadata, columns)
            batches = table.iter_batches(batch_size, columns=columns) if columns else ()
            for number, row in enumerate(row for batch in batches for row in batch.to_pylist()):
                if isinstance(listed := row.get(photo), list):
                    if len(listed) > 1:
                        raise InputError(
                            f"{source}, row {number + 1}: {photo!r} has {len(listed)} photos, not one"
                        )
                    row[photo] = listed[0] if listed else None
                yield number, row, photo
        except (pa.ArrowException, UnicodeDecodeError, OverflowError):
            raise InputError(f"{source}: not a Parquet file, or damaged or cut short") from None


def _leaf(name: str, schema: Any) -> str:
    """The full name of `images.path`, which in a list has further steps in between."""
    top, _, member = name.rpartition(".")
    paths = (schema.column(number).path for number in range(len(schema)))
    return next((one for one in paths if one.startswith(f"{top}.") and one.endswith(f".{member}")), name)


def _check_repeats(source: Source, content: IO[bytes], metadata: Any, columns: list[str]) -> None:
    """A value that Parquet stores once may fill any number of rows, so the stated sizes say too little."""
    import pyarrow.parquet as pq

    leaves = [metadata.schema.column(number) for number in range(metadata.num_columns)]
    chunks = [
        metadata.row_group(row).column(at)
        for row in range(metadata.num_row_groups)
        for at in range(len(leaves))
    ]
    chunks = [
        one for one in chunks if any(f"{one.path_in_schema}.".startswith(f"{name}.") for name in columns)
    ]
    source.check_expansion(size := sum(chunk.num_values for chunk in chunks))
    # A dictionary holds such a value once in memory too. Other columns are read a few rows at a time.
    texts = {one.path_in_schema for one in chunks if one.physical_type == "BYTE_ARRAY"}
    plain = {one.path_in_schema for one in chunks if any(name.startswith("DELTA") for name in one.encodings)}
    table = pq.ParquetFile(content, metadata=metadata, read_dictionary=sorted(texts - plain))
    repeating = {one.path_in_schema for one in chunks if one.has_dictionary_page} | plain
    for batch in table.iter_batches(
        _PHOTOS_PER_BATCH if plain else _ROWS_PER_BATCH, columns=sorted(texts & repeating)
    ):
        source.check_expansion(size := size + sum(map(_unpacked_bytes, batch.columns)))


def _unpacked_bytes(values: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_unpacked_bytes, values.flatten()))
    return _unpacked_bytes(values.values) if pa.types.is_nested(values.type) else int(values.nbytes)


def photo_column(schema: Any) -> str:
    """Plain bytes, or Hugging Face's pair of `bytes` and `path`; alone, or in a list."""
    held = [one for one in schema if _BYTES.fullmatch(str(one.type)) or "bytes" in _members(one.type)]
    named = [one for one in held if any(word in one.name.lower() for word in _PHOTO_WORDS)]
    return next((one.name for one in named or held if named or _members(one.type)), "")


def _members(kind: Any) -> list[str]:
    kind = getattr(kind, "value_type", kind)
    return [member.name for member in kind] if str(kind).startswith("struct") else []


def _without_bulk(schema: Any, used: set[str]) -> list[str]:
    """The columns, but for bytes and embeddings."""
    names = []
    for one in schema:
        if "binary" in str(one.type):
            names += [f"{one.name}.path"] * ("path" in _members(one.type))
        elif one.name in used or not _EMBEDDING.match(str(one.type)):
            names.append(one.name)
    return names


def _unnamed(source: Source, number: int, is_one_of_many: bool) -> str:
    return f"{source.stem}-{number}" if is_one_of_many else str(number)


def _name(row: dict[str, Any], photo: str, finder: ColumnFinder, unnamed: str) -> tuple[ImageName, str]:
    """Every photo gets a file name, by which it is matched. Also gives the column of its id, if any."""
    columns = finder.find(tuple(name for name in row if name != photo))
    stated = row[photo].get("path") if isinstance(row.get(photo), dict) else None
    names = [row.get(columns.roles.get("file_name", "")), stated]
    file_name = next((name for name in names if isinstance(name, str) and is_image_name(name)), None)
    id_column = columns.roles.get("image_id", "")
    # Beside a file name and a single caption, or COCO's file name, `id` numbers the caption.
    is_whole = any(isinstance(row[name], list) for name in columns.captions)
    if not file_name or (is_whole and not coco_id(ImageName(None, file_name).stem)):
        keys = [] if file_name else [columns.roles.get("file_name"), "__key__", "key"]
        id_column = id_column or next((name for name in [columns.bare_id, *keys] if name in row and name), "")
    image_id = as_text(row.get(id_column)).strip()
    if is_image_name(image_id):
        return ImageName(None, file_name or image_id), id_column
    return ImageName(image_id or None, file_name or f"{image_id or unnamed}.jpg"), id_column
