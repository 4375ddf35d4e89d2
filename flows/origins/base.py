"""What the pipeline asks of an origin."""

from typing import TYPE_CHECKING, Any

from capscope.flows.executors.protocol import Executor
from capscope.formats.records import Rejection
from capscope.tasks.plan import Plan
from capscope.warehouse.runs import RunRecord

if TYPE_CHECKING:
    from capscope.flows.inputs import InputReport, Inputs


class Origin:
    """Supplies a run's images, with their captions unless the run has a model.

    Attributes:
        available: the inputs that its images bring along.
        size: its images and captions. None until they have landed, if only that can tell.
        expected_images: roughly, for the choice of executor.
        flow: the flow that does its job, and its parameters, if they are not the request's.
    """

    report: "InputReport"
    available: set[str]
    size: tuple[int, int] | None = None
    expected_images = 0
    outcomes_basis = "imported"
    flow: tuple[str, dict[str, Any]] | None = None

    def land(self, plan: Plan, inputs: "Inputs", executor: Executor) -> list[Rejection] | None:
        """Write the manifest and commit the captions. None leaves the run's rejections as they are."""
        raise NotImplementedError

    def complete_plan(self, plan: Plan, record: RunRecord) -> None:
        """Add the results that it brings along, and that no analysis is to compute."""

    def lacking(self, work: str) -> str | None:
        """Why rows of such results cannot be made again."""
        return None
