"""cgrdqn traffic and cgrdqn frames: what the drones saw, and what became of their raw frames."""

from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn_cli.remote import LOCAL_URL, FleetOption, SinceOption, UntilOption, UrlOption, connect
from cgrdqn_cli.terminal import (
    CsvFlag,
    JsonFlag,
    local,
    one_format,
    print_csv,
    print_json,
    print_model,
    print_rows,
    results,
)

if TYPE_CHECKING:
    from cgrdqn.protocol.traffic import TrafficFigure

_HEADINGS = ["vehicles (90 % interval)", "flow/h (worked out from)"]


def traffic(
    fleet: FleetOption,
    site: Annotated[str | None, typer.Option(help="Only this site. With --since, its history.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Show each site's vehicles present, its flow and its forecast."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.tables import model_table
    from cgrdqn.protocol.traffic import FleetTraffic, TrafficFigure

    one_format(as_json, as_csv)
    if since or until:
        if not site:
            raise InputError("--since and --until need --site")
        figures = list(connect(url).traffic(fleet, site, since=since, until=until))
        if as_json:
            print_json({"figures": [figure.model_dump(mode="json") for figure in figures]})
        elif as_csv:
            print_csv(model_table(TrafficFigure, figures))
        else:
            print_rows(["time", *_HEADINGS], ([local(f.time), *_cells(f)] for f in figures), "Nobody saw it.")
        return
    found = connect(url).get(f"{fleet_path(fleet)}/traffic", FleetTraffic, site=site)
    if as_json:
        print_model(found)
    elif as_csv:
        print_csv(found.table())
    else:
        rows = []
        for each in found.sites:
            age = each.latest and f"{each.age_s:.0f} s"
            rows.append([each.id, *_cells(each.latest), age, _forecast(each.forecast_vph)])
        begins = f"{found.forecast_from.astimezone():%H:%M}"
        print_rows(["site", *_HEADINGS, "age", f"forecast/h, each 15 min from {begins}"], rows)


def frames(fleet: FleetOption, url: UrlOption = LOCAL_URL, as_json: JsonFlag = False) -> None:
    """Show the workers, what became of a fleet's raw frames, and why any were set aside."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.traffic import FrameStatus

    found = connect(url).get(f"{fleet_path(fleet)}/frames", FrameStatus)
    if as_json:
        print_model(found)
        return
    outcomes = "".join(f", {count:,} {name.replace('_', ' ')}" for name, count in found.outcomes.items())
    results.print(f"Workers: {found.workers['lidar']}, of which {found.workers['rgb']} with a detector.")
    results.print(f"Frames: {found.waiting:,} waiting{outcomes}.\n", soft_wrap=True)
    rows = ([local(each.time), each.drone, each.modality, each.seq, each.cause] for each in found.set_aside)
    print_rows(["set aside", "drone", "sensor", "number", "cause"], rows, "None was set aside.")


def _cells(figure: "TrafficFigure | None") -> list[str]:
    if figure is None:
        return ["unknown", "unknown"]
    basis = "speed" if figure.flow_from == "speed" else "assumed dwell"
    return [f"{figure.vehicles:.1f} ({figure.low:g} to {figure.high:g})", f"{figure.flow_vph:,.0f} ({basis})"]


def _forecast(flows_vph: list[float | None]) -> str:
    return "  ".join("?" if flow is None else f"{flow:,.0f}" for flow in flows_vph)
