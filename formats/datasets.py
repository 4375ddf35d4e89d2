"""Lists a data set: a folder of images, a file of references, or the two matched."""

import filecmp
import random
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from capscope.base.errors import InputError
from capscope.formats.naming.folders import index_files, list_images
from capscope.formats.naming.ids import ImageName, collision, no_match
from capscope.formats.readers.options import PredictionOptions, ReferenceOptions
from capscope.formats.records import Caption, Dataset, Exif, ImageEntry, Rejection
from capscope.formats.references import Use, read_references

__all__ = ["load_dataset"]

NO_FILE = "no image file"


def load_dataset(
    images: Path | None,
    references: Path | None,
    *,
    columns: Mapping[str, str] | None = None,
    split: str | None = None,
    box_format: str | None = None,
) -> Dataset:
    """The references' images in their order, matched to the folder's files; or either of the two alone.

    Args:
        columns: the name of the column for a role (`columns.ROLES`), where it is not a usual one.
        split: keeps one split of references that name splits, as Karpathy's do.
        box_format: such as xywh or xyxy, for boxes whose format the file does not state.
    """
    return dataset_of(images, references, ReferenceOptions(split, dict(columns or {}), {}, box_format))


def load_texts(references: Path, options: ReferenceOptions | None = None, *, is_raw: bool = False) -> Dataset:
    """For a job that has no use for boxes, and so need not ask what their format is."""
    return read_references(references, options, None, "apply", "texts", is_raw=is_raw)


def references_for(
    predictions: Path,
    layout: PredictionOptions,
    references: Path,
    options: ReferenceOptions | None,
    photos: Path | None = None,
    exif: Exif = "apply",
    use: Use = "all",
) -> Dataset:
    """One file may be given as both, and then its model's text must not be read as the references."""
    are_files = Path(predictions).is_file() and Path(references).is_file()  # on a disk
    is_same = predictions == references or (are_files and filecmp.cmp(predictions, references, shallow=False))
    return read_references(
        references, options, photos, exif, use, layout.columns if is_same else None, layout.raw
    )


def dataset_of(
    images: Path | None,
    references: Path | None,
    options: ReferenceOptions,
    exif: Exif = "apply",
    measured_on: Path | None = None,
    use: Use = "all",
    *,
    is_raw: bool = False,
) -> Dataset:
    """Like `load_dataset`. Relative boxes are scaled to the photos of `images`, or else of `measured_on`."""
    if references is None:
        if images is None:
            raise InputError("name a folder of images, a file of references, or both")
        return _without_collisions(list_images(images), images)
    if images is None:
        return read_references(references, options, measured_on, exif, use, is_raw=is_raw)
    files = list_images(images)
    listed = read_references(references, options, images, exif, use, is_raw=is_raw)
    return _matched(listed, references, files, images)


def sample_references(entry: ImageEntry, limit: int | None, seed: int = 0) -> tuple[Caption, ...]:
    """At most `limit` references, in their order. The draw depends on the seed and this image alone."""
    if limit is None or len(entry.references) <= limit:
        return entry.references
    drawn = random.Random(f"{seed}:{entry.image_id}").sample(range(len(entry.references)), limit)
    return tuple(entry.references[place] for place in sorted(drawn))


def _without_collisions(files: Dataset, folder: Path) -> Dataset:
    seen: dict[str, ImageEntry] = {}
    for file in files.images:
        if (first := seen.setdefault(file.image_id, file)) is not file:
            raise collision(folder, str(first.file_name), str(file.file_name), file.image_id)
    return files


def _matched(listed: Dataset, references: Path, files: Dataset, folder: Path) -> Dataset:
    index = index_files(files)
    dataset = Dataset([], list(dict.fromkeys(listed.rejected + files.rejected)), listed.warnings)
    owners: dict[Path | None, str] = {}
    for entry in listed.images:
        file = index.find(ImageName(entry.image_id, entry.file_name))
        if file is None:
            reason = f"{NO_FILE} for {entry.file_name or entry.image_id!r} in {folder}"
            dataset.rejected.append(Rejection(str(references), entry.image_id, reason))
        elif (owner := owners.setdefault(file.path, entry.image_id)) != entry.image_id:
            raise InputError(f"{references}: images {owner!r} and {entry.image_id!r} both match {file.path}")
        else:
            dataset.images.append(
                replace(entry, file_name=file.file_name, path=file.path, listed_hash=file.listed_hash)
            )
    if not dataset.images:
        name = ImageName(listed.images[0].image_id, listed.images[0].file_name)
        raise no_match(references, name, folder, ImageName(None, files.images[0].file_name))
    if unlisted := [file for file in files.images if file.path not in owners]:
        dataset.warnings.append(
            f"{len(unlisted):,} of the {len(files.images):,} images in {folder} are not in the references "
            f"and were left out, such as {unlisted[0].file_name!r}"
        )
    return dataset
