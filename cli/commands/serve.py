"""`capscope serve`."""

import sys
import time
from collections.abc import Iterable
from typing import Annotated, Any

import typer
from typer import Option

from capscope.base.errors import InputError
from capscope.base.options import chosen_options, from_options, options_of
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import FAILED, interrupt_on_stop_signals, say, say_aside, say_error
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.requests import ModelOptions, RunRequest
from capscope.models.backends.registry import find_backend
from capscope.warehouse.layout import Warehouse

_ANY_DATA_SET = "dataset"
_PRESET_DEPLOYMENTS = ("pascal50s", "coco")
_OF_ANY_DATA_SET = ("model", "analyses", "analysis_options")
_POLL_SECONDS = 5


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
    host: Annotated[
        str, Option(help="The name that it listens on. Beyond loopback it speaks HTTPS.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, help="The port of the UI and the API.")] = 4200,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
    **flags: Any,
) -> None:
    """Start the Prefect server, its UI and a worker, with capscope's deployments.

    --images and the flags of `run` that go with it fill in the deployment named dataset.
    --model, its flags and --analysis are also for pascal50s and coco.
    """
    from capscope.cli.jobs import checked
    from capscope.flows.serving.lasting import serving
    from capscope.flows.serving.served import deployment_specs
    from capscope.flows.serving.server import ServerError

    crons = _crons(schedules or [], list(deployment_specs()), has_images=flags["images"] is not None)
    request = from_options(RunRequest, flags | {"warehouse": warehouse})
    if flags["model"] and not request.images:  # what is refused must not reach Prefect's records
        chosen = chosen_options(request.captioning)
        find_backend(request.model, {name: chosen[name] for name in chosen.keys() - {"reference_boxes"}})
    if request.images:
        checked_request = checked(request).inputs.request
        assert isinstance(checked_request, RunRequest)
        request = checked_request
    opened, parameters = Warehouse.create(warehouse), _deployments_options(request, flags)
    secrets = request.secrets()
    log_file = opened.root / "logs" / "serve.log"
    log_file.parent.mkdir(exist_ok=True)
    interrupt_on_stop_signals()
    say_aside("Starting Prefect")
    try:
        with (
            log_file.open("ab") as log,
            serving(host, port, parameters, crons, timezone, log, secrets) as service,
        ):
            say(f"The Prefect UI is at {service.ui_url}, and the warehouse is {opened.root}.")
            say(_signing_in(service.password))
            listed = (f"{one} ({crons[one]})" if one in crons else one for one in parameters)
            say(f"Deployments: {', '.join(listed)}.")
            say("Ctrl-C stops the server.")
            from capscope.flows.serving.deployments import request_kinds
            from capscope.flows.serving.flow_runs import name_waiting

            kinds = request_kinds()
            while not (
                ended := [part for part, process in service.processes.items() if process.poll() is not None]
            ):
                name_waiting(kinds)
                time.sleep(_POLL_SECONDS)
            raise ServerError(f"the Prefect {ended[0]} stopped")
    except KeyboardInterrupt:
        say_aside("Stopped.")
    except ServerError as error:
        say_error(f"{error}; the log is {log_file}")
        raise typer.Exit(FAILED) from None


def _deployments_options(request: RunRequest, flags: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """For each, the options that this start's flags govern. One that was not given is None."""
    from capscope.flows.serving.form import chosen_values
    from capscope.flows.serving.served import deployment_specs

    # What reading the inputs has filled in, such as the references that the run keeps, is no flag.
    typed = {"warehouse", *(name for name, value in flags.items() if value not in (None, {}, []))}
    given = {name: value for name, value in chosen_values(request).items() if name in typed}
    governed: dict[str, Iterable[str]] = {
        one: (*_OF_ANY_DATA_SET, *options_of(ModelOptions)) for one in _PRESET_DEPLOYMENTS
    }
    governed[_ANY_DATA_SET] = flags if request.images else ()
    return {
        one: {name: given.get(name) for name in ("warehouse", *options_of(Cluster), *governed.get(one, ()))}
        for one in deployment_specs()
    }


def _signing_in(password: str | None) -> str:
    """The password itself is shown only on a terminal, so that it reaches no log."""
    from capscope.flows.serving.served import AUTH_VARIABLE, password_file

    if password is None:
        return f"Sign in with the value of {AUTH_VARIABLE}."
    if sys.stdout.isatty():
        return f"Sign in with {password} (it is kept in {password_file()})."
    return f"Sign in with the password in {password_file()}"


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
