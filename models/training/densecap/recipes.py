"""The two ways to train DenseCap: the paper's, and one that learns from a few thousand images on a CPU."""

from dataclasses import dataclass, field

from capscope.formats.geometry.densecap_frame import DENSECAP_IMAGE_SIZE
from capscope.formats.text import MAX_PHRASE_WORDS
from capscope.models.densecap.layout import Layout

_PUBLISHED_ANCHORS = (
    *((45, 90), (90, 45), (64, 64)),
    *((90, 180), (180, 90), (128, 128)),
    *((181, 362), (362, 181), (256, 256)),
    *((362, 724), (724, 362), (512, 512)),
)
_BEST_LOSS_WEIGHTS = {
    "proposal_score": 0.5,
    "proposal_box": 4.0,
    "final_score": 3.0,
    "final_box": 4.0,
    "caption": 0.25,
    "delta_decay": 0.0,
}


@dataclass(frozen=True)
class Recipe:
    """A network's sizes, and how it is trained. The defaults are the best recipe's.

    Attributes:
        original: Prepare boxes, sample regions and optimise as the original does.
        anchor_scale: Multiplies the published anchors, which are also scaled with the image size.
        knee: Where the box losses turn from quadratic to linear.
    """

    original: bool = False
    encoder: str = "facebook/dinov2-small"
    image_size: int = 336
    epochs: int = 4
    learning_rate: float = 1.5e-3
    min_word_count: int = 3
    anchor_scale: float = 0.85
    reduced_channels: int | None = 128
    proposal_width: int = 128
    grid: int = 5
    code_width: int = 512
    decoder_width: int = 256
    dropout: float = 0.1
    knee: float = 0.1
    loss_weights: dict[str, float] = field(default_factory=_BEST_LOSS_WEIGHTS.copy)

    def layout(self, *, fine_tune: bool) -> Layout:
        scale = self.anchor_scale * self.image_size / DENSECAP_IMAGE_SIZE
        return Layout(
            encoder=self.encoder,
            encoder_stored=fine_tune,
            reduced_channels=self.reduced_channels,
            proposal_width=self.proposal_width,
            anchors=tuple((width * scale, height * scale) for width, height in _PUBLISHED_ANCHORS),
            grid=self.grid,
            fc6_width=self.code_width,
            code_width=self.code_width,
            embedding_width=self.decoder_width,
            state_width=self.decoder_width,
            max_words=MAX_PHRASE_WORDS,
            shortcuts=not self.original,
            original_geometry=self.original,
        )


RECIPES = {
    "best": Recipe(),
    "published": Recipe(
        original=True,
        encoder="vgg16",
        image_size=DENSECAP_IMAGE_SIZE,
        epochs=8,
        learning_rate=1e-5,
        min_word_count=15,
        anchor_scale=1.0,
        reduced_channels=None,
        proposal_width=256,
        grid=7,
        code_width=4096,
        decoder_width=512,
        dropout=0.5,
        knee=1.0,
        loss_weights={
            "proposal_score": 0.1,
            "proposal_box": 0.05,
            "final_score": 0.1,
            "final_box": 0.1,
            "caption": 1.0,
            "delta_decay": 5e-5,
        },
    ),
}
