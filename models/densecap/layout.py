"""The sizes and choices that define one DenseCap network."""

from pydantic import BaseModel, PositiveInt


class Layout(BaseModel, frozen=True, extra="forbid"):
    """Stored in a checkpoint's header.

    Attributes:
        encoder: A pretrained encoder's name, or the widths of the original VGG-16's 13 convolutions.
        encoder_stored: Whether the checkpoint holds the encoder's weights. If not, they load by name.
        reduced_channels: The width of a 1x1 convolution after the encoder, if there is one.
        anchors: Widths and heights, in pixels of the resized image.
        grid: Regions are sampled at grid x grid points.
        shortcuts: Append the mean of the encoder's own features in a region to its code, and show the
            decoder the code at every word. Captions are then learned in far fewer steps.
        original_geometry: Sample regions as the original does, up to half a cell off, and let final
            boxes leave the image.
    """

    encoder: str | tuple[PositiveInt, ...]
    encoder_stored: bool
    reduced_channels: PositiveInt | None
    proposal_width: PositiveInt
    anchors: tuple[tuple[float, float], ...]
    grid: PositiveInt
    fc6_width: PositiveInt
    code_width: PositiveInt
    embedding_width: PositiveInt
    state_width: PositiveInt
    max_words: PositiveInt
    shortcuts: bool = False
    original_geometry: bool
