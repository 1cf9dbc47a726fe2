"""cgrdqn sorties: the flights of a whole survey."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn.model.settings import WeatherName
from cgrdqn_cli.operate.live_plan import show_live_plan
from cgrdqn_cli.remote import LOCAL_URL, UrlOption
from cgrdqn_cli.terminal import JsonFlag, notes, print_line, print_model

if TYPE_CHECKING:
    from cgrdqn.missions.briefing import Briefing


def sorties(
    scenario: Annotated[
        str | None, typer.Option(help="A scenario with a survey and docks.", metavar="NAME_OR_FILE")
    ] = None,
    weather: Annotated[
        WeatherName | None, typer.Option(help="Plan for this weather. Default: the scenario's clear one.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the page, CSV and missions.", metavar="DIR")
    ] = None,
    fleet: Annotated[
        str | None, typer.Option(help="Instead, show this running fleet's plan.", metavar="ID")
    ] = None,
    url: UrlOption = LOCAL_URL,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Also simulate flying it, with gusts, faults and repairs.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Plan a survey's flights from its docks, with the scenario's weather as the forecast."""
    if fleet and not (scenario or weather or out):
        show_live_plan(url, fleet, as_json)
        return
    if fleet or not scenario:
        raise InputError("give --scenario to plan a survey, or only --fleet to see a running fleet's plan")

    from cgrdqn.missions.briefing import Briefing
    from cgrdqn.missions.folder import earlier_files
    from cgrdqn.sorties.planner import plan
    from cgrdqn.world.docks import rehearsal
    from cgrdqn.world.scenario import load_scenario
    from cgrdqn.world.surveying import survey_problem
    from cgrdqn_cli.study.sorties_rehearsal import RehearsedPlan, print_rehearsal
    from cgrdqn_cli.study.sorties_summary import print_briefing

    loaded = load_scenario(scenario)
    if weather and loaded.weather:
        raise InputError("--weather: the scenario's [weather] file is the forecast, so leave this out")
    problem = survey_problem(loaded, weather=weather)
    if not problem.docks:
        raise InputError(f"{loaded.name}: it has no [[docks]]. Add them, or let `cgrdqn size` place them")
    if not problem.windows:
        raise InputError(f"{loaded.name}: survey.windows: the clocks skip all of them on that day")
    if out:
        earlier_files(out)  # A folder that would be refused is refused before the planning.
    with notes.status("Planning"):
        briefing = Briefing(loaded.name, problem, plan(problem))
    with notes.status("Rehearsing"):
        flown = rehearsal.rehearse(loaded, weather=weather) if rehearse else None
    if as_json:
        print_model(RehearsedPlan(**dict(briefing.plan), rehearsal=flown) if flown else briefing.plan)
    else:
        print_briefing(briefing)
        if flown:
            print_rehearsal(briefing.plan, flown)
    if out:
        _write(briefing, out)


def _write(briefing: "Briefing", out: Path) -> None:
    from cgrdqn.missions import folder
    from cgrdqn.missions.briefing import UNFLOWN

    with notes.status("Writing"):
        folder.replace_plan(out, folder.plan_files(briefing))
    print_line(f"Wrote {out / folder.PAGE}, with the plan as CSV and JSON beside it.", notes)
    if briefing.flights:
        which = f"the first {folder.MAX_MISSIONS:,}" if briefing.flights[folder.MAX_MISSIONS :] else "the"
        print_line(
            f"Wrote {which} sorties' missions in {out / folder.PLANS} and {out / folder.WAYLINES}.", notes
        )
        print_line(UNFLOWN, notes)
