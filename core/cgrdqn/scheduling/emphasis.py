"""What a policy cares about beyond the published reward: power, unmet sites, and warming up for them."""

from typing import Annotated

import numpy as np
from pydantic import Field

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.outcome import Outcome
from cgrdqn.model.settings import ROUNDING, Frozen
from cgrdqn.model.state import FleetState, load_factor
from cgrdqn.scheduling.search import Problem, improved, score
from cgrdqn.scheduling.search.problem import warm_quality
from cgrdqn.scheduling.search.score import TIE

_LEAST_RELATIVE_WEIGHT = 0.5
"""A floor on site weight, relative to the mean. Without it a quiet site would never repay a warm-up."""


class Emphasis(Frozen):
    """Costs that a policy adds to the reward R. They are divided by the number of sites, as R is."""

    power: Annotated[float, Field(ge=0, le=100)] = 0.5
    """The price of one level of a drone of the fleet's mean power."""
    miss: Annotated[float, Field(ge=0, le=100)] = 20
    """The price of an unmet site."""
    foresight: Annotated[float, Field(ge=0, le=10)] = 1
    """The share of that price paid now for warming up drones that would meet one more site next."""
    load_doubt: Annotated[float, Field(ge=0, le=1)] = 0.05
    """How far over its estimate a drone's load may be. The estimate lags when the level has just risen."""

    def per_watt(self, state: FleetState) -> float:
        return self.power / state.mean_unit_power_w / len(state.sites.ids)

    def added_to(self, problem: Problem, state: FleetState) -> Problem:
        """Return the state's `problem` with these costs in its objective."""
        return problem.priced(-self.per_watt(state) * state.power_w)._replace(
            miss_price=self.per_miss(state),
            weight=np.maximum(problem.weight, _LEAST_RELATIVE_WEIGHT / len(problem.weight)),
        )

    def most_trust(self, state: FleetState) -> Floats:
        """Return (N, 1) the share of its quality that each drone keeps if its load is `load_doubt` higher."""
        load, sensing = state.drones.load[:, None], state.rules.sensing
        kept: Floats = load_factor(np.minimum(1, load + self.load_doubt), sensing) + ROUNDING
        return kept / (load_factor(load, sensing) + ROUNDING)

    def applied(self, state: FleetState, outcome: Outcome) -> float:
        """Return the policy's objective: the reward, less these costs."""
        misses = int(np.count_nonzero(~outcome.met))
        return outcome.reward - self.per_watt(state) * outcome.power_w - self.per_miss(state) * misses

    def per_miss(self, state: FleetState) -> float:
        return self.miss / len(state.sites.ids)

    def plan(self, problem: Problem, state: FleetState, start: Ints) -> tuple[Ints, Floats]:
        """Return the best schedule if every drone were warm, and (N, 4) prices for warming up towards it.

        What the plan would meet beyond `start`, the guard's schedule, is shared among its cold drones. Each
        of the plan's drones earns that share by being on.
        """
        warm, reward = problem._replace(quality=warm_quality(state)), 0.0
        plan = improved(warm, start)
        if self.foresight and (met := score(problem, start)[0]) < 1 - TIE:
            cold = int(np.count_nonzero((plan > 0) & (state.drones.level == 0)))
            reward = self.foresight * self.miss * max(0, score(warm, plan)[0] - met) / max(1, cold)
        return plan, (plan > 0)[:, None] * np.array([0, reward, reward, reward])
