"""The summary that a run of the bridge prints."""

from collections import defaultdict

from pydantic import BaseModel

from cgrdqn.bridge.aircraft import Aircraft
from cgrdqn.bridge.registry import Registry
from cgrdqn.model.energy import Energy, energy_aloft
from cgrdqn.protocol.fleets import FleetSpec


class DroneSummary(BaseModel):
    id: str
    system: int
    switched: bool
    reports: int
    lat: float | None
    """Its last fix, in the air or not."""
    lon: float | None
    battery_pct: int | None
    reboots: int
    commands_sent: int
    flown_s: float
    scheduled_on_s: float
    scheduled_wh: float
    always_on_wh: float


class Summary(BaseModel):
    """Energy is modelled from the profiles' power, over the time aloft with a fix."""

    fleet: str
    drones: list[DroneSummary]
    not_drones: list[str]
    frames: int
    corrupt_fragments: int
    clock_jumps: int
    scheduled_wh: float
    always_on_wh: float
    flight_wh: float
    off_s_by_reason: dict[str, float]
    maybe_on: list[str]
    """The drones that never confirmed their last off command."""


def summarise(fleet: str, spec: FleetSpec, registry: Registry) -> Summary:
    heard = [aircraft for _, aircraft in sorted(registry.by_system.items())]
    drones = [_of_drone(aircraft, spec) for aircraft in heard]
    off_s: defaultdict[str, float] = defaultdict(float)
    for aircraft in heard:
        for (level, reason), seconds in aircraft.flown_s.items():
            if not level:
                off_s[reason] += seconds
    return Summary(
        fleet=fleet,
        drones=drones,
        not_drones=not_drones(registry),
        **vars(registry.stats),
        scheduled_wh=sum(drone.scheduled_wh for drone in drones),
        always_on_wh=sum(drone.always_on_wh for drone in drones),
        flight_wh=sum(spell.flight_wh for aircraft in heard for spell in _energy(aircraft, spec)),
        off_s_by_reason=dict(sorted(off_s.items(), key=lambda item: -item[1])),
        maybe_on=list(registry.limiter.maybe_on),
    )


def not_drones(registry: Registry) -> list[str]:
    return [f"{kind} {system}/{component}" for (system, component), kind in sorted(registry.others.items())]


def _of_drone(aircraft: Aircraft, spec: FleetSpec) -> DroneSummary:
    fix, energy = aircraft.telemetry.last_fix, _energy(aircraft, spec)
    return DroneSummary(
        id=aircraft.id,
        system=aircraft.system,
        switched=aircraft.payload is not None,
        reports=aircraft.reports,
        lat=fix.lat if fix else None,
        lon=fix.lon if fix else None,
        battery_pct=aircraft.telemetry.battery_pct,
        reboots=aircraft.telemetry.reboots,
        commands_sent=aircraft.commands_sent,
        flown_s=sum(aircraft.flown_s.values()),
        scheduled_on_s=sum(seconds for (level, _), seconds in aircraft.flown_s.items() if level),
        scheduled_wh=sum(spell.sensing_wh for spell in energy),
        always_on_wh=sum(spell.always_on_wh for spell in energy),
    )


def _energy(aircraft: Aircraft, spec: FleetSpec) -> list[Energy[float]]:
    resource, unit_power_w = spec.sensing.resource_by_level, aircraft.unit_power_w
    return [
        energy_aloft(seconds, resource[level], unit_power_w, spec.sensing, spec.hover_power_w)
        for (level, _), seconds in aircraft.flown_s.items()
    ]
