"""Learning each drone's power from its battery readings, and projecting its charge."""

import math
from statistics import median

from cgrdqn.model.survey import Span
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.problem import DroneStatus, Pack, Problem
from cgrdqn.sorties.upkeep.standing import Drain, Heard, News

_MEMORY_S = 600
"""The time constant, in flight time, with which readings are forgotten."""
_PRIOR_S = 90
"""The model counts for this much flight, so that a gauge's whole percents do not pass for a fast drain."""


class Batteries:
    def __init__(self, problem: Problem, drains: dict[str, Drain], news: News) -> None:
        self._news, self.model = news, Battery(problem)
        airframe = problem.airframe
        sensing_w = sum(airframe.unit_power_w) / 2 * problem.rules.sensing.resource[-1]
        self._modelled_wh_s = (airframe.hover_power_w + sensing_w) / 3600
        self.drains = {
            drone: drain
            for drone, heard in news.drones.items()
            if (drain := self._updated(drains.get(drone), heard))
        }

    def rate_wh_s(self, drone: str) -> float:
        """Return an exponentially weighted mean of a drone's power, with the model as its prior."""
        drain = self.drains.get(drone)
        used_wh, flown_s = (drain.used_wh, drain.flown_s) if drain else (0, 0)
        return (used_wh + _PRIOR_S * self._modelled_wh_s) / (flown_s + _PRIOR_S)

    @property
    def usual_excess(self) -> float:
        """The median drone's power as a multiple of the model's, and at least 1."""
        return max(1, median([*map(self.rate_wh_s, self.drains)] or [0]) / self._modelled_wh_s)

    def reserve_at_s(self, drone: str, spare_wh: float = 0) -> float:
        """Return when a drone in flight will be down to its reserve and `spare_wh`."""
        state, at_s = self._news.drones[drone]
        above_wh = self._wh(state.battery_pct) - self.model.reserve_wh - spare_wh
        return at_s + above_wh / max(self.rate_wh_s(drone), self._modelled_wh_s / 10)

    def status(self, drone: str) -> DroneStatus:
        """Return a drone's status as it last gave it."""
        (state, at_s), model = self._news.drones[drone], self.model
        charging_s = at_s - model.turnaround_s
        # A dock that does not list its packs is known to hold only the one.
        charges_pct = dict(enumerate(state.packs_pct)) | {state.pack: state.battery_pct}
        packs = (
            Pack(self._wh(charges_pct.get(at, 0)), charging_s + state.ready_in_s * (at == state.pack))
            for at in range(len(model.rested.packs))
        )
        return DroneStatus(charging_s + state.ready_in_s, tuple(packs))

    def after(self, drone: str, status: DroneStatus, pack: int, flight: Span) -> DroneStatus:
        """Return a drone's status once it has flown for a span, at its own power."""
        return self.model.after(status, pack, *flight, self.rate_wh_s(drone) * (flight[1] - flight[0]))

    def _wh(self, pct: float) -> float:
        return self.model.capacity_wh * pct / 100

    def _updated(self, drain: Drain | None, heard: Heard) -> Drain | None:
        state, at_s = heard
        if state.phase == "docked" or not state.sortie or (drain and at_s <= drain.at_s):
            return drain
        used_wh, flown_s = (drain.used_wh, drain.flown_s) if drain else (0, 0)
        if drain and drain.sortie == state.sortie:
            kept = math.exp((drain.at_s - at_s) / _MEMORY_S)
            used_wh = kept * used_wh + self._wh(drain.battery_pct - state.battery_pct)
            flown_s = kept * flown_s + at_s - drain.at_s
        return Drain(
            used_wh=used_wh, flown_s=flown_s, sortie=state.sortie, at_s=at_s, battery_pct=state.battery_pct
        )
