"""Every vehicle heard, and the rule that keeps their payloads within K and the power cap."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import partial

from cgrdqn.bridge.aircraft import Aircraft
from cgrdqn.bridge.mavlink.framing import LinkStats, Message, mavlink
from cgrdqn.bridge.mavlink.links import Route
from cgrdqn.bridge.mavlink.profiles import BY_AUTOPILOT, Profile, load_profile
from cgrdqn.bridge.mavlink.telemetry import is_drone
from cgrdqn.model.settings import ROUNDING
from cgrdqn.protocol.fleets import FleetStatus
from cgrdqn.protocol.reports import HeardDrone, Report


@dataclass(frozen=True)
class Choices:
    """What the operator asked for. Vehicles go by their system id."""

    commanded: Set[int] = frozenset()
    """All others are only watched."""
    profiles: Mapping[int, Profile] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)


class Roster:
    def __init__(self, choices: Choices, tell: Callable[[float, str], None]) -> None:
        self.vehicles: dict[int, Aircraft] = {}
        self.left_on: dict[str, Report] = {}
        """By drone, the last report of an earlier bridge."""
        self.counts = LinkStats()
        self.others: dict[tuple[int, int], str] = {}
        """The kinds of the senders that are not drones, by system and component."""
        self.tell, self._choices = tell, choices
        self._usual = {autopilot: load_profile(name, None) for autopilot, name in BY_AUTOPILOT.items()}
        self._told: dict[tuple[str, str], str] = {}

    def take(self, message: Message, route: Route | None, now_s: float) -> None:
        system, component = message.get_srcSystem(), message.get_srcComponent()
        if message.get_type() == "HEARTBEAT":
            if not is_drone(message):
                kind = mavlink.enums["MAV_TYPE"].get(message.type)
                self.others[system, component] = (
                    kind.name.removeprefix("MAV_TYPE_").lower() if kind else "other"
                )
                if system in self.vehicles and component == self.vehicles[system].telemetry.component:
                    return  # Some gimbals and radios borrow their autopilot's ids.
            elif system not in self.vehicles:
                self.vehicles[system] = self._met(message, now_s)
        if not (vehicle := self.vehicles.get(system)):
            return
        if component != vehicle.telemetry.component or vehicle.takes_from(route, now_s):
            vehicle.take(message, now_s)
        elif vehicle.has_twin:
            self._say(vehicle, "route", "a second sender uses its system id, and is ignored", now_s)

    def take_over(self, heard: Iterable[HeardDrone]) -> None:
        """What an earlier bridge may have left on holds its place until it is heard or released."""
        if self._choices.commanded:
            self.left_on = {
                each.id: each.report for each in heard if each.report.switched and each.report.level
            }
        for name in self.left_on:
            self.tell(0, f"{name}: may have been left on, so it holds a place until it is heard or released")

    def switch(self, fleet: FleetStatus | None, now_s: float) -> None:
        """Sends what is due. With no `fleet`, everything is to be off."""
        for vehicle in self.vehicles.values():
            if vehicle.payload:
                wanted = vehicle.wanted(now_s) if fleet else 0
                vehicle.drive(wanted, partial(self._has_room, fleet, vehicle), now_s)

    def note(self, for_s: float, now_s: float) -> None:
        """Counts `for_s` of flight at the present levels, and tells what has changed."""
        for vehicle in self.vehicles.values():
            level, payload = vehicle.wanted(now_s), vehicle.payload
            if vehicle.aloft(now_s):
                vehicle.flown_s[level, vehicle.reason(now_s)] += for_s
            verb = "scheduled" if payload else "would be"
            self._say(vehicle, "level", f"{verb} {f'at level {level}' if level else 'off'}", now_s, not level)
            state = "released" if vehicle.released else "lost" if vehicle.is_lost(now_s) else "heard again"
            self._say(vehicle, "link", state, now_s, state == "heard again")
            if payload and payload.refusal:
                self._say(vehicle, "refusal", f"refused {payload.refusal}", now_s)
            if payload and not vehicle.is_lost(now_s):
                mute = payload.is_unanswered
                state = "not answering commands, so it holds a place" if mute else "answering again"
                self._say(vehicle, "answers", state, now_s, not mute)

    @property
    def maybe_on(self) -> dict[str, tuple[int, float]]:
        """By drone, the highest level that it may be running, and its unit power."""
        earlier = {name: (last.level, last.unit_power_w) for name, last in self.left_on.items() if last.level}
        return earlier | {
            vehicle.id: (vehicle.payload.ceiling, vehicle.profile.unit_power_w)
            for vehicle in self.vehicles.values()
            if vehicle.payload and vehicle.may_be_on
        }

    def _has_room(self, fleet: FleetStatus | None, vehicle: Aircraft, level: int) -> bool:
        if fleet is None:
            return False
        limits, resource = fleet.limits_in_force or fleet.spec.limits, fleet.spec.sensing.resource_by_level
        max_active, max_power_w = limits.for_fleet_of(len(self.vehicles) + len(self.left_on))
        running = self.maybe_on | {vehicle.id: (level, vehicle.profile.unit_power_w)}
        power_w = sum(resource[held] * unit_power_w for held, unit_power_w in running.values())
        return len(running) <= max_active and power_w <= max_power_w + ROUNDING

    def _met(self, heartbeat: Message, now_s: float) -> Aircraft:
        system, choices = heartbeat.get_srcSystem(), self._choices
        profile = choices.profiles.get(system) or self._usual.get(heartbeat.autopilot)
        name, commanded = choices.names.get(system, f"mav{system}"), system in choices.commanded
        self.left_on.pop(name, None)
        if commanded and not profile:
            self.tell(now_s, f"{name}: neither ArduPilot nor PX4, so it needs a --profile to be switched")
        commanded = commanded and profile is not None
        self.tell(
            now_s, f"{name}: heard as system {system}, {'to be switched' if commanded else 'only watched'}"
        )
        return Aircraft(
            name, heartbeat, profile or self._usual[mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA], commanded
        )

    def _say(self, vehicle: Aircraft, topic: str, text: str, now_s: float, usual: bool = False) -> None:
        """Only what is news. A `usual` state is none until there has been another."""
        if text != self._told.get((vehicle.id, topic), text if usual else None):
            self._told[vehicle.id, topic] = text
            self.tell(now_s, f"{vehicle.id}: {text}")
