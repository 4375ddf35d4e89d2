"""How many requests a run would send to servers."""

from capscope.analyses.builtin.judge import JudgeAnalysis
from capscope.base.wording import counted
from capscope.flows.inputs import Inputs
from capscope.flows.planning import plan_run
from capscope.models.backends.served import Served


def count_requests(inputs: Inputs) -> None:
    """Adds them to the inputs' report."""
    backend, report, images = inputs.backend, inputs.report, inputs.dataset.images
    judges = [
        one for _, one, _ in inputs.analyses if isinstance(one, JudgeAnalysis) and one.asked_model().is_served
    ]
    if not (judges or isinstance(backend, Served)):
        return
    from capscope.tasks import asking

    plan = plan_run(inputs)
    if isinstance(backend, Served):
        left = asking.requests_left(plan, backend, images)
        report.counts["requests at most" if backend.proposes else "requests"] = left
    for judge in (one for one in judges if one.name in plan.stages):
        if inputs.predictions is not None:
            predicted = inputs.predictions.with_answers(inputs.request.limit)
            captioned = [(image.entry, list(image.captions)) for image, _ in predicted]
        elif uncounted := len(images) - len(captioned := asking.stored_captions(plan, images)):
            report.warnings.append(
                f"the judge's requests about {counted(uncounted, 'image')} cannot be counted before they are "
                "captioned: expect one for each sentence, claim and paragraph"
            )
        name = "judge requests" if isinstance(backend, Served) else "requests"
        report.counts[name] = asking.judge_requests_left(plan, judge, captioned)
