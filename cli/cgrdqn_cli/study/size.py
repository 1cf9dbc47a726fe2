"""cgrdqn size: how many drones and docks a survey takes and where, or what some give."""

import hashlib
import json
import math
import os
import shlex
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn.model.presets import PresetName
from cgrdqn.model.settings import MAX_DRONES, WEATHERS, WeatherName
from cgrdqn_cli.options import ScenarioOption
from cgrdqn_cli.terminal import JsonFlag, notes, print_json, print_line, print_table

if TYPE_CHECKING:
    from cgrdqn.sizing.figures import Prices
    from cgrdqn.sizing.study import Request, Sizing
    from cgrdqn.world.scenario import Scenario

_MOST_JOBS = 6
_WORTH_A_POOL = 100
"""Sites times days. Less is planned sooner than processes start."""
_SHARE_WITHOUT_SURVEY = 0.95


def _price(of: str) -> object:
    return typer.Option(
        min=0, max=1e12, help=of, metavar="PRICE", rich_help_panel="Prices, in any one currency"
    )


def size(
    scenario: ScenarioOption,
    out: Annotated[Path, typer.Option(help="The folder for the plot, map and fleet.", metavar="DIR")],
    share: Annotated[
        float | None,
        typer.Option(help="Of the time that the survey asks for. Default: 1, or 0.95 with no survey."),
    ] = None,
    drones: Annotated[
        int | None, typer.Option(min=1, max=MAX_DRONES, help="Place this many, and say what they give.")
    ] = None,
    preset: Annotated[
        PresetName | None, typer.Option(help="The kind of dock. Default: the scenario's, or dock3.")
    ] = None,
    near_m: Annotated[
        int,
        typer.Option(
            min=100, max=10_000, help="How near a dock each site should be. More gives fewer places."
        ),
    ] = 1_000,
    weather: Annotated[
        str | None,
        typer.Option(help="Size for the crews that these call for, such as dusk,fog.", metavar="NAMES"),
    ] = None,
    loss: Annotated[
        float | None, typer.Option(min=0, max=1, help="Packet loss. Default: the mean of the scenario's.")
    ] = None,
    drone_price: Annotated[float, _price("A drone with its dock.")] = 0,
    place_price: Annotated[float, _price("Setting up a place for docks.")] = 0,
    kwh_price: Annotated[float, _price("A kWh.")] = 0,
    hour_price: Annotated[float, _price("An hour of one drone's flight.")] = 0,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1, max=256, help=f"Default: for a large survey, a process a core, up to {_MOST_JOBS}."
        ),
    ] = None,
    scheduler: Annotated[str | None, typer.Option(hidden=True)] = None,
    policy: Annotated[Path | None, typer.Option(hidden=True)] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that differ.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find how many drones and docks a survey takes and where, or what the ones that you own can do."""
    if share is not None and not 0 < share <= 1:
        raise InputError(f"--share: expected a number above 0 and at most 1, such as 0.95, not {share:g}")
    if math.isnan(drone_price + place_price + kwh_price + hour_price):
        raise InputError("a price must be a number")
    if scheduler or policy:
        print_line("--scheduler and --policy play no part: the planner decides who is in the air.", notes)
    from cgrdqn.sizing import folder, words
    from cgrdqn.sizing.figures import Prices
    from cgrdqn.sizing.posing import posed
    from cgrdqn.sizing.report import document
    from cgrdqn.sizing.study import Request
    from cgrdqn.world.scenario import load_scenario

    loaded, weathers = load_scenario(scenario).under(loss=loss), _weathers(weather)
    if weathers:
        loaded = loaded.model_copy(
            update={"conditions": loaded.conditions.model_copy(update={"weather": weathers})}
        )
    sized, made_of_it = posed(loaded, preset, datetime.now().astimezone().date())
    request = Request(share or (1 if loaded.survey else _SHARE_WITHOUT_SURVEY), near_m, drones, weathers)
    prices = Prices(drone_price, place_price, kwh_price, hour_price)
    digest = hashlib.sha256(f"{sized.model_dump_json()}{request}{prices}".encode()).hexdigest()[:16]
    folder.refuse_early(out, digest, force)

    sizing = _search(sized, request, jobs)
    assumed = [*made_of_it, *words.assumptions(sizing)]
    report = document(sizing, prices) | {"notes": assumed, "request": digest}
    contents = _contents(sizing, report, out)
    try:
        folder.write(out, contents, force)
    finally:  # A file in the way need not cost the answer.
        if not as_json:
            _show(sizing, prices, assumed)
    if as_json:
        print_json(report | {"files": [str(out / name) for name in contents]})
        return
    print_line(f"Wrote {', '.join(contents)} in {out}.")
    if sizing.fleet:
        fleet = shlex.quote(str(out / folder.FLEET))
        print_line(f"See its plan with: cgrdqn sorties --scenario {fleet}")
        print_line(f"Watch it run with: cgrdqn demo --scenario {fleet}")


def _weathers(names: str | None) -> tuple[WeatherName, ...]:
    wanted = [] if names is None else [name.strip().lower() for name in names.split(",")]
    if unknown := [name for name in wanted if name not in WEATHERS]:
        raise InputError(f"no weather {unknown[0][:40]!r}. Choose from {', '.join(WEATHERS)}")
    return tuple(name for name in WEATHERS if name in wanted)


def _search(scenario: "Scenario", request: "Request", jobs: int | None) -> "Sizing":
    from cgrdqn.sizing.pool import workers
    from cgrdqn.sizing.study import size_fleet

    assert scenario.survey
    is_large = len(scenario.sites) * len(scenario.survey.dates) >= _WORTH_A_POOL
    jobs = jobs or (min(_MOST_JOBS, os.cpu_count() or 1) if is_large else 1)
    with notes.status("starting") as status, workers(jobs) as start:
        return size_fleet(scenario, request, start, status.update)


def _contents(sizing: "Sizing", report: dict[str, object], out: Path) -> dict[str, bytes]:
    from cgrdqn.sizing import folder
    from cgrdqn.sizing.geojson import geojson
    from cgrdqn.sizing.plot import plot
    from cgrdqn.world.scenario import scenario_text

    picture = BytesIO()
    plot(sizing).savefig(picture, format="png", dpi=110)
    contents = {
        folder.PLOT: picture.getvalue(),
        folder.MAP: json.dumps(geojson(sizing), indent=1, allow_nan=False).encode(),
        folder.REPORT: json.dumps(report, indent=1, allow_nan=False).encode(),
    }
    if sizing.fleet:
        contents[folder.FLEET] = scenario_text(sizing.fleet, out / folder.FLEET).encode()
    return contents


def _show(sizing: "Sizing", prices: "Prices", assumed: list[str]) -> None:
    from cgrdqn.sizing import words

    _say(words.heading(sizing), "")
    if sizing.curve:
        print_table(words.curve_table(sizing, prices))
    if sizing.written:
        print_table(words.dock_table(sizing.written))
    if sizing.by_weather:
        print_table(words.weather_table(sizing))
    _say(*words.verdict(sizing), "", "All of this is predicted from plans, not flown. It assumes:")
    _say(*(f"- {line}" for line in assumed), "")


def _say(*lines: str) -> None:
    for line in lines:
        print_line(line)
