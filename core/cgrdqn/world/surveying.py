"""From a scenario to the planner's problem. The scenario's weather is taken as the forecast."""

from datetime import UTC, datetime
from statistics import fmean

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.zones import zone_at
from cgrdqn.inputs.zones.reader import ZoneFile, read_zones
from cgrdqn.model.settings import WEATHERS, Weather, WeatherName
from cgrdqn.model.survey import Span, Survey
from cgrdqn.protocol.fleets import WEATHER_STALE_S
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.spans import length_s, merged, outside
from cgrdqn.world.placement import draw_sites
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.weather_replay import WeatherRecord, WeatherReplay

_MARGIN_S = 4 * 3_600
"""Weather is kept for this long either side of the windows, for the flights out and home."""


def survey_problem(scenario: Scenario, seed: int = 0, weather: WeatherName | None = None) -> Problem:
    """Return the scenario's survey. `seed` lays out a grid, and `weather` picks among those it lists."""
    if not (table := scenario.survey):
        raise InputError(f"{scenario.name}: it has no [survey]. docs/guide/sorties.md shows how to add one")
    sites = draw_sites(scenario, np.random.default_rng(seed))
    survey = Survey(**{name: getattr(table, name) for name in Survey.model_fields})
    timezone = survey.timezone or zone_at(sites[0].lat, sites[0].lon)
    windows = survey.spans(timezone)
    found = read_zones(table.zones, table.elevation_m, table.permitted) if table.zones else ZoneFile([], [])
    if scenario.weather:
        record = WeatherReplay(scenario.weather, sites[0].lat, sites[0].lon).record
        forecast, notes = _observed(record, windows), _staleness(record, windows)
    else:
        forecast, notes = _steady(scenario, weather)
    return Problem(
        survey,
        timezone,
        sites,
        scenario.docks,
        scenario.airframe,
        scenario,
        forecast,
        scenario.confidence,
        fmean(scenario.conditions.loss),
        found.zones,
        notes=[*notes, *found.notes],
    )


def _steady(scenario: Scenario, name: WeatherName | None) -> tuple[list[tuple[float, Weather]], list[str]]:
    """Return one weather for the whole survey, clear if the scenario allows. The sun follows the clock."""
    listed = scenario.conditions.weather
    notes = []
    if name is None:
        name = next((each for each in listed if each not in ("fog", "rain")), listed[0])
        if others := [each for each in listed if each in ("fog", "rain") and each != name]:
            taken = name if name in ("fog", "rain") else "clear air"
            notes = [f"The plan is for {taken}. --weather {others[0]} plans for {others[0]}."]
    weather = WEATHERS[name].model_copy(update={"sun_elevation_deg": None} | scenario.conditions.air)
    return [(0, weather)], notes


def _observed(record: WeatherRecord, windows: list[Span]) -> list[tuple[float, Weather]]:
    first, last = np.searchsorted(record.time_s, [windows[0][0] - _MARGIN_S, windows[-1][1] + _MARGIN_S])
    kept = slice(max(0, first - 1), last + 1)
    return list(zip(record.time_s[kept].tolist(), record.air[kept], strict=True))


def _staleness(record: WeatherRecord, windows: list[Span]) -> list[str]:
    fresh = merged((time_s, time_s + WEATHER_STALE_S) for time_s in record.time_s.tolist())
    if not (
        share := length_s(gap for window in windows for gap in outside(fresh, *window)) / length_s(windows)
    ):
        return []
    first, last = (f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M}" for at in record.time_s[[0, -1]])
    return [
        f"For {max(share, 0.01):.0%} of the time the wind is stale or unknown: the weather file has nothing "
        f"from the 90 minutes before. It runs from {first} to {last} UTC. The plan holds the latest "
        "observation, or else the first."
    ]
