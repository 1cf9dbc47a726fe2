"""cgrdqn count: turning counts from a file of tracks or a video."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from cgrdqn.errors import InputError, naming
from cgrdqn.inputs.tables.options import SITE_ROLES, ListOptions
from cgrdqn_cli import count_options
from cgrdqn_cli.data_options import BicyclesFlag, OriginOption, parse_origin
from cgrdqn_cli.operate.report import NetworkOption, form_of
from cgrdqn_cli.remote import LOCAL_URL, UrlOption
from cgrdqn_cli.study import video_options as video
from cgrdqn_cli.terminal import JsonFlag, notes, print_json, print_line


def count(
    source: Annotated[
        str,
        typer.Argument(
            help="Tracks (SUMO FCD or Geo-trax CSV), a video, a stream's URL, or - for a piped video.",
            metavar="FILE",
        ),
    ],
    sites: Annotated[
        Path | None, typer.Option(help="The sites, with or without legs.", metavar="FILE")
    ] = None,
    start: Annotated[
        str | None, typer.Option(help="The local time of second 0, as 2026-05-14T07:00.", metavar="TIME")
    ] = None,
    write_sites: Annotated[
        Path | None, typer.Option(help="Write the sites and their legs, to correct.", metavar="FILE.geojson")
    ] = None,
    report: Annotated[
        list[Path] | None,
        typer.Option(help="Write .html, .xlsx, .csv, .utdf.csv or SUMO's .xml; repeatable.", metavar="FILE"),
    ] = None,
    network: NetworkOption = None,
    origin: OriginOption = None,
    bicycles: BicyclesFlag = False,
    column: Annotated[list[str] | None, count_options.column_option(SITE_ROLES)] = None,
    crs: count_options.CrsOption = None,
    encoding: count_options.EncodingOption = "utf-8",
    date_order: count_options.DateOrderOption = None,
    timezone: count_options.TimezoneOption = None,
    lines: video.LinesOption = None,
    detector: video.ModelOption = None,
    scale: video.ScaleOption = None,
    fps: video.FpsOption = None,
    tiles: video.TilesFlag = None,
    vehicles: video.ClassesOption = None,
    threads: video.ThreadsOption = None,
    picture: video.PictureOption = None,
    annotated: video.AnnotatedOption = None,
    srt: video.SrtOption = None,
    control_points: video.ControlPointsOption = None,
    lat: Annotated[float | None, video.place_option("--lat", "The first frame's latitude.")] = None,
    lon: Annotated[float | None, video.place_option("--lon", "Its longitude.")] = None,
    height_m: Annotated[float | None, video.place_option("--height-m", "Above the road.")] = None,
    fov_deg: Annotated[float | None, video.place_option("--fov-deg", "Across its width.")] = None,
    yaw_deg: Annotated[
        float | None, video.place_option("--yaw-deg", "Its top, clockwise from north.")
    ] = None,
    pitch_deg: Annotated[float | None, video.place_option("--pitch-deg", "Default: -90, down.")] = None,
    roll_deg: Annotated[float | None, video.place_option("--roll-deg", "Default: 0.")] = None,
    drone: video.DroneOption = None,
    fleet: video.FleetOption = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Count vehicles by approach, turn and class, in 15-minute bins, or across lines in a video."""
    from cgrdqn.counting.recording import count_recording
    from cgrdqn.inputs.tables.cells import quoted
    from cgrdqn.inputs.tables.zones import zone_at, zone_named
    from cgrdqn.inputs.tracks.clock import unix_times
    from cgrdqn.inputs.tracks.reader import read_tracks
    from cgrdqn_cli.study import count_results

    file, second_0 = Path(source), _parse_start(start)
    forms = {path: form_of(path, "--report", advice="") for path in report or ()}
    _refuse_overwriting(
        [file, sites, lines, srt, control_points, network], [write_sites, *forms, picture, annotated]
    )
    options = ListOptions(count_options.single_columns(column, SITE_ROLES), encoding, crs=crs)
    listed = count_results.watched_sites(sites, options) if sites else []
    reports = count_results.ReportFiles(forms, network)
    reports.check(listed)
    local = (
        zone_at(listed[0].lat, listed[0].lon) if listed and not timezone else zone_named(timezone or "UTC")
    )
    pose = {"lat": lat, "lon": lon, "height_m": height_m, "fov_deg": fov_deg}
    pose |= {"yaw_deg": yaw_deg, "pitch_deg": pitch_deg, "roll_deg": roll_deg}
    given = {name: value for name, value in pose.items() if value is not None}
    for_video = video.VideoOptions(
        lines, scale, fps, tiles, vehicles, threads, picture, annotated, drone, srt, control_points, given
    )
    if video.is_video(source, for_video):
        video.require_extra()
        from cgrdqn_cli.study.count_video import count_video
        from cgrdqn_cli.study.video_results import Counting
        from cgrdqn_cli.study.video_upload import agent_for

        agent = agent_for(url, fleet, drone) if drone else None
        counting = Counting(listed, local, second_0, bicycles, write_sites, reports)
        count_video(source, detector, for_video, counting, agent, as_json)
        return
    if not listed:
        raise InputError("say where to count with --sites FILE, which needs only each site's lat and lon")
    tracks = read_tracks(file, parse_origin(origin), bicycles, date_order)
    with naming(file):
        if not tracks.is_placed:
            raise InputError("its positions are in metres. Say where x = 0, y = 0 is with --origin LAT,LON")
        time_s, zone = unix_times(tracks, local, second_0)
        counted = list(count_recording(tracks, listed, time_s))
        if not any(each.is_seen for each in counted):
            lat, lon = tracks.position[len(tracks.position) // 2]
            raise InputError(f"no vehicle comes near any site. The tracks are near {lat:.4f},{lon:.4f}")
    found, bins = [each.site for each in counted], [one for each in counted for one in each.bins]

    said = list(tracks.notes)
    if tracks.skipped_rows:
        said.append(f"{tracks.skipped_rows:,} rows were skipped. `cgrdqn inspect tracks` says why.")
    if tracks.left_out:
        said.append(f"Bicycles left out: {sum(tracks.left_out.values()):,}. --bicycles counts them.")
    if empty := [each.site.id for each in counted if not each.bins]:
        said.append(f"Not counted, as no vehicle is seen to pass: {quoted(*empty, most=6)}.")
    if write_sites:
        count_results.write_sites(write_sites, found)
        said.append(f"Wrote {write_sites}. Correct its legs in a map editor, and give it as --sites.")
    if forms:
        said += reports.write(found, bins, zone, simulated=tracks.clock == "simulation")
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


def _refuse_overwriting(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    for out in outputs:
        if out and out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
            raise InputError(f"{out} is one of the files to read, so it is not written over")
