"""Whether each caption is about its photo, or its box. It cannot tell a true detail from a false one."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from capscope.analyses.base import Context, ImageItem, Row
from capscope.analyses.builtin.phrases import UsesParser
from capscope.analyses.declaration import Column
from capscope.analyses.finding import Finding
from capscope.base.errors import UnavailableError
from capscope.base.hardware import has_bfloat16, usable_gpus
from capscope.base.options import option
from capscope.base.storage import current_hash
from capscope.formats.records import Caption
from capscope.formats.sentences import SENTENCES_SIGNATURE
from capscope.metrics.match.calibration import SHIPPED, Calibration
from capscope.metrics.match.source import DEFAULT_MODEL, ModelSource

if TYPE_CHECKING:
    from PIL.Image import Image

    from capscope.metrics.match.embeddings import Embeddings
    from capscope.metrics.match.meanings import Meanings

_each = partial(Column, per_caption=True)
_finding = partial(Finding, better="higher", source="staging.image_match_by_caption")
_REFERENCES = ("references",)
# These were checked against people's ratings of single sentences.
_rated = partial(_finding, question="good", ranks_paragraphs=False)


class ImageMatch(UsesParser):
    """An image's captions against its photo, by an image-text model."""

    name, level, topic, is_default = "image_match", "image", "Agreement with the pixels", False
    version = 2
    needs, optional = ("images", "references"), ("references",)
    offer = "add --analysis image_match to check the captions against their photos"
    activity, shard_size = "match captions with photos", 200
    # The model uses every core of one process, so only much work repays starting workers.
    seconds_per_image, uses_gpu = 0.02, True
    columns = (
        Column("has_photo", bool, "Whether the photo could be read.", shown=False),
        _each("image_match", float, "Cosine of its embedding and that of its box or photo; of several "
            "sentences, the highest.", label="Match with the pixels"),
        _each("ref_image_match", float,
            "image_match, plus weighted measures of agreement with the references.",
            label="Match with pixels and references"),
        _each("is_probably_wrong", bool, "Whether image_match is below the model's threshold. Null except "
            "for a caption of one ordinary sentence about a whole photo, the kind that it was checked on.",
            label="Probably not of the photo"),
        _each("clip_score", float, "CLIPScore, where the model is a CLIP.", label="CLIPScore"),
        _each("ref_clip_score", float, "RefCLIPScore, where the model is a CLIP.", label="RefCLIPScore"),
        _each("sentence_matches", "struct(image_match double, is_probably_wrong boolean)[]",
            "The same for each of its sentences.", shown=False),
    )  # fmt: skip
    findings = (
        _rated("image_match", "Match with the photo",
            "How close an image-text model puts a caption to its photo or box. It says whether the text is "
            "about the photo, and not whether its details are true.", headline=True, priority=50,
            short_label="match with the photos",
            gist="Whether a text is about its photo, and not whether it is true; higher is better.",
            sentence="The match with the photos, which says what a text is about and not if it is true, "
            "is {}."),
        _rated("ref_image_match", "Match with photo and references",
            "The match with the photo, plus weighted agreement with the references.", needs=_REFERENCES,
            headline=True),
        _rated("probably_wrong_percent", "Probably not of their photo",
            "Captions that match their photo as badly as another photo's would. It is given only where nine "
            "in ten captions are of the kind that the threshold was checked on.",
            "if(count(is_probably_wrong) >= 0.9 * count(image_match), 100 * avg(is_probably_wrong::integer), "
            "null)", "%", better="lower", kinds=("single",), question="true", priority=20,
            headline=True, sentence="{} of the captions are probably not about their photo.",
            short_label="probably off the photo",
            gist="These captions match their photo as badly as another photo's would."),
        _finding("clip_score", "CLIPScore",
            "2.5 times the cosine of caption and photo, or 0 if that is negative."),
        _finding("ref_clip_score", "RefCLIPScore",
            "The harmonic mean of CLIPScore and the cosine with the closest reference.", needs=_REFERENCES),
        _finding("images_without_photo", "Images left out of the match",
            "Their photos are missing or damaged.",
            "select nullif(count(*), 0) from staging.stg_images "
            "anti join (select image_id from staging.image_match where has_photo) using (image_id)", "count",
            better=None, warning="image_match leaves out the images that have no readable photo: {:,.0f}; "
            "put their photos in the folder of --images"),
    )  # fmt: skip

    match_model: str = option(
        DEFAULT_MODEL,
        "A CLIP-like model of the hub, or its folder, for image_match.",
        metavar="NAME",
        may_be_folder=True,
    )
    match_boxes: int = option(10, "How many of an image's best boxes image_match scores.", ge=1)
    match_precision: Literal["auto", "float32", "bfloat16"] = option(
        "auto", "Of image_match's model. auto is bfloat16 where the hardware has it."
    )
    match_calibration: Path | None = option(None, "A file that `capscope train match` made.", metavar="FILE")

    def prepare(self) -> None:
        super().prepare()
        self._calibration  # noqa: B018 (refuses a wrong file before a download)
        self.find_model()

    def find_model(self) -> None:
        self.match_model = self._source.name
        if self.match_precision == "auto":
            gpus = usable_gpus("cpu" if self.planned_device == "cpu" else None)
            self.match_precision = "bfloat16" if has_bfloat16(gpus) else "float32"

    def signature(self) -> str:
        name = "folder" if Path(self.match_model).is_absolute() else self.match_model
        fitted = current_hash(self.match_calibration or SHIPPED)[:12] + (
            "" if self._is_calibrated else "-other"
        )
        text = f"|text:{self._text_source.revision()}" if isinstance(self._text_source, ModelSource) else ""
        return (
            f"image_match:{self.version}|model:{name}@{self._source.revision()}|{self.match_precision}|"
            f"boxes:{self.match_boxes}|calibration:{fitted}{text}|{SENTENCES_SIGNATURE}|"
            f"{self.spice_signature()}"
        )

    def warnings(self, image_ids: Sequence[str], most_captions: int | None) -> list[str]:
        lacks = [
            f"ref_image_match is null: {fault}" for fault in [self._text_source] if isinstance(fault, str)
        ]
        if self._is_calibrated:
            return lacks
        return [
            *lacks,
            f"ref_image_match's weights were fitted for {Path(self._calibration.model).name}, and this "
            f"model has no "
            "threshold for is_probably_wrong: fit both with `capscope train match`",
        ]

    def embeddings(self, find_device: Callable[[], str]) -> "Embeddings":
        from capscope.metrics.match.embeddings import Embeddings

        if "_embeddings" not in vars(self):
            self._embeddings = Embeddings(self._source, self.match_precision, find_device)
        return self._embeddings

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        from capscope.metrics.match.scoring import Matcher
        from capscope.metrics.spice.parser import SHIPPED, load_parser

        matcher = Matcher(
            self.embeddings(lambda: context.device),
            self._calibration,
            lambda texts: load_parser(self.parser or SHIPPED).parse(texts),
            self._meanings,
            is_calibrated=self._is_calibrated,
        )
        for image in items:
            key = image.photo_key
            assert key is not None
            matcher.add(key, partial(_photo, image), self._scored(image.captions), image.reference_texts)
        for image, rows in zip(items, matcher.results(), strict=True):
            lists = {column.name: [row.get(column.name) for row in rows] for column in self.columns[1:]}
            yield lists | {"has_photo": any(rows) or _photo(image) is not None}

    def _scored(self, captions: Sequence[Caption]) -> list[Caption | None]:
        boxed = [place for place, caption in enumerate(captions) if caption.box]
        left_out = set(boxed[self.match_boxes :])
        return [None if place in left_out else caption for place, caption in enumerate(captions)]

    @cached_property
    def _source(self) -> ModelSource:
        return ModelSource.find(self.match_model)

    @cached_property
    def _text_source(self) -> ModelSource | str | None:
        """Or why it cannot be had, which costs only `ref_image_match`."""
        try:
            return ModelSource.of_text_model() if self._calibration.weighs_meaning else None
        except UnavailableError as error:
            return str(error)

    @cached_property
    def _meanings(self) -> "Meanings | None":
        from capscope.metrics.match.meanings import Meanings

        return Meanings(self._text_source) if isinstance(self._text_source, ModelSource) else None

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration.load(self.match_calibration or SHIPPED)

    @property
    def _is_calibrated(self) -> bool:
        return self._calibration.model == self.match_model


def _photo(image: ImageItem) -> "Image | None":
    from capscope.formats.images import UnreadableImageError

    try:
        return image.photo()
    except UnreadableImageError:
        return None
