"""What `export` is asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from capscope.base.errors import InputError
from capscope.base.options import Options, option
from capscope.flows.executors.cluster_options import Cluster
from capscope.warehouse.layout import DEFAULT_FOLDER, FOLDER_VARIABLE

Format = Literal["coco", "densecap", "csv", "parquet", "sidecar", "imagefolder", "webdataset", "bundle"]
_BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".parquet": "parquet",
    ".tar": "webdataset",
    ".bundle": "bundle",
}


@dataclass(frozen=True, kw_only=True)
class ExportRequest(Options):
    run: str = option(..., "The run's name.")
    format: Format | None = option(
        None, "By default by --out's extension; else coco for one caption an image, or densecap."
    )
    out: Path | None = option(
        None,
        "A file or a folder, or its URL. By default here, under the run's name.",
        metavar="PATH",
        may_be_url=True,
    )
    with_photos: bool = option(False, "For parquet: write a data set with the photos, and not the analyses.")
    overwrite: bool = option(False, "Replace captions and shards that this export has not written itself.")
    selected: bool = option(False, "Only the captions that the selector picks.")
    split: str | None = option(None, "For the COCO server's file name, such as test2014.")
    images: Path | None = option(
        None, "Where the photos are, if they have moved.", metavar="DIR", may_be_url=True
    )
    shard_size: int | None = option(
        None, "Photos to a shard. By default those of one shard of the source.", ge=1
    )
    warehouse: Path = option(
        Path(DEFAULT_FOLDER), "The warehouse folder.", metavar="DIR", envvar=FOLDER_VARIABLE
    )
    cluster: Cluster = Cluster()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.format is None:
            by_suffix = self.out and not self.out.is_dir() and _BY_SUFFIX.get(self.out.suffix.lower())
            object.__setattr__(self, "format", by_suffix or ("parquet" if self.with_photos else None))
        if self.with_photos and not self.has_photos:
            raise InputError(
                f"--format {self.format} holds no photos: choose parquet, webdataset or imagefolder"
            )
        if self.selected and self.format == "bundle":
            raise InputError(
                "a bundle holds the whole run: `capscope curate` makes one of the selected captions"
            )

    @property
    def has_photos(self) -> bool:
        return self.format in ("sidecar", "imagefolder", "webdataset", *["parquet"] * self.with_photos)
