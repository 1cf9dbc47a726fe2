"""A new scenario file from a user's data, with an account of what was done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import tomlkit

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.reader import CountFile
from cgrdqn.inputs.fleet import FleetDrone
from cgrdqn.inputs.sites import ListedSite
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.inputs.tables.zones import zone_at, zone_named
from cgrdqn.inputs.weather.options import WeatherOptions
from cgrdqn.inputs.weather.reader import read_weather
from cgrdqn.model.presets import PRESETS
from cgrdqn.model.settings import WeatherName
from cgrdqn.scenario_builder.candidates import Candidate, gather_candidates
from cgrdqn.scenario_builder.overlap import fit_weather, period
from cgrdqn.scenario_builder.stationing import (
    REACH_M,
    Stationing,
    sites_within_reach,
    station_fleet,
    without_position,
)
from cgrdqn.scenario_builder.surveys import SurveyChoice, in_words, survey_tables, survey_text
from cgrdqn.world.data_files import TrackFile, WeatherFile
from cgrdqn.world.scenario import Scenario, built_in_text, data_tables, load_scenario, parse_scenario
from cgrdqn.world.surveying import survey_problem
from cgrdqn.world.track_replay import tracks_in
from cgrdqn.world.weather_replay import WeatherReplay
from cgrdqn.world.world import World

_MOST_PROPOSED = 10
"""The sites that a survey takes from tracks alone."""
_OF_PLACE = {"timezone", "height_m", "zones"}
"""The keys of a built-in survey that still hold at other times."""


@dataclass(frozen=True)
class WeatherChoice:
    file: Path
    options: WeatherOptions
    timezone: str | None = None
    align: bool = False


class Data(NamedTuple):
    counts: CountFile | None
    sites: Sequence[ListedSite]
    tracks: TrackFile | None
    weather: WeatherChoice | None


@dataclass(frozen=True)
class Draft:
    text: str
    facts: dict[str, object]
    lines: list[str]
    """The facts in words."""


def from_built_in(
    name: str, drones: int | None, weather: WeatherChoice | None, survey: SurveyChoice | None, out: Path
) -> Draft:
    document: Any = tomlkit.parse(built_in_text(name))
    if drones and "grid" not in document:
        raise InputError(f"--drones: the drones of `{name}` come from its [[docks]], so edit those")
    if drones:
        document["grid"]["drones"] = drones
    if not weather and not survey:
        return Draft(tomlkit.dumps(document), {}, [])
    scenario, notes = load_scenario(name), [f"The sites and drones are those of `{name}`."]
    place = (first := scenario.grid or scenario.sites[0]).lat, first.lon
    source = _weather_file(weather, None, place, notes) if weather else None
    document.update(data_tables(source, None, out))
    if survey:
        of_place = scenario.survey.model_dump(include=_OF_PLACE) if scenario.survey else {}
        table = replace(survey, keys=of_place | dict(survey.keys)).table(source)
        own = {
            key: value
            for key, value in document.get("airframe", {}).items()
            if key not in PRESETS[survey.preset]
        }
        document.update({"airframe": own | {"preset": survey.preset}} | survey_tables(survey, table, out))
        notes.append(f"The survey: {in_words(table)}.")
    return Draft(tomlkit.dumps(document), {"notes": notes}, notes)


def with_survey(data: Data, choice: SurveyChoice, out: Path) -> Draft:
    """Return a survey of every site."""
    # A survey has dates of its own, so the weather need not be that of the counts.
    is_aligned = bool(data.weather and data.weather.align)
    candidates, source, preamble, notes = _gathered(data, _MOST_PROPOSED, is_aligned, out)
    survey = choice.table(source)
    text = survey_text(candidates, choice, survey, out, preamble)
    scenario, unplaced = parse_scenario(text, out), without_position(candidates)
    notes += survey_problem(
        scenario, weather="day"
    ).notes  # This reads the zones, so a bad file stops it here.
    drones = sum(dock.drones for dock in scenario.docks)
    facts = {
        "drones": drones,
        "sites": [site.id for site in scenario.sites],
        "left_out": [],
        "no_position": unplaced,
        "survey": survey.model_dump(mode="json"),
        "weather_transplanted": bool(source and source.shift_days),
        "notes": notes,
    }
    lines = [f"A survey of {len(scenario.sites)} of the {len(candidates)} sites: {in_words(survey)}.", *notes]
    lines += [f"Left out for want of a position, busiest first: {', '.join(unplaced)}"] if unplaced else []
    return Draft(
        text, facts, [*lines, f"The kind of dock is {choice.preset}. Drones listed: {drones or 'none'}."]
    )


def _gathered(
    data: Data, most_proposed: int, fit_to_counts: bool, out: Path
) -> tuple[list[Candidate], WeatherFile | None, str, list[str]]:
    """Return the sites, the weather, the TOML that refers to the data files, and notes."""
    counts, sites, tracks, weather = data
    recorded = tracks_in(tracks) if tracks else None
    candidates, notes = gather_candidates(counts, sites, recorded, most_proposed)
    if recorded:
        notes.append(
            f"{len(recorded.ids):,} tracked vehicles are the true ones. "
            f"They loop every {recorded.duration_s:,.0f} s."
        )
        notes += [*recorded.notes, *skipped_note("tracks", recorded.skipped_rows)]
    places = [(site.lat, site.lon) for site in candidates if site.lat is not None and site.lon is not None]
    source = (
        _weather_file(weather, counts if fit_to_counts else None, places[0], notes)
        if weather and places
        else None
    )
    tables = tomlkit.dumps(data_tables(source, tracks, out))
    return candidates, source, tables and f"# Files are found from this one's folder.\n{tables}\n", notes


def with_stations(data: Data, fleet: int | Sequence[FleetDrone], per_site: int, out: Path) -> Draft:
    """Return a scenario whose drones stay on station, over as many sites as they can watch."""
    drones = fleet if isinstance(fleet, int) else len(fleet)
    candidates, source, preamble, notes = _gathered(data, max(1, drones // per_site), True, out)
    plan = station_fleet(candidates, fleet, per_site, preamble)
    scenario = parse_scenario(plan.text, out)
    within_reach = sites_within_reach(scenario)
    facts = {
        "drones": drones,
        "sites": plan.watched,
        "left_out": plan.too_few_drones,
        "no_position": plan.no_position,
        "sites_within_reach": within_reach,
        "weather_transplanted": bool(source and source.shift_days),
        "notes": notes,
    }
    lines = [f"{drones} drones watch {len(plan.watched)} of the {len(candidates)} sites.", *notes]
    text = plan.text if source else _best_weather_at_seed_0(plan.text, scenario, within_reach)
    return Draft(text, facts, [*lines, *_coverage_lines(plan, scenario, within_reach)])


def skipped_note(kind: str, rows: int) -> list[str]:
    return [f"{rows:,} rows were skipped. `cgrdqn inspect {kind}` says why."] if rows else []


def _weather_file(
    choice: WeatherChoice, counts: CountFile | None, place: tuple[float, float], notes: list[str]
) -> WeatherFile:
    options = choice.options
    observed = read_weather(choice.file, options)
    zone: ZoneInfo = zone_named(choice.timezone) if choice.timezone else zone_at(*place)
    try:
        fitted = fit_weather(observed, counts, zone, choice.align) if counts else {}
    except InputError as error:
        raise InputError(f"{choice.file}: {error}") from None
    source = WeatherFile(
        file=choice.file,
        station=observed.station or None,
        month=observed.month,
        date_order=options.date_order,
        timezone=zone,
        **fitted,
    )
    replay = WeatherReplay(source, *place)
    first, last = (datetime.fromtimestamp(time_s, zone) for time_s in replay.record.starts_s[[0, -1]])
    notes.append(
        f"Episodes start from {period(first, last, zone)}, {zone.key} time, in the weather of "
        f"{observed.station or choice.file.name}, which then has {', '.join(replay.weathers())}."
    )
    if source.shift_days:
        notes.append(f"The weather is transplanted: it is moved by {source.shift_days:+,} days.")
    notes += [*observed.notes, *skipped_note("weather", observed.skipped_rows)]
    return source


def _best_weather_at_seed_0(text: str, scenario: Scenario, within_reach: dict[WeatherName, int]) -> str:
    """Reorder the weathers so that the demo's seed 0 draws the fleet's best. Each stays equally likely."""
    drawn, best = World(scenario, seed=0).weather_name, max(within_reach, key=within_reach.__getitem__)
    if within_reach[drawn] == within_reach[best]:
        return text
    document: Any = tomlkit.parse(text)
    swapped = {drawn: best, best: drawn}
    document["conditions"]["weather"] = [swapped.get(name, name) for name in scenario.conditions.weather]
    return tomlkit.dumps(document)


def _coverage_lines(plan: Stationing, scenario: Scenario, within_reach: dict[WeatherName, int]) -> list[str]:
    lines, sites = [], len(plan.watched)
    for why, left_out in (("want of drones", plan.too_few_drones), ("want of a position", plan.no_position)):
        if left_out:
            lines.append(f"Left out for {why}, busiest first: {', '.join(left_out)}")
    if plan.idle_drones:
        lines.append(f"Stationed over {REACH_M:g} m from every site: {quoted(*plan.idle_drones)}.")
    lines.append(
        f"Sites that can be held at accuracy {scenario.limits.min_accuracy}, with every drone on station "
        f"at full load and {max(scenario.conditions.loss):.0%} loss:"
    )
    for weather, met in within_reach.items():
        extent = "all" if met == sites else "some" if met else "none"
        lines.append(f"  {weather:<6}{met:>5} of {sites}  {extent}")
    if scenario.weather:
        lines.append("Those are the standard weathers. Observed fog or rain may be milder, or fall at night.")
    if plan.has_lone_drones:
        lines.append(
            "A lone drone needs daylight. With --per-site 2, fewer sites are watched in more weathers."
        )
    return [*lines, "A site has less cover than this while one of its drones is away recharging."]
