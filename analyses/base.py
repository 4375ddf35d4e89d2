"""The class that every analysis extends, capscope's own and a user's alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, get_args

from capscope.analyses.declaration import Column, Declaration, Level, captions_read
from capscope.analyses.finding import Finding, check_name
from capscope.analyses.inputs import INPUTS, skipped_name
from capscope.base.configurable import Configurable
from capscope.base.errors import InputError
from capscope.formats.records import Box, Caption

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from PIL.Image import Image

    from capscope.metrics.novelty.index import CorpusIndex
    from capscope.models.answering.journal import Journal
    from capscope.models.backends.prompted import Prompted

Row = dict[str, Any]
READS = ("best", "texts", "captions")  # each holds those before it


UNDECLARED: Any = object()


class _Needed:
    """A field that is `UNDECLARED` for an analysis whose needs lack it. Empty, it would mislead."""

    def __init__(self, need: str, default: Any) -> None:
        self._need, self._default = need, default

    def __get__(self, item: Any, kind: type) -> Any:
        if item is None:
            return self
        if (value := vars(item)[self._need]) is UNDECLARED:
            raise InputError(undeclared(self._need))
        return value

    def __set__(self, item: Any, value: Any) -> None:
        vars(item)[self._need] = self._default if value is self else value


def undeclared(need: str) -> str:
    return f'an analysis that reads the {need} must have "{need}" among its needs, as in needs = ["{need}"]'


class Results(Row):
    def __missing__(self, column: str) -> Any:
        raise InputError(f"an item has no result {column!r}: add the analysis that gives it to `needs`")


class AllResults(Results):
    """Of an analysis that needs no other optionally, so that a default could only hide a slip."""

    def get(self, column: str, default: Any = None, /) -> Any:
        return self[column]


def _needed(need: str, default: Any) -> Any:
    return field(default=_Needed(need, default), repr=False, compare=False)


@dataclass(frozen=True)
class ImageItem:
    """An image, with what the analysis has said that it needs. Results are shared by content, so only an
    analysis of the whole run is told `image_id`. `results` holds the columns of the analyses it needs.
    """

    captions: Sequence[Caption]
    references: Sequence[Caption] = _needed("references", ())
    width: int | None = None
    height: int | None = None
    box_frame: str | None = None
    results: Row = field(default_factory=dict)
    image_id: str | None = None
    objects: Sequence[str] | None = _needed("objects", None)
    _file: tuple[str, str] | None = None

    @property
    def texts(self) -> list[str]:
        return [caption.text for caption in self.captions]

    @property
    def reference_texts(self) -> list[str]:
        return [reference.text for reference in self.references]

    @property
    def photo_key(self) -> str | None:
        """Names the photo's pixels. None without a photo."""
        if self._file is UNDECLARED:
            raise InputError(undeclared("images"))
        return "|".join(self._file[1:]) if self._file else None

    def photo(self) -> "Image":
        from capscope.formats.images import read_listed

        if not self.photo_key or not self._file:
            raise InputError("the image has no photo: see whether `photo_key` is None first")
        return read_listed(Path(self._file[0]), self._file[1]).image


@dataclass(frozen=True)
class CaptionItem:
    """A caption of an image. `results` holds its columns of the analyses that this one needs."""

    text: str
    box: Box | None
    score: float | None
    rank: int
    image: ImageItem
    results: Row


class Context(Protocol):
    """What an analysis may ask of its run, beyond its items."""

    @property
    def corpus(self) -> "CorpusIndex":
        """The training captions, for an analysis that needs `corpus`."""

    @property
    def vocabulary(self) -> set[str] | None:
        """The words that the run's model can say, if it has a list of them."""

    @property
    def device(self) -> str:
        """Where PyTorch should compute: cpu or cuda."""

    @property
    def journal(self) -> "Journal":
        """Where the replies of the analysis's `asked_model` are kept."""

    def has(self, need: str) -> bool:
        """Whether the run has one of the needs that the analysis calls optional."""

    def lookup(self, analysis: str, texts: Iterable[str], columns: Sequence[str] = ()) -> dict[str, Row]:
        """Each text's row of a phrase analysis that this one needs."""

    def connect(self, *queries: str, image_ids: Sequence[str] | None = None) -> "DuckDBPyConnection":
        """For an analysis of the whole run: its rows of the views that these queries name."""

    def skip(self, part: str, reason: str) -> None:
        """For an analysis of the whole run: say why a part of it has no result."""


class Analysis(Configurable):
    """Turns captions into columns and findings. Its options are its fields, declared with `option`.

    Attributes:
        level: what an item is: a distinct text (`phrase`), a `CaptionItem` or an `ImageItem`. At `run`,
            the items are all the run's images, and the result is one row or rows with an `image_id`.
        needs: of references, corpus, images, objects and model; and the names of other analyses.
        optional: those of its needs that it can do without.
        only: SQL that a row of `staging.stg_images` must meet. It has no findings in a run without any.
        closed_form: a query for `image_id` and the stored columns of the images whose values are trivial.
            `compute` is spared those.
        findings: by default the mean of each column of numbers.
        version: raise it when results change through anything but this file, its options or its needs.
        reads: less than `captions` lets more work be shared: their `texts`, or the `best` text alone.
            For phrases, `all` adds the references' texts to the captions'.
        tallies: queries that are run on one batch of images at a time, for findings to select from.
    """

    name: ClassVar[str]
    level: ClassVar[Level] = "caption"
    needs: ClassVar[Sequence[str]] = ()
    optional: ClassVar[Sequence[str]] = ()
    only: ClassVar[str] = ""
    closed_form: ClassVar[str] = ""
    columns: ClassVar[Sequence[Column]] = ()
    findings: ClassVar[Sequence[Finding]] = ()
    topic: ClassVar[str] = ""
    version: ClassVar[int] = 1
    reads: ClassVar[str] = "captions"
    tallies: ClassVar[Mapping[str, str]] = {}
    is_default: ClassVar[bool] = True
    signed_as: ClassVar[Sequence[str]] = ()  # a built-in one's findings rest on these signatures, or its own
    offer: ClassVar[str] = ""  # what a run that could have it is told
    # A task costs Prefect and Dask about half a second, so a shard should take much longer than that.
    shard_size: int = 1_000
    shard_name: ClassVar[str] = ""
    activity: ClassVar[str] = ""
    uses_gpu: bool = False  # taken for granted of a user's analysis that needs images
    seconds_per_image: float = 0  # if it is slow enough to bear on the choice of executor

    planned_device = None  # what --device said, for `prepare`

    def prepare(self) -> None:
        """Check and fill in the options where the run is planned. Workers get them as they are then."""

    def take_object_names(self, names: tuple[str, ...]) -> None:
        """Those of --objects, where COCO's do not cover them. They are known only after `prepare`."""

    def signature(self) -> str | Mapping[str, str]:
        """Names all that decides the results. A worker whose own differs commits nothing."""
        return "|".join([f"{self.name}:{self.version}", *self.described_options()])

    @classmethod
    def bearing_on(cls, finding: str, signature: str) -> str:
        """The part of a built-in analysis's signature that decides one of its findings."""
        return signature

    def asked_model(self) -> "Prompted | None":
        """The model that a built-in analysis asks. The number of workers, and its journal, follow from it."""
        return None

    def standing_note(self) -> str:
        """What should always stand beside its results, and is no fault."""
        return ""

    def warnings(self, image_ids: Sequence[str], most_captions: int | None) -> list[str]:
        """What to know before trusting its results on these images."""
        return []

    def compute(self, items: Any, context: Context) -> Iterable[Row | None]:
        """A dict of column values for each item, in their order. None leaves an item without values."""
        raise NotImplementedError

    @classmethod
    def among(cls, items: Sequence[ImageItem], signatures: Mapping[str, str]) -> dict[str, dict[str, float]]:
        """For a comparison on some of a run's images, where an image's value depends on the others: by
        finding, each one's value among these alone. The items have their best caption and their references.
        """
        return {}

    @classmethod
    def declaration(cls, table: str = "") -> Declaration:
        check_name(getattr(cls, "name", None), f"the analysis {cls.__name__}")
        if cls.level not in get_args(Level):
            raise InputError(f"the level of {cls.name} must be one of {', '.join(get_args(Level))}")
        if isinstance(cls.needs, str):
            raise InputError(f"the needs of {cls.name} must be a list, as in [{cls.needs!r}]")
        for name, kind in (("columns", Column), ("findings", Finding)):
            listed = getattr(cls, name)
            if not isinstance(listed, list | tuple) or not all(isinstance(one, kind) for one in listed):
                raise InputError(f"the {name} of {cls.name} must be a list of {kind.__name__}")
        columns = tuple(replace(c, per_caption=c.per_caption or cls.level == "caption") for c in cls.columns)
        if cls.reads not in (("captions", "all") if cls.level == "phrase" else READS):
            raise InputError(f"{cls.name} must read one of {', '.join(READS)}")
        if cls.reads == "best" and any(column.per_caption for column in columns):
            raise InputError(f"{cls.name} has a value for each caption, so it must read more than the best")
        comment = (cls.__doc__ or cls.name).strip().splitlines()[0]
        bare = Declaration(
            cls.name,
            table or cls.name,
            comment,
            cls.level,
            cls.reads,
            (*cls.needs,),
            columns,
            (),
            cls.tallies,
            (*cls.optional,),
            cls.only,
        )
        findings = cls.findings or [
            Finding(f"{c.name}_mean", f"{c.name}, mean", c.meaning, f'avg("{c.name}")', source=view)
            if (view := bare.view_of(c))
            else Finding(c.name, c.name, c.meaning)
            for c in columns
            if c.shown and c.is_number
        ]
        return replace(bare, findings=tuple(cls._completed(finding, bare) for finding in findings))

    @classmethod
    def _completed(cls, finding: Finding, declared: Declaration) -> Finding:
        named = [column for column in declared.columns if column.name == finding.name]
        view = next(map(declared.view_of, [*named, *declared.columns]), None)
        default = (
            f'avg("{finding.name}")' if view else f'select max("{finding.name}") from parts.{declared.table}'
        )
        inputs = tuple(skipped_name(need) for need in declared.required if need in INPUTS)
        return replace(
            finding,
            formula=finding.formula or default,
            source=finding.source or view or "image_analysis",
            topic=finding.topic or cls.topic or cls.name,
            needs=finding.needs or inputs,
            of_captions=finding.of_captions or captions_read(declared.reads),
            measure=finding.measure or (finding.name if view and not finding.formula else ""),
        )
