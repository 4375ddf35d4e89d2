"""`capscope serve`."""

import time
from typing import Annotated, Any

import typer
from typer import Option

from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import FAILED, interrupt_on_stop_signals, say, say_aside, say_error
from capscope.flows.requests import RunRequest
from capscope.formats.errors import InputError
from capscope.formats.options import as_json, chosen_options, from_options
from capscope.models.backends.registry import find_backend
from capscope.warehouse.layout import Warehouse

_ANY_DATA_SET = "dataset"
_PRESET_DEPLOYMENTS = ("pascal50s", "coco")
_DATA_SET_PARAMETERS = {"images", "references", "model", "training_captions", "name", "shard_size"}
_OF_ANY_DATA_SET = {"captioning", "analyses"}
_POLL_SECONDS = 1


@flags_of(RunRequest, but="preset replace retry_rejected", unset=True)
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
    host: Annotated[str, Option(help="Beyond loopback, Prefect's authentication must be set.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, help="The port of the UI and the API.")] = 4200,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
    **flags: Any,
) -> None:
    """Start the Prefect server, its UI and a worker, with capscope's deployments.

    --images and the flags of `run` that go with it fill in the deployment named dataset.
    --model, its flags and --analysis are also for pascal50s and coco.
    """
    from capscope.cli.jobs import checked
    from capscope.flows.served import deployment_specs
    from capscope.flows.server import ServerError
    from capscope.flows.serving import serving

    crons = _crons(schedules or [], list(deployment_specs()), has_images=flags["images"] is not None)
    request = from_options(RunRequest, flags | {"warehouse": warehouse})
    if flags["model"] and not request.images:  # what is refused must not reach Prefect's records
        chosen = chosen_options(request.captioning)
        find_backend(request.model, {name: chosen[name] for name in chosen.keys() - {"reference_boxes"}})
    values = as_json(checked(request).inputs.request if request.images else request)
    opened, defaults = Warehouse.create(warehouse), as_json(RunRequest())
    # These hold for this start alone. Other parameters keep what the UI or an earlier start gave them.
    parameters = {
        one: {name: values[name] for name in ("warehouse", "cluster")} for one in deployment_specs()
    }
    given = {name: value for name, value in values.items() if value != defaults[name]}
    for preset in _PRESET_DEPLOYMENTS:
        parameters[preset] |= {name: given[name] for name in given.keys() & _OF_ANY_DATA_SET}
        parameters[preset] |= {"model": request.model} if flags["model"] else {}
    if request.images:
        parameters[_ANY_DATA_SET] |= {name: values[name] for name in _DATA_SET_PARAMETERS} | given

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
