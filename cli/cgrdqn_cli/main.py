"""The entry point. Commands import what is heavy only when they run, so that --help is quick."""

import io
import sys

import typer

from cgrdqn.errors import CgrdqnError
from cgrdqn_cli import demo, evaluate, experiments, inspect, plan, scenario, serve, simulate, train
from cgrdqn_cli.terminal import notes

app = typer.Typer(
    help="Schedule traffic-sensing drones: enough accuracy at every site, for the least power.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    serve.serve,
    simulate.simulate,
    plan.plan,
    scenario.scenario,
    train.train,
    evaluate.evaluate,
    experiments.experiments,
):
    app.command()(command)
app.add_typer(inspect.app, name="inspect")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An id may hold what the terminal cannot show.
    try:
        app(prog_name="cgrdqn")
    except CgrdqnError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> None:
    notes.print(f"error: {message}", soft_wrap=True)
    sys.exit(1)
