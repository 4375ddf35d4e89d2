"""What a user asks for. Flags, the API's arguments and the Prefect UI's form all follow from these."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, ClassVar, Literal, TypeVar, get_args

from capscope.analyses.registry import built_in
from capscope.base.errors import InputError
from capscope.base.options import (
    Options,
    as_json,
    chosen_options,
    default_of,
    local_path,
    option,
    options_of,
    path_or_url,
)
from capscope.base.secrets import concealed, masked, values_of, with_texts
from capscope.flows.executors.cluster_options import Cluster
from capscope.formats.readers.options import PredictionOptions, ReferenceOptions
from capscope.formats.records import Exif
from capscope.models.backends.registry import BUILT_IN, full_name
from capscope.models.judging.choice import KEY_VARIABLES, judge_name
from capscope.models.settings import CaptionSettings
from capscope.warehouse.layout import DEFAULT_FOLDER, FOLDER_VARIABLE, STORED_INPUT, Warehouse
from capscope.warehouse.runs import RunRecord, load_run

VISUAL_GENOME = "visual-genome"
Preset = Literal["pascal50s", "coco-val2014", "coco-val2017"]
PRESETS = get_args(Preset)
ExecutorName = Literal["auto", "prefect", "inline"]
# What a run keeps when a later call leaves it out, each with the options that say how it is read.
KEPT_INPUTS = {
    "references": ("max_references", *options_of(ReferenceOptions)),
    "objects": (),
    "training_captions": ("training_split", "training_columns", "training_where"),
    "cider_corpus": (),
    "images": (),
}
_DROPPABLE = "references, objects, training-captions, cider-corpus, images, or an inherited judge"
_Group = TypeVar("_Group", bound=type)


def _with_options_of(kinds: Iterable[type]) -> Callable[[_Group], _Group]:
    def add(group: _Group) -> _Group:
        for name, one in (pair for kind in kinds for pair in options_of(kind).items()):
            if not (hasattr(group, name) or one.metadata.get("derived")):
                group.__annotations__[name] = one.type
                setattr(group, name, option(default_of(one), **one.metadata))
        return group

    return add


def inputs_named(without: Iterable[str]) -> list[str]:
    """As `KEPT_INPUTS` spells them. A text may join several by commas."""
    names = [one.strip().lower().replace("-", "_") for text in without for one in text.split(",")]
    if unknown := [one for one in names if one not in (*KEPT_INPUTS, "judge")]:
        raise InputError(f"--without {unknown[0]}: name {_DROPPABLE}")
    return names


def _as_stored(options: dict[str, Any]) -> dict[str, Any]:
    """A model gets the same values here as on a worker and in a rerun."""

    def as_text(value: object) -> str:
        if isinstance(value, PurePath):
            return str(local_path(str(value)))
        raise InputError(f"a model's option must be a path or what JSON can hold, not {type(value).__name__}")

    return dict(json.loads(json.dumps(options, default=as_text)))


@dataclass(frozen=True)
@_with_options_of(BUILT_IN.values())
class ModelOptions(CaptionSettings):
    """How the model captions. A run keeps these for good."""

    reference_boxes: bool = option(False, "Caption the references' boxes, not the model's own.")
    model_options: dict[str, Any] = option(
        {},
        "An option of your own model or of a hub model's image processor, or a field of a served model's "
        "requests. A value env:NAME is that environment variable's. Repeatable.",
        flag="--model-option",
        metavar="NAME=VALUE",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "model_options", concealed(_as_stored(self.model_options), "model"))


@dataclass(frozen=True)
@_with_options_of(found.kind for found in built_in().values())
class AnalysisOptions(ReferenceOptions):
    """How references and training captions are read and used. Changing these never repeats inference."""

    objects: Path | None = option(
        None,
        "What the images show, for CHAIR: COCO's instances, or each image's id with its objects' names.",
        metavar="FILE",
        may_be_url=True,
    )
    max_references: int | None = option(None, "Use a seeded sample of each image's references.", ge=1)
    training_split: str | None = option(
        None, "The splits of the training captions, joined by commas. By default train and restval."
    )
    training_columns: dict[str, str] = option(
        {}, "A column of the training captions.", flag="--training-column", metavar="ROLE=NAME"
    )
    training_where: dict[str, str] = option(
        {}, "Keep the training captions' rows that have this value. Repeatable.", metavar="COLUMN=VALUE"
    )
    analysis_options: dict[str, Any] = option(
        {},
        "An option of an analysis of your own. A value env:NAME is that environment variable's. Repeatable.",
        flag="--analysis-option",
        metavar="NAME=VALUE",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "analysis_options", concealed(self.analysis_options, "analysis"))
        if judge := vars(self)["judge"]:
            object.__setattr__(self, "judge", judge_name(judge))
        if (options := vars(self)["judge_options"]) != masked(options):
            raise InputError(f"--judge-option is stored, so it takes no key: set {KEY_VARIABLES[0]}")

    def with_implied(self, analyses: Iterable[str]) -> list[str]:
        """Any of the judge's options turns it on."""
        is_implied = any(name.startswith("judge") for name in chosen_options(self))
        return [*analyses, *["judge"] * (is_implied and "judge" not in analyses)]


@dataclass(frozen=True, kw_only=True)
class Request(Options):
    images: Path | None = option(
        None, "The folder of images, or WebDataset or Parquet files.", metavar="DIR", may_be_url=True
    )
    references: Path | None = option(None, "Reference captions.", metavar="FILE", may_be_url=True)
    training_captions: str | None = option(
        None, "The model's training captions, for novelty, or visual-genome.", metavar="FILE"
    )
    name: str | None = option(
        None,
        "The run's name in the warehouse. By default its input's.",
        metavar="RUN",
        min_length=1,
        max_length=200,
    )
    warehouse: Path = option(
        Path(DEFAULT_FOLDER), "The warehouse folder.", metavar="DIR", envvar=FOLDER_VARIABLE
    )
    limit: int | None = option(None, "Take only the first so many images.", ge=1)
    shard_size: int | None = option(None, "Images to a shard of the slowest stage.", ge=1)
    replace: bool = option(
        False, "Make the run anew, also with another model or other settings. A served model is asked again."
    )
    without: list[str] = option(
        [],
        f"Drop an input that the run has kept: {_DROPPABLE}. Repeatable.",
        metavar="INPUT",
    )
    labels: dict[str, str | int | float] = option(
        {}, "A label of the run, such as step=2000. Repeatable.", flag="--label", metavar="NAME=VALUE"
    )
    analyses: list[str] = option(
        [], "Add an analysis, or those of your file. Repeatable.", flag="--analysis", metavar="NAME|FILE.py"
    )
    exif: Exif | None = option(
        None,
        "Turn photos upright by their EXIF tag, or not. By default apply, except for DenseCap's results.",
    )
    analysis: AnalysisOptions = AnalysisOptions()
    cluster: Cluster = Cluster()

    def __post_init__(self) -> None:
        super().__post_init__()
        if corpus := _as_text(self.training_captions or ""):
            named = VISUAL_GENOME if corpus.lower() == VISUAL_GENOME else str(path_or_url(corpus))
            object.__setattr__(self, "training_captions", named)
        files = [
            str(local_path(one)) if one.lower().endswith(".py") else one
            for one in map(_as_text, self.analyses)
        ]
        object.__setattr__(self, "analyses", self.analysis.with_implied(files))
        object.__setattr__(self, "without", inputs_named(self.without))
        object.__setattr__(self, "labels", {name: str(value) for name, value in self.labels.items()})

    def secrets(self) -> dict[str, str]:
        """The values of the environment variables that its options name."""
        return values_of(self.analysis.analysis_options)


@dataclass(frozen=True, kw_only=True)
class RunRequest(Request):
    preset: Preset | None = option(
        None, "A standard data set, downloaded unless images and references are named."
    )
    model: str = option(
        "starter",
        "starter, densecap (the authors' checkpoint, downloaded), a path, hf:NAME, openai:NAME, "
        "or python:FILE.py:FUNCTION.",
        metavar="M",
    )
    from_run: str | None = option(
        None, "Caption the images of this run again, into a new one.", flag="--from", metavar="RUN"
    )
    only: str | None = option(
        None, "With --from: those whose row of caption_analysis meets this SQL.", metavar="CONDITION"
    )
    mirror: bool = option(False, "Also caption each image mirrored, and measure how much the tuples change.")
    retry_rejected: bool = option(False, "Try again the images that were rejected before.")
    captioning: ModelOptions = ModelOptions()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "model", concealed(full_name(_as_text(self.model)), "model"))
        if self.only is not None and not (self.from_run and self.only.strip()):
            raise InputError("--only takes a condition on the captions of the run that --from names")

    def secrets(self) -> dict[str, str]:
        return super().secrets() | values_of([self.model, self.captioning.model_options])

    @property
    def is_raw(self) -> bool:
        return "raw" in chosen_options(self.captioning)

    @property
    def run(self) -> str:
        if self.from_run:
            return self.name or f"{self.from_run}-again"
        return self.name or self.preset or (self.images.resolve().name if self.images else "") or "run"


@dataclass(frozen=True, kw_only=True)
class ImportRequest(Request):
    predictions: Path = option(..., "Another model's output: a file or a folder.", may_be_url=True)
    layout: PredictionOptions = PredictionOptions()

    @property
    def is_raw(self) -> bool:
        return self.layout.raw

    @property
    def run(self) -> str:
        return self.name or self.predictions.name.removesuffix(".gz").rsplit(".", 1)[0] or "import"


@dataclass(frozen=True, kw_only=True)
class CurateRequest(Request):
    runs: list[str] = option(
        ..., "The runs to choose from. Between captions that are as good, the first wins."
    )
    name: str = option(..., "The new run's name.", metavar="RUN", min_length=1, max_length=200)
    keep: str | None = option(
        None, "Keep only captions whose row of caption_analysis meets this SQL.", metavar="CONDITION"
    )
    prefer: str | None = option(
        None, "SQL over caption_analysis. Of a photo's captions, the highest wins.", metavar="EXPRESSION"
    )
    trim: bool = option(False, "Remove cut-off tails, repeats, and sentences that were judged false.")
    # Its runs bring these along.
    images: ClassVar[Any] = None  # type: ignore[misc]
    references: ClassVar[Any] = None  # type: ignore[misc]
    limit: ClassVar[Any] = None  # type: ignore[misc]
    exif: ClassVar[Any] = None  # type: ignore[misc]
    is_raw: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.runs:
            raise InputError("name the runs to choose from")
        if blank := [
            name
            for name in ("keep", "prefer")
            if not (getattr(self, name) or name).strip() or getattr(self, name) == ""
        ]:
            raise InputError(f"--{blank[0]} is empty: give it SQL, or leave it out")
        if self.without or chosen_options(self.analysis).keys() & {"objects", *KEPT_INPUTS["references"]}:
            raise InputError("a curated run has the references and objects of its sources, as they were read")

    @property
    def run(self) -> str:
        return self.name


@dataclass(frozen=True, kw_only=True)
class RerunRequest(Options):
    name: str = option(..., "The run's name in the warehouse.")
    warehouse: Path = option(Path(DEFAULT_FOLDER), "The warehouse folder.")
    cluster: Cluster = Cluster()
    retry_rejected: bool = option(False, "Try again the images that were rejected before.")
    replace: ClassVar[bool] = False

    @property
    def run(self) -> str:
        return self.name

    def stored(self) -> tuple[RunRecord, type["AnyRequest"], dict[str, Any]]:
        """The run, and its latest request for the warehouse where it is now.

        By default the work is done where it was done before.
        """
        record = load_run(warehouse := Warehouse.open(self.warehouse), self.name)
        values = with_inputs_in(warehouse, record.request)
        values |= {"name": record.run, "warehouse": self.warehouse, "replace": False}
        values |= {"cluster": as_json(self.cluster)} if self.cluster != Cluster() or record.bundle else {}
        if "predictions" in values or "runs" in values:
            return record, ImportRequest if "predictions" in values else CurateRequest, values
        return record, RunRequest, values | {"retry_rejected": self.retry_rejected}


AnyRequest = RunRequest | ImportRequest | CurateRequest


def _as_text(name_or_file: str | Path) -> str:
    """A `Path` is a file, also where it is called like a model or a corpus."""
    return str(path_or_url(name_or_file)) if isinstance(name_or_file, Path) else name_or_file


def with_inputs_in(warehouse: Warehouse, request: dict[str, Any]) -> dict[str, Any]:
    """Records that were given in memory lie in the warehouse, which may have moved."""

    def moved(text: str) -> str:
        here = warehouse.inputs_folder / Path(text).name
        return str(here) if STORED_INPUT.search(text) and here.exists() else text

    return dict(with_texts(request, moved))
