"""cgrdqn scenario: writes a scenario file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import typer

from cgrdqn.errors import InputError
from cgrdqn.files import write_whole
from cgrdqn.inputs.tables.options import DOCK_ROLES, FLEET_ROLES, SITE_ROLES, ListOptions
from cgrdqn.inputs.weather.options import WeatherOptions
from cgrdqn.model.presets import PresetName
from cgrdqn.model.settings import MAX_DRONES
from cgrdqn_cli import count_options
from cgrdqn_cli.data_options import BicyclesFlag, MonthOption, OriginOption, StationOption, parse_origin
from cgrdqn_cli.terminal import JsonFlag, print_json, print_line

_Read = TypeVar("_Read")


def _file(help: str) -> object:
    return typer.Option(help=help, metavar="FILE")


def _survey(help: str, metavar: str | None = None) -> object:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="The survey")


def _columns(of: str) -> object:
    help = f"As --column, for the {of} file."
    return typer.Option(help=help, metavar="ROLE=NAME", rich_help_panel="Reading the file")


def scenario(
    out: Annotated[Path, typer.Option(help="The file to write.", metavar="FILE.toml")],
    counts: Annotated[Path | None, _file("Traffic counts: the sites and their typical days.")] = None,
    sites: Annotated[Path | None, _file("Sites. With counts, their positions and priorities by id.")] = None,
    tracks: Annotated[Path | None, _file("Vehicle tracks: the true vehicles, and sites if needed.")] = None,
    weather: Annotated[Path | None, _file("Observed weather, for episodes to follow.")] = None,
    fleet: Annotated[Path | None, _file("A list of drones, instead of --drones.")] = None,
    drones: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_DRONES, help="Drones that stay on station, in place of a survey."),
    ] = None,
    per_site: Annotated[
        int, typer.Option(min=1, help="Watch only as many sites as can have this many drones.")
    ] = 1,
    align_weather: Annotated[
        bool, typer.Option("--align-weather", help="Move the weather to the counts' dates.")
    ] = False,
    like: Annotated[str | None, typer.Option(help="Instead of your sites, a built-in scenario.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    windows: Annotated[
        list[str] | None, _survey("Local times. Default: 07:00-09:00,16:00-18:00.", "HH:MM-HH:MM")
    ] = None,
    start: Annotated[str | None, _survey("The first day. Default: next Monday.", "YYYY-MM-DD")] = None,
    days: Annotated[int | None, _survey("Default: 5.")] = None,
    weekends: Annotated[bool | None, _survey("Whether to fly on those among the days. Default: yes.")] = None,
    share: Annotated[float | None, _survey("Of each hour, for each site. Default: 1, with no break.")] = None,
    once_min: Annotated[float | None, _survey("Instead, watch each site once, for so many minutes.")] = None,
    zones: Annotated[Path | None, _survey("Airspace to keep out of.", "FILE")] = None,
    preset: Annotated[PresetName | None, _survey("The kind of dock. Default: dock3.")] = None,
    docks: Annotated[Path | None, _survey("Docks that you own, or places for them.", "FILE")] = None,
    typical_day: Annotated[
        Literal["weekdays", "all"] | None,
        typer.Option(help="The days that it averages. Default: weekdays for a weekday survey, or else all."),
    ] = None,
    column: count_options.ColumnOption = None,
    sites_column: Annotated[list[str] | None, _columns("site")] = None,
    fleet_column: Annotated[list[str] | None, _columns("fleet")] = None,
    docks_column: Annotated[list[str] | None, _columns("dock")] = None,
    date: count_options.DateOption = None,
    date_order: count_options.DateOrderOption = None,
    position: count_options.PositionOption = None,
    decimal: count_options.DecimalOption = None,
    interval_min: count_options.IntervalOption = None,
    encoding: count_options.EncodingOption = "utf-8",
    sheet: count_options.SheetOption = None,
    timezone: count_options.TimezoneOption = None,
    crs: count_options.CrsOption = None,
    station: StationOption = None,
    month: MonthOption = None,
    origin: OriginOption = None,
    bicycles: BicyclesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a scenario or a survey, from your counts, sites, tracks and weather, or from a built-in one."""
    from cgrdqn.inputs.counts.reader import read_counts
    from cgrdqn.inputs.docks import read_docks
    from cgrdqn.inputs.fleet import read_fleet
    from cgrdqn.inputs.sites import read_sites
    from cgrdqn.inputs.tables.zones import zone_at
    from cgrdqn.scenario_builder.drafting import (
        Data,
        WeatherChoice,
        from_built_in,
        skipped_note,
        with_stations,
        with_survey,
    )
    from cgrdqn.scenario_builder.surveys import DEFAULT_PRESET, SurveyChoice, is_on_weekdays
    from cgrdqn.world.data_files import TrackFile

    own = counts or sites or tracks
    times = windows and [window.strip() for each in windows for window in each.split(",")]
    given = {"start": start, "days": days, "weekends": weekends, "windows": times, "share": share}
    keys = {k: v for k, v in (given | {"once_min": once_min, "zones": zones}).items() if v is not None}
    is_survey = bool(keys or preset or docks or (own and not (drones or fleet)))
    for is_wrong, problem in (
        (own and like, "give --like or your own --counts, --sites or --tracks, not both"),
        (is_survey and fleet, "a survey's drones come from docks: give --docks, not --fleet"),
        (typical_day and not counts, "--typical-day needs --counts"),
        (docks_column and not docks, "--docks-column needs --docks"),
        (drones and fleet, "give --drones or --fleet, not both"),
        (fleet and not own, "--fleet needs --counts, --sites or --tracks"),
        (align_weather and not (weather and counts), "--align-weather needs --weather and --counts"),
        ((station or month) and not weather, "--station and --month need --weather"),
        ((origin or bicycles) and not tracks, "--origin and --bicycles need --tracks"),
        (column and not (counts or sites), "--column needs --counts or --sites"),
        (position and not counts, "--position needs --counts"),
        (date and not counts, "--date needs --counts"),
    ):
        if is_wrong:
            raise InputError(problem)
    for path in filter(None, (counts, sites, tracks, weather, fleet, docks, zones)):
        if path.exists() and out.exists() and out.samefile(path):
            raise InputError(f"--out: {out} is one of the files to read")
    for path in filter(None, (tracks, weather, zones)):
        if not path.is_file():
            raise InputError(f"{path}: no such file. A scenario refers to it, so a pipe will not do")

    observed = WeatherOptions(station, month, date_order)
    choice = WeatherChoice(weather, observed, timezone, align_weather) if weather else None
    skipped: dict[str, int] = {}
    survey, remarks = None, []
    if is_survey:
        keys |= {"timezone": timezone} if timezone else {}
        survey = SurveyChoice(datetime.now().astimezone().date(), keys, preset or DEFAULT_PRESET)
        typical_day = typical_day or ("weekdays" if is_on_weekdays(survey.table()) else "all")
        if docks:
            named = count_options.single_columns(docks_column, DOCK_ROLES)
            found = _read_list(read_docks, docks, ListOptions(named, crs=crs), "--docks-column")
            survey = replace(survey, docks=found.docks)
            remarks += [
                f"{docks}: skipped {len(rows):,} ({why})." for why, rows in found.reading.skipped.items()
            ]
        if own and drones:
            remarks.append(f"A survey does not use --drones. `cgrdqn size --drones {drones}` places them.")
    if not own:
        draft = from_built_in(like or "reference", drones, choice, survey, out)
    else:
        # --encoding, --sheet and --decimal apply to the first of the counts, sites and fleet that is given.
        first, plain = ListOptions({}, encoding, sheet, crs, decimal), ListOptions()
        counted = listed = listed_drones = None
        if sites:
            named = count_options.single_columns(sites_column or (None if counts else column), SITE_ROLES)
            options = replace(plain if counts else first, columns=named, crs=crs)
            listed = _read_list(read_sites, sites, options, "--sites-column")
        if fleet:
            named = count_options.single_columns(fleet_column, FLEET_ROLES)
            options = replace(plain if counts or sites else first, columns=named, crs=crs)
            listed_drones = _read_list(read_fleet, fleet, options, "--fleet-column")
        if counts:
            if listed and not timezone:  # The counts may have no positions to find the zone from.
                timezone = zone_at(listed.sites[0].lat, listed.sites[0].lon).key
            reading = count_options.parse(
                column, date_order, position, decimal, interval_min, encoding, sheet, timezone, crs, date
            )
            if typical_day == "weekdays":
                reading = replace(reading, weekdays=True)
                remarks.append("The typical day leaves out weekends, wherever weekdays were counted.")
            with count_options.reading_progress(counts) as progress:
                counted = read_counts(counts, reading, progress=progress)
        read = {"counts": counted, "sites": listed, "fleet": listed_drones}
        skipped = {kind: found.reading.skipped_rows for kind, found in read.items() if found}
        recorded = TrackFile(file=tracks, origin=parse_origin(origin), bicycles=bicycles) if tracks else None
        data = Data(counted, listed.sites if listed else (), recorded, choice)
        stationed = listed_drones.drones if listed_drones else drones or 0
        with _naming([path for path in (counts, sites, tracks, weather, fleet, zones) if path]):
            draft = (
                with_survey(data, survey, out) if survey else with_stations(data, stationed, per_site, out)
            )

    if out.exists() and not force and out.read_bytes() not in (draft.text.encode(), b""):
        raise InputError(f"{out} exists, and may hold your edits. Add --force to replace it")
    write_whole(out, draft.text)
    if as_json:
        print_json({"out": str(out), **draft.facts, "skipped_rows": sum(skipped.values())})
        return
    lines = [*draft.lines, *remarks, *(line for each in skipped.items() for line in skipped_note(*each))]
    then = f"Size it with: cgrdqn size --scenario {out} --out sized" if survey else None
    for line in (*lines, f"Wrote {out}. {then or f'Run it with: cgrdqn demo --scenario {out}'}"):
        print_line(line)


def _read_list(
    read: Callable[[Path, ListOptions], _Read], path: Path, options: ListOptions, column_option: str
) -> _Read:
    try:
        return read(path, options)
    except InputError as error:
        raise InputError(str(error).replace("--column", column_option)) from None


@contextmanager
def _naming(paths: list[Path]) -> Iterator[None]:
    """Prefix an InputError with all the paths, unless it already names one of the files."""
    try:
        yield
    except InputError as error:
        if any(f"{path.name}: " in str(error) for path in paths):
            raise
        raise InputError(f"{', '.join(map(str, paths))}: {error}") from None
