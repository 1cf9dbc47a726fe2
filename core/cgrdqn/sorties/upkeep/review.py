"""Holding each standing sortie against the news: is it over, does it go on, and can it still launch?"""

import math
from collections.abc import Iterator

from cgrdqn.protocol.flying.flights import LAUNCH_GRACE_S, EarlyCause, FlownSortie
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn.sorties.problem import DroneStatus, Problem
from cgrdqn.sorties.upkeep.conditions import suits_weather, weather_stop, zone_stop
from cgrdqn.sorties.upkeep.drain import Batteries
from cgrdqn.sorties.upkeep.homing import cut_short, in_the_way, leave_by_s, visits_until
from cgrdqn.sorties.upkeep.standing import News, Reason, Recall, Standing

_OUT_OF_STEP_S = 10
"""A drone may be this much early or late before the plan is wrong."""
_SPARE_PCT = 2
"""A sortie is cut to land this far above its reserve, so that each new reading does not cut it again."""
_LAST_S, _LAST_SPARE_PCT = 600, 0.2
"""In its last minutes it is cut by no more than it must be, as its relief may already be on the way."""
_CHARGE_AHEAD_S = 900
"""A sortie's charge is checked this long before its launch. Earlier, it is too uncertain to act on."""
_OVERDUE_S, _UNREPORTED_S = 600, 86_400


class Review:
    def __init__(self, problem: Problem, standing: Standing, news: News, changes: list[Reason]) -> None:
        self._problem, self._standing, self._news, self._changes = problem, standing, news, changes
        self.batteries = Batteries(problem, standing.drains, news)
        self.reasons = set(changes)
        self.aloft: list[Sortie] = []
        self.waiting: list[Sortie] = []
        self.recalls: dict[str, Recall] = {}
        self.troubled: set[str] = set()
        """The sites that have lost some of their watch."""
        self.has_landing = False
        self._statuses: dict[str, DroneStatus] = {}
        flown = {each.id: each for each in news.flown}
        self.unreported = {
            name: visits
            for name, visits in standing.unreported.items()
            if name not in flown and news.now_s - visits[-1].leave.timestamp() < _UNREPORTED_S
        }
        for sortie in standing.sorties:
            heard = news.drones.get(sortie.drone)
            if sortie.id in flown:
                self._landed(sortie, flown[sortie.id])
            elif sortie.id in news.launched or (heard and heard.state.sortie == sortie.id):
                self._follow(sortie)
            elif reason := self._fault(sortie):
                self._lose(sortie, reason)
            else:
                self.waiting.append(sortie)
        self._make_way()

    def expected(self, sortie: Sortie) -> Sortie:
        """Return a sortie in the air as it is now expected to go."""
        recall = self.recalls.get(sortie.id)
        return cut_short(self._problem, sortie, recall.leave_s) if recall else sortie

    def status(self, drone: str) -> DroneStatus:
        """Return a drone's status after the sortie that it is flying, if any."""
        return self._statuses.get(drone) or self.batteries.status(drone)

    def _make_way(self) -> None:
        """Withdraw the sorties that would meet a drone which is newly recalled."""
        known = self._standing.recalls
        if cut := [self.expected(s) for s in self.aloft if self.recalls.get(s.id) != known.get(s.id)]:
            for sortie in in_the_way(cut, self.waiting):
                self.waiting.remove(sortie)
                self._lose(sortie, "came_home")

    def _lose(self, sortie: Sortie, reason: Reason) -> None:
        self.reasons.add(reason)
        self.troubled.update(visit.site for visit in sortie.visits)

    def _landed(self, sortie: Sortie, flown: FlownSortie) -> None:
        self.has_landing = True
        if flown.early and sortie.id not in self._standing.recalls:
            self._lose(sortie, "came_home")

    def _follow(self, sortie: Sortie) -> None:
        news, heard = self._news, self._news.drones.get(sortie.drone)
        if recall := self._standing.recalls.get(sortie.id):
            self.recalls[sortie.id] = recall
        expected, launch_s = self.expected(sortie), sortie.launch.timestamp()
        if heard and heard.state.sortie != sortie.id and heard.at_s > launch_s + LAUNCH_GRACE_S:
            return self._ended(expected, heard.at_s)
        if news.is_silent(sortie.drone) and news.now_s > sortie.land.timestamp() + _OVERDUE_S:
            return self._ended(expected, news.now_s)
        leave_s, cause = min(self._reasons_to_leave(expected), default=(math.inf, "fault"))
        if leave_s < (recall.leave_s if recall else sortie.visits[-1].leave.timestamp()) - 1:
            self.recalls[sortie.id] = Recall(leave_s=leave_s, cause=cause)
            self._lose(sortie, "battery" if cause == "battery" else "came_home")
        self.aloft.append(sortie)
        if heard:
            from_s = heard.at_s if heard.state.sortie == sortie.id else launch_s
            flight = from_s, max(news.now_s, self.expected(sortie).land.timestamp())
            status = self.batteries.status(sortie.drone)
            self._statuses[sortie.drone] = self.batteries.after(sortie.drone, status, sortie.pack, flight)
        return None

    def _ended(self, sortie: Sortie, by_s: float) -> None:
        """Close a sortie that its drone is not flying, and has not reported."""
        visits = visits_until(self._problem, sortie.visits, by_s)
        if visits:
            self.unreported[sortie.id], self.has_landing = visits, True
        if visits != sortie.visits:
            self._lose(sortie, "came_home" if visits else "missed")

    def _reasons_to_leave(self, sortie: Sortie) -> Iterator[tuple[float, EarlyCause]]:
        problem, news, drone = self._problem, self._news, sortie.drone
        if drone in news.recalled:
            yield news.now_s, "recalled"
        if news.is_silent(drone):
            yield news.now_s, "link"
            return
        (state, at_s), land_s = news.drones[drone], sortie.land.timestamp()
        if not state.drone_fit:
            yield news.now_s, "fault"
        stops = [weather_stop(problem, news.now_s, land_s)]
        if "zones" in self._changes:
            stops.append(zone_stop(problem, sortie, news.now_s))
        if state.sortie == sortie.id and self.batteries.reserve_at_s(drone) < land_s:
            spare_pct = _SPARE_PCT if land_s > news.now_s + _LAST_S else _LAST_SPARE_PCT
            spare_wh = problem.airframe.battery_wh * spare_pct / 100
            stops.append((self.batteries.reserve_at_s(drone, spare_wh), "battery"))
        causes = [(max(news.now_s, leave_by_s(problem, sortie, by_s)), c) for by_s, c in filter(None, stops)]
        yield from causes
        is_leaving = state.sortie == sortie.id and state.phase == "returning"
        if is_leaving and at_s < sortie.visits[-1].leave.timestamp() - _OUT_OF_STEP_S:
            yield at_s, state.early or "recalled"

    def _fault(self, sortie: Sortie) -> Reason | None:
        """Return why a sortie that has not launched no longer can."""
        problem, news, launch_s = self._problem, self._news, sortie.launch.timestamp()
        if news.now_s > launch_s + LAUNCH_GRACE_S:
            return "missed"
        if "survey" in self._changes:
            return "survey"
        if not news.may_launch(sortie.drone):
            return "fleet"
        if "zones" in self._changes and zone_stop(problem, sortie, launch_s):
            return "zones"
        if "weather" in self._changes and not suits_weather(problem, sortie):
            return "weather"
        if launch_s > news.now_s + _CHARGE_AHEAD_S:
            return None
        status, model = self.status(sortie.drone), self.batteries.model
        ready_s = max(
            status.landed_s + model.turnaround_s,
            model.charged_by_s(status.packs[sortie.pack], model.capacity_wh * sortie.launch_pct / 100),
        )
        return "battery" if ready_s > max(launch_s + _OUT_OF_STEP_S, news.now_s) else None
