"""The entry point. Commands import what is heavy only when they run, so that --help is quick."""

import atexit
import gc
import io
import sys

import typer

from cgrdqn.errors import CgrdqnError
from cgrdqn_cli import inspect
from cgrdqn_cli.operate import (
    archive,
    audit,
    flights,
    override,
    policy,
    register,
    replay,
    report,
    schedules,
    status,
    tokens,
    totals,
    traffic,
    weather,
    why,
)
from cgrdqn_cli.run import bridge, demo, serve, simulate, simulate_mavlink, worker
from cgrdqn_cli.study import (
    airv2x,
    count,
    detect,
    evaluate,
    experiments,
    plan,
    scenario,
    size,
    sorties,
    train,
    train_pointnet,
)
from cgrdqn_cli.terminal import notes, print_line

app = typer.Typer(
    help="Schedule traffic-sensing drones: enough accuracy at every site, for the least power.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_RUN, _OPERATE, _STUDY = "Run", "Operate a running service", "Plan and study"
for panel, commands in {
    _RUN: (
        demo.demo,
        serve.serve,
        worker.worker,
        simulate.simulate,
        bridge.bridge,
        simulate_mavlink.simulate_mavlink,
    ),
    _OPERATE: (
        register.register,
        status.status,
        schedules.schedule,
        schedules.schedules,
        why.why,
        weather.weather,
        replay.replay,
        totals.totals,
        report.report,
        traffic.traffic,
        traffic.frames,
        audit.audit,
    ),
    _STUDY: (
        count.count,
        plan.plan,
        scenario.scenario,
        size.size,
        sorties.sorties,
        train.train,
        train_pointnet.train_pointnet,
        evaluate.evaluate,
        experiments.experiments,
        detect.detect,
        airv2x.airv2x,
    ),
}.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(override.app, name="override", rich_help_panel=_OPERATE)
app.add_typer(flights.app, name="flights", rich_help_panel=_OPERATE)
app.add_typer(tokens.app, name="token", rich_help_panel=_OPERATE)
app.add_typer(policy.app, name="policy", rich_help_panel=_OPERATE)
app.add_typer(archive.app, name="archive", rich_help_panel=_OPERATE)
app.add_typer(inspect.app, name="inspect", rich_help_panel=_STUDY)


def main() -> None:
    atexit.register(gc.freeze)  # Skips 0.3 s of garbage collection at exit.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An id may hold what the terminal cannot show.
    try:
        app(prog_name="cgrdqn")
    except CgrdqnError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> None:
    print_line(f"error: {message}", notes)
    sys.exit(1)
