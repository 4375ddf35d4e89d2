"""`capscope serve`."""

import time
from typing import Annotated

import typer
from typer import Option

from capscope.cli import options
from capscope.cli.terminal import FAILED, interrupt_on_stop_signals, say, say_aside, say_error
from capscope.formats.errors import InputError
from capscope.warehouse.layout import Warehouse

_ANY_DATA_SET = "dataset"
_PRESET_DEPLOYMENTS = ("pascal50s", "coco")
_DATA_SET_PARAMETERS = {"images", "references", "model", "training_captions", "name", "shard_size"}
_POLL_SECONDS = 1


def serve(
    schedules: Annotated[
        list[str] | None,
        Option(
            "--schedule",
            "--cron",
            metavar="[DEPLOYMENT=]CRON",
            help='Such as "0 2 * * *" for the data set of --images, or "coco=0 2 * * 6". Repeatable.',
        ),
    ] = None,
    timezone: Annotated[str | None, Option(help="The schedules' time zone. By default UTC.")] = None,
    images: options.Images = None,
    references: options.References = None,
    model: Annotated[str | None, Option(metavar="M", help="As for run.")] = None,
    training_captions: options.TrainingCaptions = None,
    name: options.Name = None,
    shard_size: options.ShardSize = None,
    workers: options.WorkerCount = None,
    dask_address: options.DaskAddress = None,
    host: Annotated[str, Option(help="Beyond loopback, Prefect's authentication must be set.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, help="The port of the UI and the API.")] = 4200,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Start the Prefect server, its UI and a worker, with capscope's deployments.

    --images and the flags of `run` that go with it fill in the deployment named dataset.
    --model is also for pascal50s and coco.
    """
    flags = dict(locals())
    from capscope.cli.flags import request_from
    from capscope.cli.jobs import checked
    from capscope.flows.requests import RunRequest
    from capscope.flows.server import ServerError
    from capscope.flows.serving import deployment_specs, serving

    crons = _crons(schedules or [], list(deployment_specs()), has_images=images is not None)
    request = request_from(RunRequest, flags)
    opened = checked(request)[0] if images else Warehouse.create(warehouse)
    # These hold for this start alone. Other parameters keep what the UI or an earlier start gave them.
    shared = request.model_dump(mode="json", include={"warehouse", "cluster"})
    parameters = {deployment: dict(shared) for deployment in deployment_specs()}
    for preset in _PRESET_DEPLOYMENTS if model else ():
        parameters[preset]["model"] = request.model
    if images:
        parameters[_ANY_DATA_SET] |= request.model_dump(mode="json", include=_DATA_SET_PARAMETERS)

    log_file = opened.root / "logs" / "serve.log"
    log_file.parent.mkdir(exist_ok=True)
    interrupt_on_stop_signals()
    say_aside("Starting Prefect")
    try:
        with log_file.open("ab") as log, serving(host, port, parameters, crons, timezone, log) as service:
            say(f"The Prefect UI is at {service.ui_url}, and the warehouse is {opened.root}.")
            listed = (f"{one} ({crons[one]})" if one in crons else one for one in parameters)
            say(f"Deployments: {', '.join(listed)}.")
            say("Ctrl-C stops the server.")
            while not (
                ended := [part for part, process in service.processes.items() if process.poll() is not None]
            ):
                time.sleep(_POLL_SECONDS)
            raise ServerError(f"the Prefect {ended[0]} stopped")
    except KeyboardInterrupt:
        say_aside("Stopped.")
    except ServerError as error:
        say_error(f"{error}; the log is {log_file}")
        raise typer.Exit(FAILED) from None


def _crons(schedules: list[str], deployments: list[str], *, has_images: bool) -> dict[str, str]:
    crons = {}
    for schedule in schedules:
        deployment, _, cron = schedule.rpartition("=")
        deployment = deployment.strip().lower() or _ANY_DATA_SET
        if deployment not in deployments:
            raise InputError(f"--schedule names {deployment!r}; the deployments are {', '.join(deployments)}")
        if deployment == _ANY_DATA_SET and not has_images:
            raise InputError('--schedule needs --images, or a deployment\'s name, as in "coco=0 2 * * *"')
        if deployment in crons:
            raise InputError(f"--schedule names {deployment} twice; add further schedules in the UI")
        crons[deployment] = cron.strip()
    return crons
