"""cgrdqn traffic and cgrdqn frames: what the drones saw, and what became of their raw frames."""

from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError, UnavailableError
from cgrdqn_cli.remote import LOCAL_URL, FleetOption, SinceOption, UntilOption, UrlOption, connect
from cgrdqn_cli.terminal import (
    CsvFlag,
    JsonFlag,
    local,
    notes,
    one_format,
    print_csv,
    print_json,
    print_line,
    print_model,
    print_rows,
    results,
)

if TYPE_CHECKING:
    from cgrdqn.client.operator import Client
    from cgrdqn.protocol.traffic import QuarterFlow, TrafficFigure

_PRESENT, _FLOW = "present (90 % interval)", "flow/h (90 % interval)"


def traffic(
    fleet: FleetOption,
    site: Annotated[str | None, typer.Option(help="Only this site. With --since, its history.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Show each site's vehicles present, its counted or estimated flow, and its forecast."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.traffic import FleetTraffic

    one_format(as_json, as_csv)
    if since or until:
        if not site:
            raise InputError("--since and --until need --site")
        _history(connect(url), fleet, site, {"since": since, "until": until}, as_json, as_csv)
        return
    found = connect(url).get(f"{fleet_path(fleet)}/traffic", FleetTraffic, site=site)
    _note_unavailable(found.flows_unavailable)
    if as_json:
        print_model(found)
    elif as_csv:
        print_csv(found.table())
    else:
        rows = []
        for each in found.sites:
            age = each.latest and f"{each.age_s:.0f} s"
            flow = f"{each.flow.start.astimezone():%H:%M}: {_flow(each.flow)}"
            rows.append([each.id, _present(each.latest), age, flow, _forecast(each.forecast_vph)])
        begins = f"{found.forecast_from.astimezone():%H:%M}"
        print_rows(["site", _PRESENT, "age", _FLOW, f"forecast/h, each 15 min from {begins}"], rows)


def _history(
    client: "Client", fleet: str, site: str, period: dict[str, object], as_json: bool, as_csv: bool
) -> None:
    from cgrdqn.protocol.tables import model_table
    from cgrdqn.protocol.traffic import TrafficFigure

    figures, page = list(client.traffic(fleet, site, **period)), client.flows(fleet, site, **period)
    flows = page.flows
    if page.flows_unavailable and not figures:
        raise UnavailableError(page.flows_unavailable)
    _note_unavailable(page.flows_unavailable)
    if as_json:
        listed = {"figures": figures, "flows": flows}
        print_json({name: [each.model_dump(mode="json") for each in rows] for name, rows in listed.items()})
    elif as_csv:
        print_csv(model_table(TrafficFigure, figures))
        if flows:
            print_line("These are the vehicles present. `cgrdqn report` exports the counts.", notes)
    else:
        if figures or not flows:
            present = ([local(figure.time), _present(figure)] for figure in figures)
            print_rows(["time", _PRESENT], present, "No count or figure of it is kept for that period.")
        if flows:
            rows = ([local(f.start), f"{f.counted:,}", f"{f.watched_s:.0f} s", _flow(f)] for f in flows)
            print_rows(["15 min from", "counted", "watched", _FLOW], rows)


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


def _note_unavailable(cause: str | None) -> None:
    if cause:
        print_line(f"Flows cannot be shown: {cause}", notes)


def _present(figure: "TrafficFigure | None") -> str:
    return f"{figure.vehicles:.1f} ({figure.low:g} to {figure.high:g})" if figure else "unknown"


def _flow(flow: "QuarterFlow") -> str:
    if flow.basis == "estimated":
        return f"{flow.flow_vph:,.0f} estimated ({flow.low_vph:,.0f} to {flow.high_vph:,.0f})"
    return f"{flow.flow_vph:,.0f} counted" if flow.basis == "counted" else "unknown"


def _forecast(flows_vph: list[float | None]) -> str:
    return "  ".join("?" if flow is None else f"{flow:,.0f}" for flow in flows_vph)
