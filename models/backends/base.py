"""The class that every way of captioning images extends, capscope's own and a user's alike."""

from collections.abc import Sequence
from dataclasses import field
from math import isfinite
from typing import TYPE_CHECKING, Any, ClassVar

from capscope.base.configurable import Configurable
from capscope.base.errors import InputError
from capscope.base.options import as_json, options_of
from capscope.base.storage import hash_value
from capscope.base.user_code import Loaded
from capscope.formats.records import Box, Caption

if TYPE_CHECKING:
    from PIL.Image import Image

    from capscope.base.fetching import Listener

Answer = str | Caption | Sequence[str | Caption]


class Backend(Configurable):
    """Captions images, for `--model SCHEME:SPEC`. Its options are its fields, declared with `option`.

    Attributes:
        version: raise it when captions change through anything but `identity` and `settings`.
        batch_size: the most images that `caption` is given at once.
        seconds_per_image: on a CPU, roughly. It bears only on the choice of executor.
        raw: keep its texts as written. Otherwise they are cleaned, as every model's are.
    """

    version: ClassVar[int] = 1
    batch_size = 8
    seconds_per_image = 1.0
    describes_boxes = False
    uses_gpu = True
    shard_size = 100
    raw = False

    spec: str = field(default="")

    @property
    def shares_answers(self) -> bool:
        """Whether `identity` names its weights, so that one run may take up another's captions."""
        return True

    def prepare(self, listener: "Listener") -> None:
        """Fetch and check the model where the run is planned. Workers get the fields as they are then."""

    def identity(self) -> str:
        """Names the model: best a hash of its weights. A worker whose own differs commits nothing."""
        return hash_value([self.outward(self.spec), self.described_options()])

    def settings(self) -> dict[str, Any]:
        """The options that decide the captions."""
        return {name: value for name, value in as_json(self).items() if name in options_of(self)}

    def revision(self) -> str | None:
        """Names whatever else decides the captions. A run takes up a new one without `--replace`."""
        return None

    def users_code(self) -> Loaded | None:
        """The loading of it that this backend runs, if it is not capscope's own."""
        return getattr(self, "_users_code", None)

    def load(self, device: str | None) -> None:
        """Called once in each worker, before `caption`. `device` is cpu, cuda, or None for the best."""

    def caption(self, images: list["Image"]) -> Sequence[Answer]:
        """For each RGB image a text, or a list of texts or of `Caption`, best first."""
        raise NotImplementedError

    def caption_boxes(self, image: "Image", boxes: Sequence[Box]) -> Sequence[Caption]:
        """A caption for each box, in their order, if `describes_boxes`."""
        raise NotImplementedError

    def check_device(self, device: str | None) -> None:
        """Refuse, before a run starts, a device that it cannot use."""

    def memory_bytes(self, *, on_gpu: bool) -> int:
        """What a worker needs to run it, if that is over 2 GB. The number of local workers follows."""
        return 0

    def vocabulary(self) -> list[str] | None:
        return None

    def training_captions(self) -> list[str] | None:
        """What novelty is measured against, if the user names no corpus."""
        return None

    def training_images(self) -> dict[str, str]:
        """From image id to content hash."""
        return {}


def checked_captions(backend: Backend, images: list["Image"]) -> list[list[Caption]]:
    """What `caption` returns, in one shape. An answer of another shape stops the run by name."""
    answers = backend.caption(images) if images else []
    if isinstance(answers, str | dict) or not hasattr(answers, "__iter__"):
        raise InputError(f"the model {backend.spec} must return a list, not {answers!r:.80}")
    if len(answers := list(answers)) != len(images):
        raise InputError(f"the model {backend.spec} gave {len(answers)} answers for {len(images)} images")
    listed = [one if type(one) in (list, tuple) else [one] for one in answers]
    return [[_caption(one, backend.spec) for one in answer] for answer in listed]


def _caption(given: Any, model: str) -> Caption:
    text, box, score = given if isinstance(given, Caption) else (given, None, None)
    try:
        box, score = None if box is None else Box(*map(float, box)), None if score is None else float(score)
        if isinstance(text, str) and all(map(isfinite, [*(box or ()), score or 0])):
            return Caption(text, box, score)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"the model {model} gave {given!r:.120}, which is no text or Caption with finite numbers"
    )
