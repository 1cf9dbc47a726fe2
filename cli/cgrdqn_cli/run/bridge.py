"""cgrdqn bridge: MAVLink aircraft, or a log of them, reported to a running service."""

import sys
from collections import defaultdict
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError, UnavailableError
from cgrdqn_cli.options import client_token
from cgrdqn_cli.remote import LOCAL_URL, FleetOption, UrlOption, checked
from cgrdqn_cli.terminal import JsonFlag, notes, print_model, print_rows, printable, results, saving

if TYPE_CHECKING:
    from cgrdqn.bridge.summary import Summary
    from cgrdqn.protocol.fleets import FleetSite


def bridge(
    connect: Annotated[
        list[str],
        typer.Option(
            metavar="LINK_OR_TLOG",
            help="udp:HOST:PORT to listen on, tcp:HOST:PORT or serial:DEVICE:BAUD (repeatable); or a .tlog.",
        ),
    ],
    fleet: FleetOption,
    url: UrlOption = LOCAL_URL,
    create: Annotated[bool, typer.Option("--create", help="Make the fleet if it is missing.")] = False,
    sites: Annotated[
        Path | None, typer.Option(help="A new fleet's sites. Default: one under each drone's first fix.")
    ] = None,
    max_active: Annotated[
        int | None, typer.Option(min=0, max=255, help="A new fleet's K. Default: every drone.")
    ] = None,
    slot_s: Annotated[
        float | None, typer.Option(min=0.2, max=300, help="A new fleet's slot. Default: 2.")
    ] = None,
    send: Annotated[
        bool, typer.Option("--send", help="Switch payloads. Without it nothing is sent.")
    ] = False,
    only: Annotated[
        str | None, typer.Option(metavar="SYSTEMS", help="Send to these alone, such as 3 or 1-4,7.")
    ] = None,
    profile: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[SYSTEMS=]NAME_OR_FILE",
            help="ardupilot-camera, px4-trigger, px4-trigger-interval, relay-lidar, or a file. "
            "Default: the autopilot's camera.",
        ),
    ] = None,
    allow_relay: Annotated[
        list[int] | None, typer.Option(min=0, max=15, help="A relay that you know powers only a payload.")
    ] = None,
    name: Annotated[
        list[str] | None, typer.Option(metavar="SYSTEM=ID", help="A drone's id. Default: mav1, mav2...")
    ] = None,
    system_id: Annotated[
        int | None,
        typer.Option(
            min=1, max=255, help="The bridge's own, for autopilots that obey only one. Default: 252."
        ),
    ] = None,
    real_time: Annotated[bool, typer.Option("--real-time", help="Replay a log at its own pace.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Report PX4 and ArduPilot aircraft, or a log of them. Only --send sends them anything."""
    need_mavlink()
    import asyncio

    from cgrdqn.bridge.choices import read_choices
    from cgrdqn.bridge.gateway import Gateway, NewFleet
    from cgrdqn.bridge.mavlink.links import is_link
    from cgrdqn.bridge.registry import Registry
    from cgrdqn.bridge.wiring import run_bridge
    from cgrdqn.client.http import Connection

    if logs := [each for each in connect if not is_link(each)]:
        if len(connect) > 1:
            raise InputError(f"{logs[0]}: a log is replayed alone")
        if send:
            raise InputError(f"{connect[0]}: a log cannot be sent to. Leave out --send")
    if only and not send:
        raise InputError("--only chooses who is sent to, so it needs --send")
    if not create and (sites or max_active is not None or slot_s):
        raise InputError("--sites, --max-active and --slot-s describe a new fleet, so they need --create")
    choices = read_choices(send, only, profile or [], name or [], allow_relay or [], system_id)
    registry = Registry(choices, _tell)
    new = NewFleet(_read_sites(sites) if sites else (), max_active, slot_s) if create else None
    gateway = Gateway(Connection(url, client_token()), fleet, registry, new)
    summary = asyncio.run(run_bridge(connect, gateway, _announce, real_time=real_time))
    if as_json:
        print_model(summary)
    else:
        _show(summary)
    if summary.maybe_on:
        raise UnavailableError(f"never confirmed off, so may still be sensing: {', '.join(summary.maybe_on)}")


def need_mavlink() -> None:
    if not (find_spec("pymavlink") and find_spec("serial")):
        raise InputError("MAVLink needs the mavlink extra. In cgrdqn's folder, run: pip install '.[mavlink]'")


def _read_sites(path: Path) -> "tuple[FleetSite, ...]":
    from cgrdqn.inputs.sites import read_sites
    from cgrdqn.protocol.fleets import FleetSite

    given = (site.model_dump(exclude_none=True) for site in read_sites(path).sites)
    return tuple(checked(FleetSite, **site) for site in given)


def _announce(text: str) -> None:
    notes.print(printable(text), soft_wrap=True)


def _tell(now_s: float, text: str) -> None:
    with suppress(OSError):  # A closed terminal must not stop payloads from being switched off.
        print(printable(f"{now_s:7.1f} s  {text}"), file=sys.stderr)


def _show(summary: "Summary") -> None:
    header = ("drone", "mode", "reports", "last fix", "battery", "aloft", "scheduled on")
    ran = ("confirmed on", "maybe on", "commands sent")
    rows = [
        (
            drone.id,
            "switched" if drone.switched else "shadow",
            drone.reports,
            None if drone.lat is None else f"{drone.lat:.5f}, {drone.lon:.5f}",
            None if drone.battery_pct is None else f"{drone.battery_pct} %",
            f"{drone.flown_s:,.0f} s",
            f"{drone.scheduled_on_s:,.0f} s",
            f"{drone.confirmed_on_s:,.0f} s",
            f"{drone.maybe_on_s:,.0f} s",
            drone.commands_sent,
        )
        for drone in summary.drones
    ]
    print_rows((*header, *ran), rows)
    lines = [
        f"Read {summary.frames:,} frames. Corrupt fragments skipped: {summary.corrupt_fragments:,}. "
        f"Jumps of the clock: {summary.clock_jumps:,}."
    ]
    if summary.not_drones:
        lines.append(f"Not drones: {', '.join(summary.not_drones)}.")
    if summary.always_on_wh:
        planned = saving(summary.scheduled_wh, summary.always_on_wh, summary.flight_wh)
        lines.append(
            f"The schedule takes a modelled {summary.scheduled_wh:.2f} Wh of {summary.always_on_wh:.2f} Wh. "
            f"If followed, it would save {planned}."
        )
        lines.append(_what_ran(summary))
        if off := [f"{reason} {seconds:,.0f} s" for reason, seconds in summary.off_s_by_reason.items()]:
            lines.append(f"Scheduled off while aloft: {', '.join(off)}.")
    else:
        lines.append("No drone was in the air with a fix, so none was scheduled.")
    lacking: defaultdict[str, list[str]] = defaultdict(list)
    for drone in summary.drones:
        for lack in drone.missing:
            lacking[lack].append(drone.id)
    lines += [f"{', '.join(drones)}: {lack}." for lack, drones in lacking.items()]
    for line in lines:
        results.print(printable(line), soft_wrap=True)


def _what_ran(summary: "Summary") -> str:
    """Return a sentence on the payloads' own energy. It claims a saving only of those that were switched."""
    took = f"As they ran, the payloads took a modelled {summary.at_most_wh:.2f} Wh at most"
    if not any(drone.confirmed_on_s for drone in summary.drones):
        return f"{took}. None was confirmed to be sensing."
    if all(drone.switched for drone in summary.drones) and summary.at_most_wh < summary.always_on_wh:
        saved = saving(summary.at_most_wh, summary.always_on_wh, summary.flight_wh)
        return f"{took}, which saves at least {saved}."
    return f"{took}."
