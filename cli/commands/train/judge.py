"""`capscope train judge`, which needs no orchestrator."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from capscope.analyses.builtin.judge_options import UsesJudge
from capscope.base.errors import InputError
from capscope.base.options import from_options
from capscope.base.wording import format_interval, format_value
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import SummaryFormat, print_json, print_table, say
from capscope.flows.executors.cluster_options import Cluster
from capscope.models.judging.calibration import Fit

_LABELS = {
    "auroc": "AUROC",
    "precision": "precision: marks that are right",
    "recall": "recall: false texts that are marked",
    "true_flagged": "true texts that are marked",
}


@flags_of(Cluster, "device")
@flags_of(UsesJudge, but="judge_calibration judge_found")
def judge(
    labels: Annotated[
        list[Path], Option(metavar="FILE", help="Texts labelled 1 for true or 0 for false. Repeatable.")
    ],
    images: Annotated[list[Path], Option(metavar="DIR", help="Their photos. Repeatable.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to write the threshold, for --judge-calibration.")
    ] = None,
    false_alarms: Annotated[
        float, Option(min=0, max=1, help="The most of the true texts that the threshold may mark.")
    ] = 0.1,
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
) -> None:
    """Measure a judge against labelled texts, and fit its threshold."""
    from capscope.cli.flow_display import StageDisplay
    from capscope.flows.judge_training import calibrate
    from capscope.formats.truth_labels import read_labels

    if out and (out.is_dir() or not out.absolute().parent.is_dir()):
        raise InputError(f"--out {out}: name a file in a folder that exists")
    labelled = [one for file in labels for one in read_labels(file, images)]
    with StageDisplay() as display:
        fitted = calibrate(
            from_options(UsesJudge, flags), labelled, false_alarms, flags["device"], display.show
        )
    if out:
        fitted.save(out)
    if form is SummaryFormat.JSON:
        first = next(iter(fitted.fits.values()))
        values = {name: one["value"] for name, one in first.figures.items()}
        print_json({"out": out and str(out), "threshold": first.threshold, **values, **asdict(fitted)})
        return
    for kind, fit in fitted.fits.items():
        _print_fit(kind, fit)
    say(f"Wrote {out}, for --judge-calibration." if out else "To use it, write it with --out FILE.")


def _print_fit(kind: str, fit: Fit) -> None:
    say(
        "Texts about {kind}: {judged:,} with a verdict, of which {false:,} are false, of {photos:,} photos. "
        "Without one: {opinion:,} of opinion, {no_answer:,} with no yes or no.".format(
            kind=kind, **fit.counts
        )
    )
    rows = [
        (_LABELS[name], format_value(one["value"], "score"), format_interval(one | {"unit": "score"}))
        for name, one in fit.figures.items()
    ]
    print_table(["figure", "value", "95 % interval, by photo"], rows, right=[1])
    say(f"The threshold is {fit.threshold:.3f}: a sentence with a lower p_true is marked.")
