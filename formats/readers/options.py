"""The options of reading inputs. Every command's flags load this, so it imports little."""

import math
from dataclasses import dataclass

from capscope.base.errors import InputError
from capscope.base.options import Options, option, path_or_url
from capscope.formats.readers.layouts import LAYOUTS


@dataclass(frozen=True)
class ReferenceOptions(Options):
    """How a file of references is read."""

    split: str | None = option(
        None, "The splits of the references to use, as in Karpathy's files, joined by commas."
    )
    reference_columns: dict[str, str] = option(
        {}, "A column of the references.", flag="--reference-column", metavar="ROLE=NAME"
    )
    reference_where: dict[str, str] = option(
        {}, "Keep the references' rows that have this value. Repeatable.", metavar="COLUMN=VALUE"
    )
    reference_box_format: str | None = option(
        None, "Such as xywh or xyxy, for references whose boxes state none.", metavar="FORMAT"
    )


@dataclass(frozen=True)
class PredictionOptions(Options):
    """What a file of predictions does not say of itself."""

    min_score: float | None = option(
        None, "Keep captions that score above this. By default only DenseCap's are cut, at -4."
    )
    box_format: str | None = option(None, "Such as xywh or xyxy, in place of the layout's.")
    columns: dict[str, str] = option(
        {}, "A column of the predictions, or a dotted path. Repeatable.", flag="--column", metavar="ROLE=NAME"
    )
    image_size: int | None = option(
        None, "Longer side that DenseCap resized to. By default the file's, or 720."
    )
    image_id: str | None = option(None, "The image, for a file that describes a single one.")
    layout: str | None = option(
        None, f"The file's layout: {', '.join(LAYOUTS)}. By default told by content.", metavar="NAME"
    )
    raw: bool = option(
        False, "Keep texts as written, with their reasoning, special tokens, Markdown and boxes."
    )
    where: dict[str, str] = option(
        {}, "Keep the rows that have this value. Repeatable.", metavar="COLUMN=VALUE"
    )
    questions: str | None = option(
        None,
        "What was asked, for answers that name no image. By default LLaVA's questions beside them.",
        metavar="FILE",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "columns", dict(self.columns or {}))
        object.__setattr__(self, "where", dict(self.where or {}))
        object.__setattr__(self, "questions", self.questions and str(path_or_url(self.questions)))
        if self.layout is not None:
            if self.layout.lower() not in LAYOUTS:
                raise InputError(f"--layout {self.layout}: choose one of {', '.join(LAYOUTS)}")
            object.__setattr__(self, "layout", self.layout.lower())
        if self.box_format is not None:
            from capscope.formats.geometry.boxes import check_box_format

            check_box_format(self.box_format)
        if self.min_score is not None and math.isnan(self.min_score):
            raise InputError("--min-score must be a number")
        if self.image_size is not None and self.image_size < 1:
            raise InputError("--image-size must be at least 1")

    def __hash__(self) -> int:
        return hash(
            tuple(frozenset(one.items()) if isinstance(one, dict) else one for one in vars(self).values())
        )
