"""Keeps payloads within K (the most drones on at once) and the power cap, whatever the schedule says."""

from collections.abc import Iterable
from typing import Protocol

from cgrdqn.model.settings import ROUNDING, Limits, Sensing
from cgrdqn.protocol.reports import HeardDrone, Report


class Drone(Protocol):
    id: str
    unit_power_w: float

    @property
    def ceiling(self) -> int:
        """The highest level that its payload may be at now. 0 if it is known to be off, or only watched."""


class Limiter:
    """A drone holds a place, and its power, from when it may be on until it is known to be off."""

    def __init__(self) -> None:
        self._drones: dict[str, Drone] = {}
        self.left_on: dict[str, Report] = {}
        """The last report of each unheard drone that an earlier bridge left on. Level 0 once released."""

    def add(self, drone: Drone) -> None:
        self._drones[drone.id] = drone
        self.left_on.pop(drone.id, None)

    def take_over(self, heard: Iterable[HeardDrone]) -> None:
        """Hold a place for each drone that an earlier bridge left on, until it is added or released."""
        controlled = (each for each in heard if each.report.switched)  # By a bridge, and not only watched.
        self.left_on = {d.id: d.report for d in controlled if d.report.level and d.id not in self._drones}

    def release(self, drone: str) -> None:
        """Free the place of a drone in `left_on`."""
        self.left_on[drone] = self.left_on[drone].model_copy(update={"level": 0})

    @property
    def maybe_on(self) -> dict[str, tuple[int, float]]:
        """The highest level, and the unit power, of each drone that may be on."""
        earlier = {name: (last.level, last.unit_power_w) for name, last in self.left_on.items() if last.level}
        return earlier | {d.id: (d.ceiling, d.unit_power_w) for d in self._drones.values() if d.ceiling}

    def has_room(self, limits: Limits, sensing: Sensing, drone: str, level: int) -> bool:
        """Return whether K and the power cap would still hold with `drone` on at `level`."""
        max_active, max_power_w = limits.for_fleet_of(len(self._drones) + len(self.left_on))
        running = self.maybe_on | {drone: (level, self._drones[drone].unit_power_w)}
        # What is only an earlier report's word counts as one drone's worth at most. The service knows
        # what it leased to such a drone, and leaves that out of every schedule.
        share_w, heaviest_w = (
            max_power_w / max(1, max_active),
            max(d.unit_power_w for d in self._drones.values()),
        )
        drawn = ((sensing.resource_by_level[held], unit_w) for held, unit_w in running.values())
        power_w = sum(min(units * unit_w, max(share_w, units * heaviest_w)) for units, unit_w in drawn)
        return len(running) <= max_active and power_w <= max_power_w + ROUNDING
