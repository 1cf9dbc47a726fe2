"""Every docked drone of a scenario, on one clock."""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np

from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.model.geodesy import displace
from cgrdqn.protocol.reports import REPORT_ATTEMPTS
from cgrdqn.sorties.problem import Problem
from cgrdqn.world.docks.air import Air
from cgrdqn.world.docks.aircraft import Aircraft
from cgrdqn.world.docks.dispatcher import ROUND_S, Dispatcher
from cgrdqn.world.faults import Trouble
from cgrdqn.world.scenario import Scenario

Dispatch = Callable[[Problem, Air], Dispatcher]


class Airfield:
    """The drones are in order of id, and start docked. Without `dispatch`, the caller gives them sorties."""

    def __init__(
        self, scenario: Scenario, problem: Problem, seed: int, now_s: float, dispatch: Dispatch | None
    ) -> None:
        self._seed, self._slot_s, self.now_s = seed, scenario.slot_s, now_s
        self.problem = problem
        self.air = Air(problem, scenario.faults.wind_error, np.random.default_rng([seed, 0, 11]))
        docks = {name: dock for dock in scenario.docks for name in dock.drone_ids}
        self.aircraft = [
            Aircraft(name, docks[name], scenario, self.air, now_s, [seed, at, 12])
            for at, name in enumerate(sorted(docks))
        ]
        self._docks = np.array([(each.dock.lat, each.dock.lon) for each in self.aircraft])
        self.dispatcher = dispatch(problem, self.air) if dispatch else None
        self._round_s = now_s - ROUND_S

    def fork(self) -> Self:
        twin = copy(self)
        twin.aircraft, twin.dispatcher = [copy(each) for each in self.aircraft], copy(self.dispatcher)
        return twin

    def stop_dispatching(self) -> None:
        """Leave the giving of sorties to the caller. Those in the air go on."""
        self.dispatcher = None
        for each in self.aircraft:
            each.next_sortie = None

    @property
    def on_station(self) -> Bools:
        return np.array([each.phase == "on_station" for each in self.aircraft])

    @property
    def battery_pct(self) -> Floats:
        return np.array([each.battery_pct for each in self.aircraft], np.float64)

    def motion(self) -> tuple[Floats, Floats]:
        """Return (N, 2) positions in every phase, and (N, 2) velocities north and east."""
        flights = (each.flight for each in self.aircraft)
        place, velocity = np.array([(f.place, f.velocity_m_s) if f else (0j, 0j) for f in flights]).T
        position = displace(self._docks, np.column_stack([place.imag, place.real]))
        return position, np.column_stack([velocity.imag, velocity.real])

    def advance(self, seconds: float, sensing_w: Floats, trouble: Trouble) -> float:
        """Run on, with (N,) `sensing_w` drawn on station. Return the energy of flight in Wh."""
        until_s, flight_wh = self.now_s + seconds, 0.0
        has_fault, has_link = (trouble.dead & ~trouble.unnoticed).tolist(), (trouble.loss < 1).tolist()
        for each, is_faulty, is_linked in zip(self.aircraft, has_fault, has_link, strict=True):
            each.has_payload_fault, each.linked_s = is_faulty, until_s if is_linked else each.linked_s
        while self.now_s < until_s:
            if self.dispatcher and self.now_s >= self._round_s + ROUND_S:
                self._run_round(self.dispatcher, trouble)
            is_busy = self.dispatcher and any(each.flight or each.next_sortie for each in self.aircraft)
            self.now_s = min(until_s, self._round_s + ROUND_S if is_busy else self._wake_s(until_s))
            watts = zip(self.aircraft, sensing_w.tolist(), strict=True)
            flight_wh += sum(each.advance(self.now_s, power_w) for each, power_w in watts)
        return flight_wh

    def _wake_s(self, until_s: float) -> float:
        """Return when a round is next needed while every drone is docked."""
        launch_s = self.dispatcher.next_launch_s if self.dispatcher else None
        return max(self._round_s + ROUND_S, launch_s - ROUND_S) if launch_s else until_s

    def _run_round(self, dispatcher: Dispatcher, trouble: Trouble) -> None:
        attempts = REPORT_ATTEMPTS * max(1, ROUND_S / self._slot_s)
        missed = (1 - (1 - trouble.loss) ** 2) ** attempts
        is_linked = np.random.default_rng([self._seed, round(self.now_s), 13]).random(len(missed)) >= missed
        dispatcher.run_round(self.now_s, [self.aircraft[at] for at in np.flatnonzero(is_linked)])
        self._round_s = self.now_s
