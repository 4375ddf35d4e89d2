"""The options that choose a judge and its threshold."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from capscope.analyses.builtin.phrases import UsesParser
from capscope.base.errors import InputError, UnavailableError
from capscope.base.hardware import usable_gpus
from capscope.base.options import option
from capscope.models.judging.calibration import SHIPPED, Calibration
from capscope.models.judging.choice import DEFAULT_JUDGE, in_judges_words, judge_name

if TYPE_CHECKING:
    from capscope.models.judging.base import Judge


class UsesJudge(UsesParser):
    judge: str | None = option(
        None,
        "Say which sentences are false, by a model that looks at the photos: hf:NAME or openai:NAME. "
        "By default SmolVLM2-500M.",
        metavar="[M]",
        bare=DEFAULT_JUDGE,
    )
    judge_endpoint: str | None = option(
        None, "The server of an openai: judge, such as http://localhost:8000/v1.", metavar="URL"
    )
    judge_calibration: Path | None = option(
        None, "The judge's threshold: a file that `capscope train judge` made.", metavar="FILE"
    )
    judge_revision: str | None = option(
        None, "A hub judge's branch, tag or commit; or your label for a server's weights.", metavar="NAME"
    )
    judge_options: dict[str, str | int | float | bool | None] = option(
        {},
        "An option of a hub judge's image processor, or a field of a served one's requests. Repeatable.",
        flag="--judge-option",
        metavar="NAME=VALUE",
    )
    judge_concurrency: int | None = option(
        None, "The most requests to a served judge at once. By default 8.", ge=1, le=256
    )
    judge_timeout: float | None = option(
        None, "Seconds that a request to a served judge may take. By default 300.", gt=0, le=86_400
    )
    judge_dtype: Literal["float32", "bfloat16", "float16"] | None = option(
        None, "A hub judge's precision. By default float32 on a CPU, and 16 bits on most GPUs."
    )
    judge_batch_size: int | None = option(
        None, "Photos or boxes that a hub judge takes at once. By default 1, or 8 on a GPU.", ge=1
    )
    judge_trust_remote_code: bool = option(False, "Run the Python code that comes with a hub judge.")
    judge_found: tuple[str | None, str, int, bool] | None = option(
        None, "What was found of a hub judge where the run was planned.", derived=True
    )

    @property
    def judge_name(self) -> str:
        return judge_name(self.judge or DEFAULT_JUDGE)

    def prepare(self) -> None:
        from capscope.base.fetching import SILENT
        from capscope.models.judging.hub import HubJudge

        super().prepare()
        model = self._model  # outside the block, since a wrong option is no missing model
        with in_judges_words(UnavailableError, "; name a model that can be had, or its folder, with --judge"):
            model.prepare(SILENT)
        if isinstance(model, HubJudge):
            # Settled here, so that verdicts of two precisions are never taken for one another.
            gpus = usable_gpus("cpu" if self.planned_device == "cpu" else None)
            vars(self)["judge_dtype"] = vars(model)["dtype"] = model.dtype_on(gpus)
            self.judge_found = model.commit, model.family, model.weight_count, model.overflows_float16

    def asked_model(self) -> "Judge":
        return self._model

    @cached_property
    def calibration(self) -> Calibration | None:
        """None for a judge that has no threshold."""
        found = Calibration.load(self.judge_calibration or SHIPPED)
        if (found.judge, found.options) == (self.judge_name, self._model.given_options()):
            return found
        if self.judge_calibration:
            options = "".join(f" --judge-option {name}={value}" for name, value in found.options.items())
            raise InputError(
                f"{self.judge_calibration} is for --judge {found.judge}{options}: "
                "name that, or fit this judge's with `capscope train judge`"
            )
        return None

    @cached_property
    def _model(self) -> "Judge":
        from capscope.models.judging.registry import find_judge

        model = find_judge(
            self.judge_name,
            {
                "endpoint": self.judge_endpoint,
                "model_revision": self.judge_revision,
                "model_options": self.judge_options,
                "concurrency": self.judge_concurrency,
                "timeout": self.judge_timeout,
                "dtype": self.judge_dtype,
                "images_per_batch": self.judge_batch_size,
                "trust_remote_code": self.judge_trust_remote_code,
            },
        )
        found = zip(
            ("commit", "family", "weight_count", "overflows_float16"), self.judge_found or (), strict=False
        )
        vars(model).update(found)
        return model
