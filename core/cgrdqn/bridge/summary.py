"""The summary that a run of the bridge prints."""

from collections import defaultdict

from pydantic import BaseModel

from cgrdqn.bridge.aircraft import Aircraft
from cgrdqn.bridge.registry import Registry
from cgrdqn.model.energy import Energy, drawn_resource, energy_aloft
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
    confirmed_on_s: float
    """Time aloft in which its telemetry, or else its acknowledgement, showed it sensing."""
    maybe_on_s: float
    """Further time in which it may have been on."""
    scheduled_wh: float
    at_most_wh: float
    """The energy at the highest levels that may have run."""
    always_on_wh: float
    missing: list[str]
    """What it never streamed, and what to set."""


class Summary(BaseModel):
    """Energy is modelled from the profiles' power, over the time aloft with a fix."""

    fleet: str
    drones: list[DroneSummary]
    not_drones: list[str]
    frames: int
    corrupt_fragments: int
    clock_jumps: int
    scheduled_wh: float
    """What the schedule would take if it were followed."""
    at_most_wh: float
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
        for (level, reason), seconds in aircraft.logbook.flown_s.items():
            if not level:
                off_s[reason] += seconds
    return Summary(
        fleet=fleet,
        drones=drones,
        not_drones=not_drones(registry),
        **vars(registry.stats),
        scheduled_wh=sum(drone.scheduled_wh for drone in drones),
        at_most_wh=sum(drone.at_most_wh for drone in drones),
        always_on_wh=sum(drone.always_on_wh for drone in drones),
        flight_wh=sum(spell.flight_wh for aircraft in heard for spell in _scheduled(aircraft, spec)),
        off_s_by_reason=dict(sorted(off_s.items(), key=lambda item: -item[1])),
        maybe_on=list(registry.limiter.maybe_on),
    )


def not_drones(registry: Registry) -> list[str]:
    return [f"{kind} {system}/{component}" for (system, component), kind in sorted(registry.others.items())]


def _of_drone(aircraft: Aircraft, spec: FleetSpec) -> DroneSummary:
    fix, energy = aircraft.telemetry.last_fix, _scheduled(aircraft, spec)
    book = aircraft.logbook
    ran = [_energy(aircraft, spec, seen.at_most, seconds) for seen, seconds in book.ran_s.items()]
    return DroneSummary(
        id=aircraft.id,
        system=aircraft.system,
        switched=aircraft.payload is not None,
        reports=book.reports,
        lat=fix.lat if fix else None,
        lon=fix.lon if fix else None,
        battery_pct=aircraft.telemetry.battery_pct,
        reboots=aircraft.telemetry.reboots,
        commands_sent=book.commands_sent,
        flown_s=sum(book.flown_s.values()),
        scheduled_on_s=sum(seconds for (level, _), seconds in book.flown_s.items() if level),
        confirmed_on_s=sum(seconds for seen, seconds in book.ran_s.items() if seen.at_least),
        maybe_on_s=sum(seconds for seen, seconds in book.ran_s.items() if seen.at_most and not seen.at_least),
        at_most_wh=sum(spell.sensing_wh for spell in ran),
        missing=aircraft.missing,
        scheduled_wh=sum(spell.sensing_wh for spell in energy),
        always_on_wh=sum(spell.always_on_wh for spell in energy),
    )


def _scheduled(aircraft: Aircraft, spec: FleetSpec) -> list[Energy[float]]:
    flown_s = aircraft.logbook.flown_s
    return [_energy(aircraft, spec, level, seconds) for (level, _), seconds in flown_s.items()]


def _energy(aircraft: Aircraft, spec: FleetSpec, level: int, seconds: float) -> Energy[float]:
    resource = drawn_resource(spec.sensing, aircraft.profile.power_levels)
    return energy_aloft(
        seconds, resource[level], aircraft.unit_power_w, spec.sensing, spec.hover_power_w, resource[-1]
    )
