"""Measuring a fleet's long-run share of sites met, with an interval."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count, product
from pathlib import Path

import numpy as np
from scipy import stats

from cgrdqn.sizing.cases import Case
from cgrdqn.sizing.flights import SCORED_SLOTS, Flight, Flown

FIRST_SEED = 960_000
"""Among the validation seeds, past those of checkpoints and of `evaluate`."""
_FLIGHTS_A_BATCH = 12
_MOST_BATCHES = 3
_MOST_BATCHES_FOR_ONE_SITE = 12
"""Few sites give little evidence in a flight, but fly quickly."""
_MISS_SLOTS = 5
"""About how long a site stays unmet while a spare is called up and warms."""

Fly = Callable[[Sequence[Flight]], Iterable[Flown]]


@dataclass(frozen=True)
class Check:
    drones: int
    modelled: float
    """The model's long-run share, with every drone that is on station sensing."""
    share: float
    low: float
    """With `high`, the 95 % interval."""
    high: float
    seeds: range
    at_max_active: float
    at_power_cap: float
    peak_active: int
    peak_power_w: float

    def show(self) -> str:
        return f"{self.share:.1%} ({100 * self.low:.1f} to {100 * self.high:.1f})"


class Checker:
    """No two of its flights share a seed, so a fleet is never checked on the luck that chose it."""

    def __init__(self, fly: Fly, scheduler: str, policy: Path, target: float) -> None:
        self._fly, self._scheduler, self._policy, self._target = fly, scheduler, policy, target
        self._seeds = count(FIRST_SEED)

    def check(self, cases: Sequence[Case], modelled: float) -> Check:
        """One fleet in one or more weathers. It flies more while the interval still holds the target."""
        losses = len(cases[0].scenario.conditions.loss)
        rounds = -(-max(_FLIGHTS_A_BATCH, 2 * losses) // (losses * len(cases)))
        flights, flown = list[Flight](), list[Flown]()
        for _ in range(max(_MOST_BATCHES, _MOST_BATCHES_FOR_ONE_SITE // len(cases[0].scenario.sites))):
            batch = [
                Flight(case, loss_index, next(self._seeds), self._scheduler, self._policy)
                for _, case, loss_index in product(range(rounds), cases, range(losses))
            ]
            flights += batch
            flown += self._fly(batch)
            found = _summary(flights, flown, modelled)
            if not found.low < self._target <= found.high:
                break
        return found


def _summary(flights: Sequence[Flight], flown: Sequence[Flown], modelled: float) -> Check:
    """The model's long-run share, less what the scheduler lost against the model in each flight.

    Who happens to be away swings a short flight's share widely, but swings the model's with it. So their
    difference settles in seconds where the plain mean would take minutes.
    """
    scenario = flights[0].case.scenario
    lost = np.array([each.modelled - each.met_share for each in flown]).reshape(
        -1, len(scenario.conditions.loss)
    )
    freedom = (
        lost.size - lost.shape[1]
    )  # Each loss is flown equally often, so only the spread within one counts.
    spread = np.sqrt(((lost - lost.mean(axis=0)) ** 2).sum() / freedom)
    # Misses come in rare spells, so flights may agree by luck. The rule of three covers those not seen.
    unseen = 3 * _MISS_SLOTS / (lost.size * SCORED_SLOTS * len(scenario.sites))
    half_width = max(float(stats.t.ppf(0.975, freedom) * spread / np.sqrt(lost.size)), unseen)
    low, share, high = np.clip(modelled - lost.mean() + np.array([-half_width, 0, half_width]), 0, 1).tolist()
    return Check(
        drones=len(scenario.drones),
        modelled=modelled,
        share=share,
        low=low,
        high=high,
        seeds=range(flights[0].seed, flights[-1].seed + 1),
        at_max_active=float(np.mean([each.at_max_active for each in flown])),
        at_power_cap=float(np.mean([each.at_power_cap for each in flown])),
        peak_active=max(each.peak_active for each in flown),
        peak_power_w=max(each.peak_power_w for each in flown),
    )
