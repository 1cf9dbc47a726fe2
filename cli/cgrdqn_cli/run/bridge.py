"""cgrdqn bridge: MAVLink vehicles, or a log of them, reported to a running service."""

import re
from collections.abc import Set
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError, UnavailableError
from cgrdqn_cli.options import client_token
from cgrdqn_cli.remote import LOCAL_URL, FleetOption, UrlOption, checked, print_rows
from cgrdqn_cli.terminal import JsonFlag, notes, print_model, printable, results, saving

if TYPE_CHECKING:
    from cgrdqn.bridge.gateway import Gateway, NewFleet
    from cgrdqn.bridge.roster import Choices, Roster
    from cgrdqn.bridge.summary import Summary

_EVERY_SYSTEM = frozenset(range(1, 256))
_SYSTEMS = r"\d{1,3}(?:-\d{1,3})?(?:, ?\d{1,3}(?:-\d{1,3})?)*"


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
            help="ardupilot-camera, px4-trigger, relay-lidar, or a file. Default: the autopilot's camera.",
        ),
    ] = None,
    allow_relay: Annotated[
        list[int] | None, typer.Option(min=0, max=15, help="A relay that you know powers only a payload.")
    ] = None,
    name: Annotated[
        list[str] | None, typer.Option(metavar="SYSTEM=ID", help="A drone's id. Default: mav1, mav2...")
    ] = None,
    real_time: Annotated[bool, typer.Option("--real-time", help="Replay a log at its own pace.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Report PX4 and ArduPilot vehicles, or a log of them. Only --send sends them anything."""
    need_mavlink()
    import asyncio

    from cgrdqn.bridge.mavlink.links import is_link
    from cgrdqn.bridge.roster import Roster

    if not all(map(is_link, connect)):
        if len(connect) > 1:
            raise InputError(
                f"{next(each for each in connect if not is_link(each))}: a log is replayed alone"
            )
        if send:
            raise InputError(f"{connect[0]}: a log cannot be sent to. Leave out --send")
    if only and not send:
        raise InputError("--only chooses who is sent to, so it needs --send")
    if not create and (sites or max_active is not None or slot_s):
        raise InputError("--sites, --max-active and --slot-s describe a new fleet, so they need --create")
    relays = frozenset(allow_relay or ()) if send else None
    commanded = (_EVERY_SYSTEM if only is None else _systems(only)) if send else frozenset()
    roster = Roster(_choices(commanded, profile or [], name or [], relays), _tell)
    new = _new_fleet(sites, max_active, slot_s) if create else None

    gateway = asyncio.run(_run(connect, url, fleet, roster, new, relays, real_time))
    summary = _summary(", ".join(connect), gateway, roster)
    if as_json:
        print_model(summary)
    else:
        _show(summary)
    if summary.maybe_on:
        raise UnavailableError(f"never confirmed off, so may still be sensing: {', '.join(summary.maybe_on)}")


def need_mavlink() -> None:
    if not (find_spec("pymavlink") and find_spec("serial")):
        raise InputError("MAVLink needs the mavlink extra. In cgrdqn's folder, run: pip install '.[mavlink]'")


def _systems(text: str) -> frozenset[int]:
    if re.fullmatch(_SYSTEMS, text):
        spans = [[int(end) for end in part.split("-")] for part in text.split(",")]
        if all(1 <= span[0] <= span[-1] <= 255 for span in spans):
            return frozenset(system for span in spans for system in range(span[0], span[-1] + 1))
    raise InputError(f"expected system ids from 1 to 255, such as 3 or 1-4,7, and got {text!r}")


def _choices(
    commanded: Set[int], profiles: list[str], names: list[str], relays: Set[int] | None
) -> "Choices":
    from cgrdqn.bridge.mavlink.profiles import Profile, load_profile
    from cgrdqn.bridge.roster import Choices
    from cgrdqn.protocol.reports import checked_drone_id

    general: dict[int, Profile] = {}
    particular: dict[int, Profile] = {}
    for text in profiles:
        if found := re.fullmatch(f"({_SYSTEMS})=(.+)", text):
            particular |= dict.fromkeys(_systems(found[1]), load_profile(found[2], relays))
        elif general:
            raise InputError("only one --profile can be for every vehicle. Write others as SYSTEMS=NAME")
        else:
            general = dict.fromkeys(_EVERY_SYSTEM, load_profile(text, relays))
    ids = {system: f"mav{system}" for system in _EVERY_SYSTEM}
    for text in names:
        system, _, name = text.partition("=")
        try:
            ids |= dict.fromkeys(_systems(system), checked_drone_id(name))
        except ValueError as error:
            raise InputError(f"--name {text!r}: expected SYSTEM=ID, where {error}") from None
    if len(set(ids.values())) < len(ids):
        raise InputError("--name gives two systems the same id")
    return Choices(commanded, general | particular, ids)


def _new_fleet(sites: Path | None, max_active: int | None, slot_s: float | None) -> "NewFleet":
    from cgrdqn.bridge.gateway import NewFleet
    from cgrdqn.protocol.fleets import FleetSite

    listed: tuple[FleetSite, ...] = ()
    if sites:
        from cgrdqn.inputs.sites import read_sites

        given = ({k: v for k, v in vars(site).items() if v is not None} for site in read_sites(sites).sites)
        listed = tuple(checked(FleetSite, **site) for site in given)
    return NewFleet(listed, max_active, slot_s)


async def _run(
    connect: list[str],
    url: str,
    fleet: str,
    roster: "Roster",
    new: "NewFleet | None",
    relays: Set[int] | None,
    real_time: bool,
) -> "Gateway":
    import asyncio
    import signal
    from contextlib import AsyncExitStack, aclosing, closing

    from cgrdqn.bridge.gateway import Gateway
    from cgrdqn.bridge.mavlink.links import is_link, open_link
    from cgrdqn.bridge.mavlink.tlog import read_tlog
    from cgrdqn.bridge.running import Playback, from_links, run_live, run_stepped
    from cgrdqn.client.http import Connection

    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    async with AsyncExitStack() as stack:
        for ending in signal.Signals:
            nohup = ending.name == "SIGHUP" and signal.getsignal(ending) == signal.SIG_IGN
            if ending.name in ("SIGINT", "SIGTERM", "SIGHUP") and not nohup:
                earlier = signal.signal(ending, lambda *_: loop.call_soon_threadsafe(stop.set))
                stack.callback(signal.signal, ending, earlier)
        connection = await stack.enter_async_context(aclosing(Connection(url, client_token())))
        gateway = Gateway(connection, fleet, roster, new)
        if is_link(connect[0]):
            links = [stack.enter_context(closing(open_link(each, roster.counts, relays))) for each in connect]
            mode = "Shadow mode: nothing is sent." if relays is None else "Payloads will be switched."
            notes.print(printable(f"Reading {', '.join(connect)}. {mode} Ctrl-C stops."), soft_wrap=True)
            await run_live(from_links(links), roster, gateway, stop)
        else:
            log = Playback(stack.enter_context(closing(read_tlog(Path(connect[0]), roster.counts))), stop.set)
            await (run_live if real_time else run_stepped)(log, roster, gateway, stop)
    return gateway


def _tell(now_s: float, text: str) -> None:
    import sys

    with suppress(OSError):  # A terminal that has gone must not keep payloads from being switched off.
        print(printable(f"{now_s:7.1f} s  {text}"), file=sys.stderr)


def _summary(source: str, gateway: "Gateway", roster: "Roster") -> "Summary":
    from cgrdqn.bridge.summary import not_drones, summarise

    if not roster.vehicles:
        others = f", only from: {', '.join(not_drones(roster))}" if roster.others else ""
        raise InputError(f"{source}: no heartbeat came from an aircraft{others}")
    if not gateway.fleet:
        raise InputError(f"{source}: no drone got a fix, so the new fleet has no site. Give --sites")
    return summarise(gateway.fleet_id, gateway.fleet.spec, roster)


def _show(summary: "Summary") -> None:
    header = ("drone", "mode", "reports", "last fix", "battery", "aloft", "scheduled on", "commands sent")
    rows = [
        (
            drone.id,
            "switched" if drone.switched else "shadow",
            drone.reports,
            None if drone.lat is None else f"{drone.lat:.5f}, {drone.lon:.5f}",
            None if drone.battery_pct is None else f"{drone.battery_pct} %",
            f"{drone.flown_s:,.0f} s",
            f"{drone.scheduled_on_s:,.0f} s",
            drone.commands_sent,
        )
        for drone in summary.drones
    ]
    print_rows(header, rows)
    lines = [
        f"Read {summary.frames:,} frames. Corrupt fragments skipped: {summary.corrupt_fragments:,}. "
        f"Jumps of the clock: {summary.clock_jumps:,}."
    ]
    if summary.not_drones:
        lines.append(f"Not drones: {', '.join(summary.not_drones)}.")
    if summary.always_on_wh:
        lines.append(
            f"The schedule takes a modelled {summary.scheduled_wh:.2f} Wh of {summary.always_on_wh:.2f} Wh. "
            f"It would save {saving(summary.scheduled_wh, summary.always_on_wh, summary.flight_wh)}."
        )
        if off := [f"{reason} {seconds:,.0f} s" for reason, seconds in summary.off_s_by_reason.items()]:
            lines.append(f"Off while aloft: {', '.join(off)}.")
    else:
        lines.append("No drone was in the air with a fix, so none was scheduled.")
    for line in lines:
        results.print(line, soft_wrap=True)
