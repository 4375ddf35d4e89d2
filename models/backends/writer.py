"""A model whose answers are text to be read: cleaned, searched for boxes, and told from refusals."""

from collections.abc import Generator, Iterator
from dataclasses import field
from typing import TYPE_CHECKING, Any

from capscope.base.errors import InputError
from capscope.base.options import option
from capscope.formats.answers.cleaning import CLEANING_SIGNATURE
from capscope.formats.records import Caption
from capscope.models.answering import regions as sources
from capscope.models.answering.journal import Journal
from capscope.models.answering.reading import Reader, Size
from capscope.models.answering.records import Answered, Question
from capscope.models.backends.base import Backend
from capscope.models.backends.checkpoint import STARTER

if TYPE_CHECKING:
    from PIL.Image import Image

    from capscope.base.fetching import Listener
    from capscope.models.answering.review import Review

_DEFAULT_REGIONS = 10


class Writer(Backend):
    """`proposer` is the version of `regions` that the run was planned with."""

    describes_boxes = True

    regions: str | None = option(
        None,
        "Describe each box of starter (also if no source is named), of a detector hf:NAME, or of references.",
        metavar="[SOURCE]",
        bare=STARTER,
    )
    max_regions: int | None = option(
        None,
        f"The most proposed boxes to describe in an image. By default {_DEFAULT_REGIONS}.",
        ge=1,
        le=1000,
    )
    raw: bool = option(
        False, "Keep texts as written, with their reasoning, special tokens, Markdown and boxes."
    )
    box_format: str | None = option(
        None, "How the model writes boxes, such as xyxy-1000, if that is not known."
    )
    proposer: str | None = field(default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.regions = self.regions and sources.source_name(self.regions)
        if self.max_regions and not self.proposes:
            raise InputError("--max-regions needs --regions with a model that proposes them")
        if self.box_format:
            from capscope.formats.geometry.boxes import check_box_format

            check_box_format(self.box_format)

    @property
    def proposes(self) -> bool:
        return bool(self.regions) and self.regions != sources.REFERENCES

    @property
    def most_regions(self) -> int:
        return self.max_regions or _DEFAULT_REGIONS

    def take_given_boxes(self, is_asked: bool) -> bool:
        """`--reference-boxes` and `--regions references` are one. Returns whether either holds."""
        if is_asked and self.proposes:
            raise InputError(f"the boxes are given, so --regions {self.regions} has none to propose")
        if is_asked:
            self.regions = sources.REFERENCES
            self.__post_init__()
        return self.regions == sources.REFERENCES

    def prepare(self, listener: "Listener") -> None:
        self.proposer = sources.prepared_source(self.regions or "", listener) if self.proposes else None

    def settings(self) -> dict[str, Any]:
        chosen = {name: getattr(self, name) for name in ("regions", "raw", "box_format")}
        return {name: one for name, one in chosen.items() if one} | (
            {"max_regions": self.most_regions} if self.proposes else {}
        )

    def revision(self) -> str:
        proposer = sources.source_identity(self.proposer) if self.proposer else []
        return repr([self.cleaning(), Writer.settings(self), proposer])

    def cleaning(self) -> str:
        return "raw" if self.raw else CLEANING_SIGNATURE

    def load(self, device: str | None) -> None:
        if self.proposer:
            self._propose = sources.load_proposer(self.proposer, device)

    def propose(self, image: "Image") -> list[Caption]:
        inside = (
            one for one in self._propose(image) if one.box and sources.crop_corners(one.box, image.size)
        )
        return list(inside)[: self.most_regions]

    def askings(self) -> list[Any]:
        """What tells apart the questions about one image or region."""
        return [None]

    def ask(self, questions: Iterator[Question], journal: Journal) -> Generator[Answered, None, None]:
        """Each question as it is answered, in any order."""
        raise NotImplementedError

    @property
    def takes_caption(self) -> bool:
        """Whether its prompt holds each image's present caption."""
        return False

    def prompt_with(self, caption: str) -> str:
        raise NotImplementedError

    def journal_key(self) -> str | None:
        """Names all that decides the answer to a question. None if answers are not kept one by one."""
        return None

    def shown_size(self, size: Size) -> Size:
        return size

    def shown(self, image: "Image", corners: sources.Corners | None) -> "Image":
        from PIL.Image import Resampling

        image = image.crop(corners) if corners else image
        size = self.shown_size(image.size)
        return image if size == image.size else image.resize(size, Resampling.BICUBIC)

    def takes_jpeg(self, size: Size) -> bool:
        """Whether all its questions show a photo of this size whole, and as a JPEG."""
        return False

    def cure_for_reasoning(self) -> str | None:
        """What to pass if it reasons until its tokens are spent. None if it has no such limit."""
        return None

    def reader(self) -> Reader:
        return Reader(self.raw, self.box_format)

    def review(self) -> "Review":
        from capscope.models.answering.review import Review

        return Review(self.reader())
