"""A plan's sorties, each with its number, its files' name, and what its battery is predicted to do."""

import re
import unicodedata
from typing import NamedTuple

from cgrdqn.missions.ground import Ground
from cgrdqn.model.survey import Span
from cgrdqn.protocol.flying.sorties import Plan, Sortie
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.problem import DroneStatus, Problem

_LONGEST_NAME = 40


class Flight(NamedTuple):
    number: int
    sortie: Sortie
    launch_pct: float
    landing_pct: float
    charging: Span
    """When its battery charges afterwards: until it is full, or launched again."""
    may_return_straight: bool

    @property
    def aloft(self) -> Span:
        return self.sortie.launch.timestamp(), self.sortie.land.timestamp()

    @property
    def file_stem(self) -> str:
        """Only letters, digits and hyphens, whatever the drone is called. The number keeps it unique."""
        plain = unicodedata.normalize("NFKD", self.sortie.drone).encode("ascii", "ignore").decode()
        drone = "-".join(re.findall("[A-Za-z0-9]+", plain[-_LONGEST_NAME:])) or "drone"
        return f"{self.number:04}-{self.sortie.launch:%Y%m%d-%H%M}-{drone}"


def flights(problem: Problem, ground: Ground, plan: Plan) -> list[Flight]:
    """Return the flights of a plan whose drones all start docked and charged."""
    battery, found = Battery(problem), list[Flight]()
    drones, latest = dict[str, DroneStatus](), dict[tuple[str, int], int]()
    for at, sortie in enumerate(plan.sorties):
        launch_s, land_s = sortie.launch.timestamp(), sortie.land.timestamp()
        if (before := latest.get((sortie.drone, sortie.pack))) is not None:
            since_s, until_s = found[before].charging
            found[before] = found[before]._replace(charging=(since_s, min(until_s, launch_s)))
        latest[sortie.drone, sortie.pack] = at
        status = drones.get(sortie.drone, battery.rested)
        drones[sortie.drone] = status = battery.after(status, sortie.pack, launch_s, land_s, sortie.energy_wh)
        pack = status.packs[sortie.pack]
        launch_pct, landing_pct = (
            100 * wh / battery.capacity_wh for wh in (pack.charge_wh + sortie.energy_wh, pack.charge_wh)
        )
        charging = land_s + battery.turnaround_s, battery.charged_by_s(pack, battery.full_wh)
        is_clear = ground.may_return_straight(sortie)
        found.append(Flight(at + 1, sortie, launch_pct, landing_pct, charging, is_clear))
    return found
