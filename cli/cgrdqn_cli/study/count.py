"""cgrdqn count: turning counts from a file of tracks."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from cgrdqn.errors import InputError, naming
from cgrdqn.inputs.tables.options import SITE_ROLES, ListOptions
from cgrdqn_cli import count_options
from cgrdqn_cli.data_options import BicyclesFlag, OriginOption, parse_origin
from cgrdqn_cli.terminal import JsonFlag, notes, print_json, print_line


def count(
    file: Annotated[Path, typer.Argument(help="Tracks: SUMO FCD or Geo-trax CSV.", metavar="FILE")],
    sites: Annotated[
        Path | None, typer.Option(help="The sites, with or without legs.", metavar="FILE")
    ] = None,
    start: Annotated[
        str | None, typer.Option(help="The local time of second 0, as 2026-05-14T07:00.", metavar="TIME")
    ] = None,
    write_sites: Annotated[
        Path | None, typer.Option(help="Write the sites and their legs, to correct.", metavar="FILE.geojson")
    ] = None,
    origin: OriginOption = None,
    bicycles: BicyclesFlag = False,
    column: Annotated[list[str] | None, count_options.column_option(SITE_ROLES)] = None,
    crs: count_options.CrsOption = None,
    encoding: count_options.EncodingOption = "utf-8",
    date_order: count_options.DateOrderOption = None,
    timezone: count_options.TimezoneOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Count vehicles by approach, turn and class, in 15-minute bins."""
    from cgrdqn.counting.recording import count_recording
    from cgrdqn.inputs.tables.cells import quoted
    from cgrdqn.inputs.tables.zones import zone_at, zone_named
    from cgrdqn.inputs.tracks.clock import unix_times
    from cgrdqn.inputs.tracks.reader import read_tracks
    from cgrdqn_cli.study import count_results

    if not sites:
        raise InputError("say where to count with --sites FILE, which needs only each site's lat and lon")
    _refuse_overwriting([file, sites], {"--write-sites": write_sites})
    options = ListOptions(count_options.single_columns(column, SITE_ROLES), encoding, crs=crs)
    listed, second_0 = count_results.watched_sites(sites, options), _parse_start(start)
    local = zone_named(timezone) if timezone else zone_at(listed[0].lat, listed[0].lon)
    tracks = read_tracks(file, parse_origin(origin), bicycles, date_order)
    with naming(file):
        if not tracks.is_placed:
            raise InputError("its positions are in metres. Say where x = 0, y = 0 is with --origin LAT,LON")
        time_s, watched_s, zone = unix_times(tracks, local, second_0)
        counted = list(count_recording(tracks, listed, time_s, watched_s))
        if not any(each.is_seen for each in counted):
            lat, lon = tracks.position[len(tracks.position) // 2]
            raise InputError(f"no vehicle comes near any site. The tracks are near {lat:.4f},{lon:.4f}")
    found, bins = [each.site for each in counted], [one for each in counted for one in each.bins]

    said = list(tracks.notes)
    if tracks.skipped_rows:
        said.append(f"{tracks.skipped_rows:,} rows were skipped. `cgrdqn inspect tracks` says why.")
    if tracks.left_out:
        said.append(f"{sum(tracks.left_out.values()):,} bicycles are left out; --bicycles counts them.")
    if empty := [each.site.id for each in counted if not each.bins]:
        said.append(f"Not counted, as no vehicle is seen to pass: {quoted(*empty, most=6)}.")
    if write_sites:
        count_results.write_sites(write_sites, found)
        said.append(f"Wrote {write_sites}. Correct its legs in a map editor, and give it as --sites.")
    if as_json:
        print_json(count_results.counts_document(found, bins, zone) | {"notes": said})
        return
    count_results.print_counts(found, bins, zone)
    for line in said:
        print_line(line, notes)


def _parse_start(text: str | None) -> datetime | None:
    try:
        start = datetime.fromisoformat(text.strip()) if text else None
        if not start or 1971 <= start.year < 2200:
            return start
    except ValueError:
        pass
    raise InputError(f"--start: expected a local time such as 2026-05-14T07:00; got {text!r:.40}")


def _refuse_overwriting(inputs: list[Path], outputs: dict[str, Path | None]) -> None:
    for option, out in outputs.items():
        if out and out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
            raise InputError(f"{option}: {out} is one of the files to read")
