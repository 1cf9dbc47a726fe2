"""cgrdqn simulate-mavlink: a scenario's drones as MAVLink aircraft, for a bridge to rehearse with."""

from contextlib import suppress
from typing import Annotated

import typer

from cgrdqn_cli.options import ScenarioOption, SeedOption
from cgrdqn_cli.run.bridge import need_mavlink
from cgrdqn_cli.terminal import JsonFlag, notes, print_json, print_table


def simulate_mavlink(
    scenario: ScenarioOption = "reference",
    to: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where the bridge listens. Loopback only.")
    ] = "127.0.0.1:14560",
    loss: Annotated[float, typer.Option(min=0, max=1, help="Chance of losing each datagram.")] = 0,
    refusals: Annotated[float, typer.Option(min=0, max=1, help="Chance of refusing each command.")] = 0,
    reboots_per_h: Annotated[float, typer.Option(min=0, help="How often each aircraft reboots.")] = 0,
    streams: Annotated[
        bool, typer.Option("--streams", help="ArduPilot streams its position unasked, as shadow mode needs.")
    ] = False,
    only_system: Annotated[
        int | None, typer.Option(min=1, max=255, help="ArduPilot obeys this system alone (SYSID_ENFORCE).")
    ] = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Default: until Ctrl-C.")] = None,
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
) -> None:
    """Fly simulated MAVLink aircraft on loopback UDP, to rehearse `cgrdqn bridge`."""
    need_mavlink()
    import signal

    from cgrdqn.world.scenario import load_scenario
    from cgrdqn.world.world import World
    from cgrdqn_drones.autopilot import Faults, Parameters
    from cgrdqn_drones.mavlink_fleet import MavlinkFleet

    faults, parameters = Faults(loss, refusals, reboots_per_h), Parameters(streams, only_system=only_system)
    fleet = MavlinkFleet(World(load_scenario(scenario), seed), to, faults, parameters)
    notes.print(f"Systems 1 to {len(fleet.autopilots)} are sending to {to}. Ctrl-C stops.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        fleet.run(lambda flown_s: seconds is not None and flown_s >= seconds)
    figures = {
        "vehicles": len(fleet.autopilots),
        "peak_active": fleet.peak_active,
        "active_at_end": sum(map(bool, fleet.levels)),
        "bytes_received": fleet.bytes_received,
        "commands_accepted": sum(autopilot.accepted for autopilot in fleet.autopilots),
        "commands_refused": sum(autopilot.refused for autopilot in fleet.autopilots),
        "reboots": sum(autopilot.reboots for autopilot in fleet.autopilots),
        "datagrams_lost": fleet.datagrams_lost,
    }
    if as_json:
        print_json(figures)
    else:
        print_table([[name.replace("_", " "), f"{figure:,}"] for name, figure in figures.items()])
