"""cgrdqn sorties: the flights of a whole survey."""

from typing import Annotated

import typer

from cgrdqn.model.settings import WeatherName
from cgrdqn_cli.options import ScenarioOption
from cgrdqn_cli.terminal import JsonFlag, print_line, print_model


def sorties(
    scenario: ScenarioOption,
    weather: Annotated[
        WeatherName | None, typer.Option(help="Plan for this weather. Default: the scenario's clear one.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Plan a survey's flights from its docks, with the scenario's weather as the forecast."""
    from cgrdqn.sorties.planner import plan
    from cgrdqn.world.scenario import load_scenario
    from cgrdqn.world.surveying import survey_problem

    planned = plan(survey_problem(load_scenario(scenario), weather=weather))
    if as_json:
        print_model(planned)
    else:
        print_line(
            f"{len(planned.sorties)} sorties would watch {planned.watched_share:.1%} of the time asked for."
        )
