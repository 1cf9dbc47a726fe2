"""What a battery allows: how long a drone may stay on station, and when it is charged enough to go."""

import math

from cgrdqn.sorties.problem import DroneStatus, Pack, Problem


class Battery:
    def __init__(self, problem: Problem) -> None:
        airframe, limits = problem.airframe, problem.rules.limits
        self.capacity_wh = airframe.battery_wh
        self.full_wh = self.capacity_wh * airframe.full_pct / 100
        self.launch_wh = self.capacity_wh * min(airframe.launch_pct, airframe.full_pct) / 100
        self.reserve_wh = self.capacity_wh * limits.battery_reserve_pct / 100
        self.margin = 1 + limits.energy_margin
        self.charge_wh_s = airframe.charge_w / 3600
        self.turnaround_s = max(1, math.ceil(airframe.turnaround_s))
        self.rested = DroneStatus(0, (Pack(self.full_wh, 0),) * airframe.packs)

    @property
    def recharge_s(self) -> float:
        """The time from landing with a spent pack until it is full."""
        return self.turnaround_s + self.usable_wh(self.full_wh) / self.charge_wh_s

    def needed_wh(self, energy_wh: float) -> float:
        """Return the least charge at launch for a sortie that is modelled to take `energy_wh`."""
        return max(self.launch_wh, self.reserve_wh + self.margin * energy_wh)

    def usable_wh(self, charge_wh: float) -> float:
        """Return the most energy that a sortie launched with this charge may be modelled to take."""
        return (charge_wh - self.reserve_wh) / self.margin

    def charge_at(self, pack: Pack, time_s: float) -> float:
        charging_s = max(0, time_s - pack.back_s - self.turnaround_s)
        return min(self.full_wh, pack.charge_wh + self.charge_wh_s * charging_s)

    def charged_by_s(self, pack: Pack, charge_wh: float) -> float:
        return pack.back_s + self.turnaround_s + max(0, charge_wh - pack.charge_wh) / self.charge_wh_s

    def fullest(self, drone: DroneStatus) -> int:
        """Return which of a drone's packs will be full first."""
        return min(range(len(drone.packs)), key=lambda at: self.charged_by_s(drone.packs[at], self.full_wh))

    def rested_s(self, drone: DroneStatus) -> float:
        """Return when a drone can first launch with a full pack."""
        full_s = min(self.charged_by_s(pack, self.full_wh) for pack in drone.packs)
        return max(full_s, drone.landed_s + self.turnaround_s)

    def after(self, drone: DroneStatus, pack: int, launch_s: float, land_s: float, wh: float) -> DroneStatus:
        """Return a drone's status once it has flown a sortie that takes `wh`."""
        drained = Pack(self.charge_at(drone.packs[pack], launch_s) - wh, land_s)
        return DroneStatus(land_s, (*drone.packs[:pack], drained, *drone.packs[pack + 1 :]))
