"""cgrdqn size: how many drones, stationed where, by weather."""

import hashlib
import json
import os
import shlex
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn_cli.options import PolicyOption, ScenarioOption, SchedulerOption, load_policy
from cgrdqn_cli.terminal import JsonFlag, print_json, print_table, printable, progress_bar, results

if TYPE_CHECKING:
    from cgrdqn.sizing.cases import Cases
    from cgrdqn.sizing.search import Sizing

_MOST_JOBS = 6
"""A check's flights come a dozen at a time."""


def size(
    scenario: ScenarioOption,
    out: Annotated[Path, typer.Option(help="The folder for the plot, map and fleet.", metavar="DIR")],
    share: Annotated[float, typer.Option(help="The wanted share of sites met, over a long run.")] = 0.95,
    weather: Annotated[
        str | None, typer.Option(help="Such as day,dusk. Default: the scenario's.", metavar="NAMES")
    ] = None,
    loss: Annotated[
        float | None, typer.Option(min=0, max=1, help="Packet loss. Default: the scenario's, equally often.")
    ] = None,
    scheduler: SchedulerOption = "cgr-dqn",
    policy: PolicyOption = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=256, help=f"Default: a process a core, up to {_MOST_JOBS}.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that differ.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find how many drones the sites need in each weather, and where, and check it by simulation."""
    if not 0 < share <= 1:
        raise InputError(f"--share: expected a number above 0 and at most 1, such as 0.95, not {share:g}")
    from cgrdqn.scheduling.registry import built_in
    from cgrdqn.sizing import folder, words
    from cgrdqn.sizing.cases import cases_of
    from cgrdqn.world.scenario import load_scenario

    weathers = None if weather is None else [name.strip().lower() for name in weather.split(",")]
    cases, chosen = cases_of(load_scenario(scenario).under(loss=loss), weathers), load_policy(policy)
    built_in(scheduler, chosen)
    asked = [(case.scenario.model_dump_json(), case.confidence.tolist()) for case in cases.by_weather]
    request = hashlib.sha256(json.dumps([asked, share, scheduler, chosen.digest]).encode()).hexdigest()[:16]
    folder.refuse_early(out, request, force)

    sizing = _search(cases, share, scheduler, chosen.path, jobs or min(_MOST_JOBS, os.cpu_count() or 1))
    assumed = [*words.assumptions(sizing, scheduler), *cases.notes]
    report = words.document(sizing) | {"scheduler": scheduler, "notes": assumed, "request": request}
    contents = _contents(sizing, report, out)
    try:
        folder.write(out, contents, force)
    finally:  # A file in the way need not cost the answer.
        if not as_json:
            print_table(words.table(sizing))
            _say(words.verdict(sizing), *words.cautions(sizing), "", "Simulated, not flown. It assumes:")
            _say(*(f"- {line}" for line in assumed), "")
    if as_json:
        print_json(report | {"files": [str(out / name) for name in contents]})
        return
    _say(f"Wrote {', '.join(contents)} in {out}.")
    if sizing.fleet:
        _say(f"Run the fleet with: cgrdqn demo --scenario {shlex.quote(str(out / folder.FLEET))}")


def _search(cases: "Cases", share: float, scheduler: str, policy: Path, jobs: int) -> "Sizing":
    from cgrdqn.sizing.check import Checker
    from cgrdqn.sizing.flights import Flight, Flown
    from cgrdqn.sizing.pool import flying
    from cgrdqn.sizing.search import size_fleet

    with progress_bar() as bar:
        steps = bar.add_task("starting", total=len(cases.by_weather) + 1, completed=-1, visible=False)
        batch = bar.add_task("starting", total=None)

        def on_step(name: str) -> None:
            bar.update(steps, description=name, advance=1, visible=True)

        with flying(jobs) as fly:

            def shown(flights: Sequence[Flight]) -> Iterator[Flown]:
                bar.reset(
                    batch, total=len(flights), description=f"flying {len(flights[0].case.scenario.drones)}"
                )
                for flown in fly(flights):
                    bar.advance(batch)
                    yield flown

            sizing = size_fleet(cases, share, Checker(shown, scheduler, policy, share), on_step)
        bar.update(steps, description="sized", completed=len(cases.by_weather) + 1)
        bar.remove_task(batch)
    return sizing


def _contents(sizing: "Sizing", report: dict[str, object], out: Path) -> dict[str, bytes]:
    from cgrdqn.sizing import folder
    from cgrdqn.sizing.geojson import geojson
    from cgrdqn.sizing.plot import plot
    from cgrdqn.world.scenario import scenario_text

    picture = BytesIO()
    plot(sizing).savefig(picture, format="png", dpi=130)
    contents = {
        folder.PLOT: picture.getvalue(),
        folder.MAP: json.dumps(geojson(sizing), indent=1, allow_nan=False).encode(),
        folder.REPORT: json.dumps(report, indent=1, allow_nan=False).encode(),
    }
    if sizing.fleet:
        contents[folder.FLEET] = scenario_text(sizing.fleet, out / folder.FLEET).encode()
    return contents


def _say(*lines: str) -> None:
    for line in lines:
        results.print(printable(line), soft_wrap=True)
