"""cgrdqn scenario: writes a scenario file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from cgrdqn.errors import InputError
from cgrdqn.files import write_whole
from cgrdqn.inputs.tables.options import FLEET_ROLES, SITE_ROLES, ListOptions
from cgrdqn.inputs.weather.options import WeatherOptions
from cgrdqn.model.settings import MAX_DRONES
from cgrdqn_cli import count_options
from cgrdqn_cli.data_options import BicyclesFlag, MonthOption, OriginOption, StationOption, parse_origin
from cgrdqn_cli.terminal import JsonFlag, print_json, print_line

_Read = TypeVar("_Read")


def _file(help: str) -> object:
    return typer.Option(help=help, metavar="FILE")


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
    drones: Annotated[int | None, typer.Option(min=1, max=MAX_DRONES, help="The fleet's size.")] = None,
    per_site: Annotated[
        int, typer.Option(min=1, help="Watch only as many sites as can have this many drones.")
    ] = 1,
    align_weather: Annotated[
        bool, typer.Option("--align-weather", help="Move the weather to the counts' dates.")
    ] = False,
    like: Annotated[str | None, typer.Option(help="Instead of your sites, a built-in scenario.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    column: count_options.ColumnOption = None,
    sites_column: Annotated[list[str] | None, _columns("site")] = None,
    fleet_column: Annotated[list[str] | None, _columns("fleet")] = None,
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
    """Write a scenario file, from your counts, sites, tracks, weather and fleet, or from a built-in one."""
    from cgrdqn.inputs.counts.reader import read_counts
    from cgrdqn.inputs.fleet import read_fleet
    from cgrdqn.inputs.sites import read_sites
    from cgrdqn.inputs.tables.zones import zone_at
    from cgrdqn.scenario_builder.drafting import WeatherChoice, from_built_in, from_data, skipped_note
    from cgrdqn.world.data_files import TrackFile

    own = counts or sites or tracks
    for is_wrong, problem in (
        (own and like, "give --like or your own --counts, --sites or --tracks, not both"),
        (own and not (drones or fleet), "give --drones N, or a list of drones with --fleet FILE"),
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
    for path in filter(None, (counts, sites, tracks, weather, fleet)):
        if path.exists() and out.exists() and out.samefile(path):
            raise InputError(f"--out: {out} is one of the files to read")
    for path in filter(None, (tracks, weather)):
        if not path.is_file():
            raise InputError(f"{path}: no such file. A scenario refers to it, so a pipe will not do")

    observed = WeatherOptions(station, month, date_order)
    choice = WeatherChoice(weather, observed, timezone, align_weather) if weather else None
    skipped: dict[str, int] = {}
    if not own:
        draft = from_built_in(like or "reference", drones, choice, out)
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
            with count_options.reading_progress(counts) as progress:
                counted = read_counts(counts, reading, progress=progress)
        read = {"counts": counted, "sites": listed, "fleet": listed_drones}
        skipped = {kind: found.reading.skipped_rows for kind, found in read.items() if found}
        recorded = TrackFile(file=tracks, origin=parse_origin(origin), bicycles=bicycles) if tracks else None
        with _naming([path for path in (counts, sites, tracks, weather, fleet) if path]):
            draft = from_data(
                listed_drones.drones if listed_drones else drones or 0,
                per_site,
                out,
                counts=counted,
                sites=listed.sites if listed else (),
                tracks=recorded,
                weather=choice,
            )

    if out.exists() and not force and out.read_bytes() not in (draft.text.encode(), b""):
        raise InputError(f"{out} exists, and may hold your edits. Add --force to replace it")
    write_whole(out, draft.text)
    if as_json:
        print_json({"out": str(out), **draft.facts, "skipped_rows": sum(skipped.values())})
        return
    lines = [*draft.lines, *(line for each in skipped.items() for line in skipped_note(*each))]
    for line in (*lines, f"Wrote {out}. Run it with: cgrdqn demo --scenario {out}"):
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
