"""Reading one WebDataset shard of an import, in place and in one pass."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from capscope.base.errors import InputError
from capscope.base.options import validated
from capscope.base.remote import located, version_of
from capscope.formats.naming.embedded import embedded_photos
from capscope.formats.predictions import Predictions
from capscope.formats.readers.options import PredictionOptions
from capscope.formats.records import Dataset, Exif, Rejection, file_rejected
from capscope.tasks.listed_pieces import listed_schema
from capscope.tasks.manifest import imported_rows
from capscope.tasks.pieces import write_piece
from capscope.tasks.plan import Plan, Shard


def open_shard(file: Path, layout: PredictionOptions, exif: Exif | None, *, with_photos: bool) -> Predictions:
    photos = Dataset()
    with suppress(InputError):  # the reader of the captions names the fault
        photos = embedded_photos([file], True, is_noted=False) if with_photos else photos
    return Predictions(file, photos, None, layout, exif)


def read_shard(plan: Plan, shard: Shard, given: pa.Table, on_progress: Callable[[int], None]) -> None:
    [(path, version)] = (row.values() for row in given.to_pylist())
    file, options = located(path), plan.stages[shard.work].options
    rows, rejected, warnings = [], list[Rejection](), []
    try:
        layout = validated(PredictionOptions, options["layout"])
        predictions = open_shard(file, layout, plan.exif, with_photos=options["with_photos"])
        listed = imported_rows(plan, predictions.with_answers(), options["max_references"], rejected)
        rows = [outcome | image for outcome, image in listed]
        rejected, warnings = predictions.rejected + rejected, predictions.warnings
    except InputError as error:
        rejected = [file_rejected(path, error)]
    if version_of(file) != version:
        raise OSError(f"{file} changed while the run was under way")
    write_piece(
        shard.piece, pa.Table.from_pylist(rows, listed_schema()), rejected=rejected, warnings=warnings
    )
