"""What a user asks for. The option groups are also the sections of the Prefect UI's form."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt

from capscope.formats.datasets import load_dataset
from capscope.formats.records import Dataset
from capscope.models.settings import CaptionSettings
from capscope.warehouse.layout import DEFAULT_FOLDER
from capscope.warehouse.runs import RunRecord

AUTHORS_MODEL = "densecap"
VISUAL_GENOME = "visual-genome"
Preset = Literal["pascal50s", "coco-val2014", "coco-val2017"]
PRESETS = get_args(Preset)
_MAX_NAME_LENGTH = 200
_DEFAULTS = CaptionSettings()

# Workers and later retries start in other folders.
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def _name_or_path(*names: str) -> BeforeValidator:
    """A file that is called like one of the names is written with a folder, as in ./starter."""
    return BeforeValidator(
        lambda text: (
            str(text).lower() if str(text).lower() in names else str(Path(text).expanduser().absolute())
        )
    )


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)


class Captioning(_Strict):
    """How the model captions. A run keeps these for good."""

    proposals: int = Field(
        default=_DEFAULTS.proposals, description="Regions that the proposal network passes on."
    )
    min_score: float = Field(
        default=_DEFAULTS.min_score, description="Keep the regions that score above this."
    )
    final_nms: float = Field(default=_DEFAULTS.final_nms, description="IoU of the final NMS; 0 turns it off.")
    image_size: int | None = Field(
        default=None, description="Longer side of the resized image; else the model's own."
    )
    beams: int | None = Field(default=None, description="Width of the beam search; else the model's own.")
    length_penalty: float = Field(
        default=_DEFAULTS.length_penalty, description="For beam search; 0 turns it off."
    )
    precision: str = Field(
        default=_DEFAULTS.precision, description="float32; or, faster, int8 on CPU or bfloat16 on GPU."
    )
    reference_boxes: bool = Field(
        default=False, description="Caption the references' boxes, not the model's own."
    )

    def settings(self) -> CaptionSettings:
        return CaptionSettings(**self.model_dump(exclude={"reference_boxes"}))


class PredictionLayout(_Strict):
    """What a file of predictions does not say of itself."""

    min_score: float | None = Field(
        default=None, description="Keep scores above this; else only DenseCap's are cut."
    )
    box_format: str | None = Field(default=None, description="Such as xywh or xyxy; else the layout's own.")
    image_size: int | None = Field(
        default=None, description="Longer side that DenseCap resized to; else the file's."
    )
    image_id: str | None = Field(
        default=None, description="The image, for a file that describes a single one."
    )
    columns: dict[str, str] = Field(
        default={}, description="The column for a role, where its name is not usual."
    )


class Analysis(_Strict):
    """How references and training captions are read and used. Changing these never repeats inference."""

    max_references: PositiveInt | None = Field(
        default=None, description="Use a seeded sample of each image's."
    )
    split: str | None = Field(
        default=None, description="The split of the references to use, as in Karpathy's files."
    )
    training_split: str | None = Field(default=None, description="The split of the training captions to use.")
    cider_corpus: AbsolutePath | None = Field(
        default=None, description="References for CIDEr's document frequencies."
    )
    paraphrases: AbsolutePath | None = Field(
        default=None, description="METEOR's table; else the meteor extra's."
    )
    selector: AbsolutePath | None = Field(
        default=None, description="A fitted caption selector; else the shipped one."
    )
    reference_columns: dict[str, str] = Field(default={}, description="The references' column for a role.")
    training_columns: dict[str, str] = Field(
        default={}, description="The training captions' column for a role."
    )


class Cluster(_Strict):
    """Where the work is done. It does not change the results."""

    dask_address: str | None = Field(
        default=None, description="An existing Dask scheduler; else a local cluster."
    )
    workers: PositiveInt | None = Field(
        default=None, description="Local workers; else from cores, memory and GPUs."
    )
    device: Literal["cpu", "cuda"] | None = Field(
        default=None, description="By default a GPU, if there is one."
    )


class Request(_Strict):
    name: Annotated[str, Field(min_length=1, max_length=_MAX_NAME_LENGTH)] | None = None
    warehouse: AbsolutePath = Path(DEFAULT_FOLDER)
    images: AbsolutePath | None = None
    references: AbsolutePath | None = None
    training_captions: Annotated[str, _name_or_path(VISUAL_GENOME)] | None = None
    limit: PositiveInt | None = None
    shard_size: PositiveInt | None = None
    replace: bool = False
    analysis: Analysis = Analysis()
    cluster: Cluster = Cluster()


class RunRequest(Request):
    preset: Annotated[Preset, BeforeValidator(str.lower)] | None = None
    model: Annotated[str, _name_or_path("starter", AUTHORS_MODEL)] = "starter"
    mirror: bool = False
    captioning: Captioning = Captioning()

    @property
    def run(self) -> str:
        return self.name or self.preset or (self.images.resolve().name if self.images else "") or "run"


class ImportRequest(Request):
    predictions: AbsolutePath
    layout: PredictionLayout = PredictionLayout()

    @property
    def run(self) -> str:
        return self.name or self.predictions.name.removesuffix(".gz").rsplit(".", 1)[0] or "import"


class TrainingData(_Strict):
    images: AbsolutePath
    references: AbsolutePath
    split: str | None = None
    reference_columns: dict[str, str] = {}
    limit: PositiveInt | None = None

    def load(self) -> Dataset:
        dataset = load_dataset(self.images, self.references, columns=self.reference_columns, split=self.split)
        return replace(dataset, images=dataset.images[: self.limit])


def stored_request(record: RunRecord, warehouse: Path, cluster: Cluster | None) -> RunRequest | ImportRequest:
    """A run's latest request again, for the warehouse where it is now."""
    changes = {"name": record.run, "warehouse": warehouse, "replace": False} | (
        {"cluster": cluster} if cluster else {}
    )
    kind = ImportRequest if "predictions" in record.request else RunRequest
    return kind.model_validate(record.request | changes)
