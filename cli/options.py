"""The flags that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from capscope.cli.terminal import SummaryFormat
from capscope.formats.errors import InputError
from capscope.models.settings import CaptionSettings
from capscope.warehouse.layout import DEFAULT_FOLDER, FOLDER_VARIABLE

DEFAULT_WAREHOUSE = Path(DEFAULT_FOLDER)
DEFAULTS = CaptionSettings()


class DeviceName(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


WarehouseFolder = Annotated[
    Path, Option("--warehouse", envvar=FOLDER_VARIABLE, metavar="DIR", help="The warehouse folder.")
]
# Every subcommand takes the flag, so that a script can pass it to all.
UnusedWarehouse = Annotated[Path | None, Option("--warehouse", hidden=True)]
Format = Annotated[SummaryFormat, Option("--format", case_sensitive=False, help="How to print the result.")]

Images = Annotated[Path | None, Option(metavar="DIR", help="The folder of images.")]
References = Annotated[Path | None, Option(metavar="FILE", help="Reference captions.")]
TrainingCaptions = Annotated[
    str | None, Option(metavar="FILE", help="The model's training captions, for novelty, or visual-genome.")
]
MaxReferences = Annotated[int | None, Option(min=1, help="Use a seeded sample of each image's references.")]
CiderCorpus = Annotated[
    Path | None, Option(metavar="FILE", help="References to take CIDEr's document frequencies from.")
]
Selector = Annotated[Path | None, Option(metavar="FILE", help="A caption selector that you have fitted.")]
Selected = Annotated[bool, Option("--selected", help="Only the captions that the selector picks.")]
Paraphrases = Annotated[
    Path | None,
    Option(metavar="FILE", help="METEOR's paraphrase table. By default the meteor extra's."),
]
Split = Annotated[str | None, Option(help="The split of the references to use, as in Karpathy's files.")]
TrainingSplit = Annotated[str | None, Option(help="The split of the training captions to use.")]
Columns = Annotated[
    list[str] | None, Option("--column", metavar="ROLE=NAME", help="A column of the predictions. Repeatable.")
]
ReferenceColumns = Annotated[
    list[str] | None, Option("--reference-column", metavar="ROLE=NAME", help="A column of the references.")
]
TrainingColumns = Annotated[
    list[str] | None,
    Option("--training-column", metavar="ROLE=NAME", help="A column of the training captions."),
]
ImportMinScore = Annotated[
    float | None,
    Option(help="Keep captions that score above this. By default only DenseCap's are cut, at -4."),
]
ImportImageSize = Annotated[
    int | None, Option(help="Longer side that DenseCap resized to. By default the file's, or 720.")
]
BoxFormat = Annotated[str | None, Option(help="Such as xywh or xyxy, in place of the layout's.")]
ImageId = Annotated[str | None, Option(help="The image, for a file that describes a single one.")]

RunName = Annotated[str, Argument(metavar="RUN", help="The run's name.")]
Name = Annotated[str | None, Option(metavar="RUN", help="The run's name. By default its input's.")]
Limit = Annotated[int | None, Option(min=1, help="Take only the first so many images.")]
ShardSize = Annotated[int | None, Option(min=1, help="Images to a shard.")]
Replace = Annotated[bool, Option("--replace", help="Replace a run of this name that has other settings.")]
DaskAddress = Annotated[str | None, Option(help="Use this Dask scheduler, not a local cluster.")]
WorkerCount = Annotated[
    int | None, Option("--workers", min=1, help="Local workers. By default from cores, memory and GPUs.")
]

Model = Annotated[
    str, Option(metavar="M", help="starter, densecap (the authors' checkpoint, downloaded), or a path.")
]
Proposals = Annotated[int, Option(help="Regions that the proposal network passes on.")]
MinScore = Annotated[float, Option(help="Keep regions that score above this. Write --min-score=-100.")]
FinalNms = Annotated[float, Option(help="IoU of the final NMS; 0 turns it off.")]
ImageSize = Annotated[
    int | None, Option(help="Longer side of the resized image. By default the model's: 720 for the original.")
]
Beams = Annotated[int | None, Option(help="Width of the beam search; 1 is greedy. By default the model's.")]
LengthPenalty = Annotated[
    float, Option(help="Beams rank by log-probability / length ** this; 0 turns it off.")
]
Precision = Annotated[str, Option(help="float32; or, faster, int8 on a CPU or bfloat16 on a GPU.")]
Device = Annotated[DeviceName | None, Option(case_sensitive=False, help="By default a GPU, if there is one.")]


def column_names(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or []:
        if "=" not in pair:
            raise InputError(f"a column is named as ROLE=NAME, such as caption=text, not {pair!r}")
    return dict(pair.split("=", 1) for pair in pairs or [])
