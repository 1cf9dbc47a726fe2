"""A drone and its dock: it flies the sortie that it is given, and looks after itself."""

import math
from copy import copy
from datetime import datetime
from typing import Self

import numpy as np

from cgrdqn.model.survey import Dock
from cgrdqn.protocol.flying.flights import (
    LAUNCH_GRACE_S,
    LINK_LOST_S,
    EarlyCause,
    FlightState,
    FlownSortie,
    Phase,
)
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn.world.docks.air import Air
from cgrdqn.world.docks.charger import Charger
from cgrdqn.world.docks.flight import Flight
from cgrdqn.world.docks.outages import Outages
from cgrdqn.world.scenario import Scenario

_STEP_S = 5
_CHARGER_SPREAD = 0.05
_OWN_RESERVE, _HOME_POWER = 0.7, 1.25
"""It turns back in time to land with this share of the reserve, at this multiple of its mean power."""
_SETTLED_S = 30


class Aircraft:
    def __init__(
        self, name: str, dock: Dock, scenario: Scenario, air: Air, now_s: float, seed: list[int]
    ) -> None:
        self.id, self.dock, self._scenario, self._air, self._seed = name, dock, scenario, air, seed
        faults, airframe = scenario.faults, scenario.airframe
        own, *others = np.random.default_rng(seed).spawn(3)
        self._drone_outages = Outages(faults.drone_failures_per_h, faults.repair_s, now_s, others[0])
        self._dock_outages = Outages(faults.dock_failures_per_h, faults.repair_s, now_s, others[1])
        self._charger = Charger(airframe, 1 + own.uniform(-_CHARGER_SPREAD, _CHARGER_SPREAD))
        self._own_error = own.normal()
        self._hover_w = airframe.hover_power_w
        self.now_s = self.linked_s = self._ready_s = now_s
        self.has_payload_fault = False
        self._packs_pct, self._pack = (airframe.full_pct,) * airframe.packs, 0
        self.next_sortie: Sortie | None = None
        self.flight: Flight | None = None
        self._recalls: dict[str, tuple[float, EarlyCause]] = {}
        self.flown: tuple[FlownSortie, ...] = ()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), flight=copy(self.flight))
        return twin

    @property
    def phase(self) -> Phase:
        return self.flight.phase if self.flight else "docked"

    @property
    def battery_pct(self) -> float:
        return self._packs_pct[self._pack]

    @property
    def state(self) -> FlightState:
        packs_pct = tuple(round(pct, 1) for pct in self._packs_pct)
        return FlightState(
            phase=self.phase,
            battery_pct=packs_pct[self._pack],
            sortie=self.flight.sortie.id if self.flight else None,
            ready_in_s=max(0, self._ready_s - self.now_s),
            packs_pct=packs_pct if len(packs_pct) > 1 else (),
            pack=self._pack,
            early=self.flight.early if self.flight else None,
            drone_fit=self._is_fit,
            dock_fit=not self._dock_outages.is_out(self.now_s),
        )

    def accept(self, sortie: Sortie) -> None:
        """Launch a sortie at its time, or within the grace after it, if the drone is then fit and charged."""
        self.next_sortie = sortie

    def recall(self, sortie: str, leave_s: float, cause: EarlyCause = "recalled") -> None:
        """Turn for home by a Unix time if flying this sortie, or drop it if it would end before it began."""
        waiting = self.next_sortie
        if waiting and waiting.id == sortie and leave_s <= waiting.visits[0].arrive.timestamp():
            self.next_sortie = None
        elif leave_s < self._recall(sortie)[0]:
            self._recalls = self._recalls | {sortie: (leave_s, cause)}

    def advance(self, until_s: float, sensing_w: float = 0) -> float:
        """Run on to a Unix time, drawing `sensing_w` while on station. Return the energy of flight in Wh."""
        flight_wh = 0.0
        while self.now_s < until_s:
            if self.flight:
                flight_wh += self._fly(self.flight, min(_STEP_S, until_s - self.now_s), sensing_w)
            elif not self._launches():
                due_s = self.next_sortie.launch.timestamp() if self.next_sortie else math.inf
                self._pass(min(until_s, max(due_s, math.floor(self.now_s) + 1)) - self.now_s)
        return flight_wh

    @property
    def _is_fit(self) -> bool:
        return not (self.has_payload_fault or self._drone_outages.is_out(self.now_s))

    def _recall(self, sortie: str) -> tuple[float, EarlyCause]:
        return self._recalls.get(sortie, (math.inf, "recalled"))

    def _launches(self) -> bool:
        sortie, now_s, airframe = self.next_sortie, self.now_s, self._scenario.airframe
        if not sortie or now_s < sortie.launch.timestamp():
            return False
        if now_s > sortie.launch.timestamp() + LAUNCH_GRACE_S or sortie.pack >= airframe.packs:
            self.next_sortie = None
            return False
        is_ready = now_s >= self._ready_s and self._packs_pct[sortie.pack] >= sortie.launch_pct
        is_calm = abs(self._air.wind_m_s(now_s, 0)) <= min(
            airframe.max_wind_m_s, airframe.max_landing_wind_m_s
        )
        if not (is_ready and is_calm and self._is_fit) or self._dock_outages.is_out(now_s):
            return False
        # Half the variance is the drone's own, and half is new with each sortie.
        error = (
            self._own_error + np.random.default_rng([*self._seed, 1 + len(self.flown)]).normal()
        ) / 2**0.5
        self._hover_w = airframe.hover_power_w * math.exp(self._scenario.faults.energy_error * error)
        self.flight, self.next_sortie = Flight(sortie, airframe, now_s), None
        self._pack = sortie.pack
        return True

    def _fly(self, flight: Flight, most_s: float, sensing_w: float) -> float:
        wind_m_s = self._air.wind_m_s(self.now_s, flight.height_m)
        if flight.phase != "returning":
            if cause := self._reason_to_leave(flight, abs(wind_m_s)):
                flight.turn_home(self.now_s, cause)
            else:
                most_s = min(most_s, self._recall(flight.sortie.id)[0] - self.now_s)
        seconds = power = 0.0
        while not (seconds or flight.has_landed):
            seconds, power = flight.fly(self.now_s, most_s, wind_m_s)
        flight_wh = self._hover_w * power * seconds / 3600
        used_wh = flight_wh + sensing_w * seconds / 3600 * (flight.phase == "on_station")
        flight.energy_wh += used_wh
        left_pct = max(0, self.battery_pct - 100 * used_wh / self._scenario.airframe.battery_wh)
        self._packs_pct = (*self._packs_pct[: self._pack], left_pct, *self._packs_pct[self._pack + 1 :])
        self._pass(seconds)
        if flight.has_landed:
            self._land(flight)
        return flight_wh

    def _reason_to_leave(self, flight: Flight, wind_m_s: float) -> EarlyCause | None:
        """Return why it must turn for home now, if it must. This rule is on board, and needs no link."""
        airframe, flown_s = self._scenario.airframe, self.now_s - flight.launch_s
        power_w = 3600 * flight.energy_wh / flown_s if flown_s > _SETTLED_S else airframe.hover_power_w
        home_pct = _HOME_POWER * power_w * flight.home_s(wind_m_s) / 36 / airframe.battery_wh
        leave_s, recalled_for = self._recall(flight.sortie.id)
        reasons: tuple[tuple[bool, EarlyCause], ...] = (
            (self.now_s >= leave_s, recalled_for),
            (not self._is_fit, "fault"),
            (self.now_s - self.linked_s > LINK_LOST_S, "link"),
            (wind_m_s > airframe.max_wind_m_s, "wind"),
            (
                self.battery_pct < home_pct + _OWN_RESERVE * self._scenario.limits.battery_reserve_pct,
                "battery",
            ),
        )
        return next((cause for holds, cause in reasons if holds), None)

    def _pass(self, seconds: float) -> None:
        """Let time pass. The packs in a working dock charge, the drone's own once it is turned round."""
        until_s = self.now_s + seconds
        if not self._dock_outages.is_out(self.now_s):
            own_s = 0 if self.flight else min(seconds, until_s - self._ready_s)
            self._packs_pct = tuple(
                self._charger.charged_pct(pct, own_s if at == self._pack else seconds)
                for at, pct in enumerate(self._packs_pct)
            )
        self.now_s = until_s

    def _land(self, flight: Flight) -> None:
        def moment(time_s: float) -> datetime:
            return datetime.fromtimestamp(round(time_s, 1), flight.sortie.launch.tzinfo)

        flown = FlownSortie(
            id=flight.sortie.id,
            drone=self.id,
            dock=self.dock.id,
            launch=moment(flight.launch_s),
            land=moment(self.now_s),
            visits=[
                v.model_copy(update={"arrive": moment(a), "leave": moment(b)}) for v, a, b in flight.stays
            ],
            energy_wh=round(flight.energy_wh, 3),
            landing_pct=round(self.battery_pct, 1),
            early=flight.early,
        )
        self.flown, self.flight = (*self.flown, flown), None
        self._ready_s = self.now_s + self._scenario.airframe.turnaround_s
