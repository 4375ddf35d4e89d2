"""Lists the image files of a folder."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.sources import as_given, fixed_part, is_image_name, matching_files, visible_files
from capscope.formats.naming.embedded import embedded_photos, may_hold_photos
from capscope.formats.naming.ids import ImageIndex, ImageName
from capscope.formats.readers.shard_scan import TEXTS
from capscope.formats.records import Dataset, ImageEntry, Rejection


def list_images(folder: Path) -> Dataset:
    """Every image at any depth, by path, named by its stem. Stems may still collide.

    Where there are no image files, those inside WebDataset shards and Parquet files count.
    """
    folder = as_given(folder)
    if (matches := matching_files(folder)) or folder.is_dir():
        root, files = fixed_part(folder), matches or visible_files(folder)
    elif folder.is_file() and (is_image_name(folder.name) or may_hold_photos(folder)):
        root, files = folder.parent, [folder]
    else:
        problem = (
            "not a folder of images; unpack it if it is an archive" if folder.exists() else "no such folder"
        )
        raise InputError(f"{folder}: {problem}")
    dataset = Dataset()
    others = []
    depth = len(root.parts)
    for file in files:
        name = "/".join(file.parts[depth:])
        printable = name.encode(errors="replace").decode()
        if not is_image_name(name):
            others.append(printable)
        elif printable != name:
            dataset.rejected.append(Rejection(str(folder), printable, "the file's name is not UTF-8"))
        else:
            dataset.images.append(ImageEntry(ImageName(None, name).stem, name, file.absolute()))
    if not dataset.images:
        dataset = embedded_photos(list(filter(may_hold_photos, files)), not folder.is_file())
        if dataset.images:
            return dataset
        for source, record, reason in dataset.rejected[:1]:
            raise InputError(f"{source}: no usable photos; {record}: {reason}")
        raise InputError(f"{folder}: no images in this {'folder or below it' if folder.is_dir() else 'file'}")
    if others:
        dataset.warnings.append(
            f"{folder}: {len(others):,} files are not named as images, such as {others[0]!r}"
        )
    return dataset


def photos_among(captions: Path, files: list[Path]) -> Dataset | None:
    """Those that a file or folder of captions holds itself: in shards, beside texts, or as an imagefolder."""
    photos = {str(file).rpartition(".")[0] for file in files if is_image_name(file.name)}
    has_own = any(
        _is_text_of(file, photos) or file.stem == "metadata" if photos else may_hold_photos(file)
        for file in files
    )
    with suppress(InputError):  # the reader of the captions names any fault
        return list_images(captions) if has_own else None
    return None


def _is_text_of(file: Path, photos: set[str]) -> bool:
    stem, _, suffix = str(file).rpartition(".")
    return suffix.lower() in TEXTS and not photos.isdisjoint([stem, stem.rpartition(".")[0]])


def moved_paths(photos: Path) -> Callable[[str, str | None, str | None], str | None]:
    """From an image's id, file name and former path to its path among these photos, if it is there."""
    files = index_files(list_images(photos))

    def path_of(image_id: str, file_name: str | None, former: str | None) -> str | None:
        return str(found.path) if (found := files.find(ImageName(image_id, file_name))) else former

    return path_of


def index_files(files: Dataset) -> ImageIndex:
    """Only a photo from a shard can have an id other than its stem."""
    named = ((ImageName(None, file.file_name), file) for file in files.images)
    return ImageIndex(
        (name if name.stem == file.image_id else name._replace(image_id=file.image_id), file)
        for name, file in named
    )
