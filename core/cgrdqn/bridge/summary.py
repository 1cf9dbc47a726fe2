"""What a run of the bridge came to."""

from collections import defaultdict

from pydantic import BaseModel

from cgrdqn.bridge.aircraft import Aircraft
from cgrdqn.bridge.roster import Roster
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
    """Those whose last off was never confirmed."""


def summarise(fleet: str, spec: FleetSpec, roster: Roster) -> Summary:
    vehicles = [vehicle for _, vehicle in sorted(roster.vehicles.items())]
    drones = [_of_drone(vehicle, spec) for vehicle in vehicles]
    off_s: defaultdict[str, float] = defaultdict(float)
    for vehicle in vehicles:
        for (level, reason), seconds in vehicle.flown_s.items():
            if not level:
                off_s[reason] += seconds
    return Summary(
        fleet=fleet,
        drones=drones,
        not_drones=not_drones(roster),
        **vars(roster.counts),
        scheduled_wh=sum(drone.scheduled_wh for drone in drones),
        always_on_wh=sum(drone.always_on_wh for drone in drones),
        flight_wh=sum(spell.flight_wh for vehicle in vehicles for spell in _energy(vehicle, spec)),
        off_s_by_reason=dict(sorted(off_s.items(), key=lambda item: -item[1])),
        maybe_on=list(roster.maybe_on),
    )


def not_drones(roster: Roster) -> list[str]:
    return [f"{kind} {system}/{component}" for (system, component), kind in sorted(roster.others.items())]


def _of_drone(vehicle: Aircraft, spec: FleetSpec) -> DroneSummary:
    fix, energy = vehicle.telemetry.last_fix, _energy(vehicle, spec)
    spans = [(level, seconds) for (level, _), seconds in vehicle.flown_s.items()]
    flown_s = sum(seconds for _, seconds in spans)
    return DroneSummary(
        id=vehicle.id,
        system=vehicle.system,
        switched=vehicle.payload is not None,
        reports=vehicle.reports,
        lat=fix.lat if fix else None,
        lon=fix.lon if fix else None,
        battery_pct=vehicle.telemetry.battery_pct,
        reboots=vehicle.telemetry.reboots,
        commands_sent=vehicle.commands_sent,
        flown_s=flown_s,
        scheduled_on_s=sum(seconds for level, seconds in spans if level),
        scheduled_wh=sum(spell.sensing_wh for spell in energy),
        always_on_wh=sum(spell.always_on_wh for spell in energy),
    )


def _energy(vehicle: Aircraft, spec: FleetSpec) -> list[Energy[float]]:
    resource, unit_power_w = spec.sensing.resource_by_level, vehicle.profile.unit_power_w
    return [
        energy_aloft(seconds, resource[level], unit_power_w, spec.sensing, spec.hover_power_w)
        for (level, _), seconds in vehicle.flown_s.items()
    ]
