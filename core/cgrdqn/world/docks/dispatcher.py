"""The service's part, offline: it hears the drones, repairs the plan, and gives leave to launch."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from cgrdqn.protocol.flying.flights import FlownSortie
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.repair import matters_since_s, repair
from cgrdqn.sorties.upkeep.standing import Heard, News, Reason, Standing
from cgrdqn.world.docks.air import Air
from cgrdqn.world.docks.aircraft import Aircraft

ROUND_S = 10
_NOTICE_S = 2
_OBSERVED_EVERY_S = 600


class Dispatcher:
    """A shallow copy is independent, as nothing that it holds changes in place."""

    def __init__(self, problem: Problem, air: Air) -> None:
        self._forecast, self._air = problem.forecast, air
        self.problem, self.standing = problem, Standing()
        self._heard: dict[str, Heard] = {}
        self._reported: dict[str, int] = {}
        self._flown: list[FlownSortie] = []
        self._launched: frozenset[str] = frozenset()
        self._observed_s = 0.0
        self.repairs: Counter[Reason] = Counter()
        """How often each reason has had the plan made again."""

    @property
    def next_launch_s(self) -> float | None:
        waiting = (sortie for sortie in self.standing.sorties if sortie.id not in self._launched)
        return next((sortie.launch.timestamp() for sortie in waiting), None)

    def run_round(self, now_s: float, linked: Sequence[Aircraft]) -> None:
        """Exchange news with the drones that have a link."""
        if now_s >= self._observed_s + _OBSERVED_EVERY_S:
            self._observe(now_s)
        self._heard = self._heard | {each.id: Heard(each.state, now_s) for each in linked}
        self._flown = [
            *self._flown,
            *(f for each in linked for f in each.flown[self._reported.get(each.id, 0) :]),
        ]
        self._reported = self._reported | {each.id: len(each.flown) for each in linked}
        news = News(now_s, self._heard, self._launched, self._flown, notice_s=_NOTICE_S)
        self.standing, reasons = repair(self.problem, self.standing, news)
        self.repairs = self.repairs + Counter(reasons)

        drones, launched = {each.id: each for each in linked}, set()
        for sortie in self.standing.sorties:
            drone = drones.get(sortie.drone)
            if sortie.id in self._launched:
                launched.add(sortie.id)
            elif drone and sortie.launch.timestamp() <= now_s + ROUND_S:
                launched.add(sortie.id)
                drone.accept(sortie)
            if drone and (recall := self.standing.recalls.get(sortie.id)):
                drone.recall(sortie.id, recall.leave_s, recall.cause)
        self._launched = frozenset(launched)

    def _observe(self, now_s: float) -> None:
        """Take the wind at the docks to hold until the forecast next changes, and forget what is over."""
        later = (step for step in self._forecast[1:] if step[0] > now_s)
        self.problem = replace(self.problem, forecast=[(0, self._air.observed(now_s)), *later])
        self._observed_s, since_s = (
            now_s,
            min(now_s - _OBSERVED_EVERY_S, matters_since_s(self.problem, now_s)),
        )
        self._flown = [flown for flown in self._flown if flown.land.timestamp() >= since_s]
