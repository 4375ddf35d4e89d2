"""Writing a run in the layouts that other tools read."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from capscope.base.storage import replacing
from capscope.formats.geometry.densecap_frame import DENSECAP_IMAGE_SIZE
from capscope.formats.geometry.densecap_results import densecap_result
from capscope.formats.records import Caption, stored_caption
from capscope.formats.spreadsheet import protect
from capscope.sql import literal
from capscope.warehouse.connection import Connection
from capscope.warehouse.runs import RunRecord

_COCO_SPLIT = re.compile(r"(train|val|test)20\d\d")
_ROWS_PER_FETCH = 1000
_IMAGES = """
select images.image_id, images.file_name, images.width, images.height, images.box_frame,
    list_filter(images.captions,
        lambda kept: not $1 or list_contains(choice_order[:selected_count], kept.rank))
from staging.stg_images as images
left join staging.selections using (run, image_id)
order by images.image_id
"""


class _Image(NamedTuple):
    image_id: str
    file_name: str | None
    size: tuple[int, int] | None
    captions: list[Caption]


def coco_split(connection: Connection, record: RunRecord) -> str | None:
    """Such as val2014, where the run's files or folders name one."""
    [(file_name,)] = connection.sql("select min(file_name) from parts.manifest").fetchall()
    names = [
        file_name,
        *(Path(record.request.get(key) or "").name for key in ("references", "images", "predictions")),
    ]
    return next(
        (match[0] for name in [*names, record.run] if (match := _COCO_SPLIT.search(name or ""))), None
    )


def unconvertible_count(connection: Connection, *, to_resized: bool) -> int:
    """Images whose boxes are in the other frame, and cannot leave it for want of a size."""
    condition = "box_frame = 'source' and width is null" if to_resized else "box_frame = 'resized'"
    return int(connection.sql(f"select count(*) from staging.stg_images where {condition}").fetchall()[0][0])


def write_coco(connection: Connection, path: Path, selected: bool) -> None:
    """The evaluation server wants exactly one caption for every image: the best, or an empty one."""
    results = []
    for image in _images(connection, selected):
        best = image.captions[0] if image.captions else Caption("")
        is_number = re.fullmatch(r"0|[1-9][0-9]*", image.image_id)
        result = {"image_id": int(image.image_id) if is_number else image.image_id, "caption": best.text}
        results.append(
            result
            | {key: value for key, value in (("score", best.score), ("bbox", best.box)) if value is not None}
        )
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(results))


def write_densecap(connection: Connection, record: RunRecord, path: Path, selected: bool) -> None:
    """Ids, sizes and the score cut are added to the original's layout, so that an import loses nothing."""
    image_size = record.settings.get("image_size") or DENSECAP_IMAGE_SIZE
    options = {
        "checkpoint": Path(record.model).name,
        "image_size": image_size,
        "min_score": record.settings.get("min_score"),
        "exif": record.exif,
    }
    with replacing(path) as temporary, temporary.open("w") as file:
        file.write(f'{{"opt": {json.dumps(options)}, "results": [')
        for number, image in enumerate(_images(connection, selected)):
            result: dict[str, Any] = densecap_result(
                image.file_name or image.image_id, image.captions, image.size, image_size
            )
            result["image_id"] = image.image_id
            if image.size:
                result["width"], result["height"] = image.size
            file.write(f"{',' if number else ''}\n{json.dumps(result)}")
        file.write("\n]}\n")


def write_parquet(connection: Connection, path: Path, selected: bool) -> None:
    with replacing(path) as temporary:
        connection.execute(f"copy ({_analysed(selected)}) to {literal(str(temporary))} (format parquet)")


def write_csv(connection: Connection, path: Path, selected: bool) -> None:
    cursor = connection.execute(_analysed(selected))
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(column[0] for column in cursor.description)
        while rows := cursor.fetchmany(_ROWS_PER_FETCH):
            writer.writerows(
                [protect(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
            )


def _analysed(selected: bool) -> str:
    return f"from caption_analysis where {'is_selected' if selected else 'true'} order by image_id, rank"


def _images(connection: Connection, selected: bool) -> Iterator[_Image]:
    cursor = connection.execute(_IMAGES, [selected])
    while rows := cursor.fetchmany(_ROWS_PER_FETCH):
        for image_id, file_name, width, height, frame, kept in rows:
            size = (width, height) if width and height and frame != "resized" else None
            yield _Image(image_id, file_name, size, list(map(stored_caption, kept)))
