"""Runs episodes in parallel, and gives a row of metrics for each."""

import multiprocessing
import signal
import time
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from cgrdqn.evaluation.contenders import contender
from cgrdqn.evaluation.count_errors import CountErrors
from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.model.outcome import achieved_accuracy, is_met
from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.warm_up import compile_search
from cgrdqn.world.episode import Episode
from cgrdqn.world.metrics import Metrics
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.world import SlotResult, World

Row = dict[str, str | float]
_MEASURE_EVERY_SLOTS = 10


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    scheduler: str
    seed: int
    policy: Path
    counts: bool = True
    """Whether to count the traffic too, which about doubles the time."""


def run_trials(trials: Sequence[Trial], jobs: int) -> Iterator[Row]:
    """Yield a row for each trial, in order."""
    compile_search()
    if jobs == 1:
        yield from map(run_trial, trials)
        return
    with multiprocessing.get_context("spawn").Pool(jobs, initializer=_start_worker) as pool:
        yield from pool.imap(run_trial, trials)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends the pool.
    compile_search()


_policy = cache(Policy)


def run_trial(trial: Trial) -> Row:
    episode, decide = Episode(trial.scenario, trial.seed), contender(trial.scheduler, _policy(trial.policy))
    metrics, decision_s, load, gain_per_w, vehicles = Metrics(), [], [], [], np.zeros(4)
    achieved, errors = [], CountErrors(episode.world) if trial.counts else None
    for slot in range(trial.scenario.episode_slots):
        began_s = time.perf_counter()
        levels = decide(episode)
        decision_s.append(time.perf_counter() - began_s)
        world = copy(episode.world)
        result = episode.step(levels)
        metrics.add(result)
        if errors:
            errors.add(result)
        delivered = result.levels * episode.deliveries.uploaded
        achieved.append(is_met(result.state, achieved_accuracy(result.state, delivered)).mean())
        load.append(result.state.drones.load.mean())
        if result.outcome.power_w:
            gain = float(result.outcome.marginal_gain[result.levels > 0].sum())
            gain_per_w.append(gain / result.outcome.power_w)
        if slot % _MEASURE_EVERY_SLOTS == _MEASURE_EVERY_SLOTS // 2:
            vehicles += _count_detected(world, result, episode.delivered)
    modelled, measured, detected = vehicles[1:] / max(1, vehicles[0])
    return {
        "scheduler": trial.scheduler,
        "seed": trial.seed,
        "weather": episode.world.weather_name,
        "loss": episode.world.loss,
        "return": metrics.total_return,
        "met_share": metrics.met_share,
        "accuracy": metrics.mean_accuracy,
        "sensing_wh": metrics.sensing_wh,
        "flight_wh": metrics.flight_wh,
        "switches": metrics.switches,
        "load": float(np.mean(load)),
        "gain_per_100_w": 100 * sum(gain_per_w) / max(1, len(gain_per_w)),
        "modelled_accuracy": modelled,
        "measured_accuracy": measured,
        "detected_share": detected,
        "decision_ms": 1000 * float(np.median(decision_s)),
        "achieved_share": float(np.mean(achieved)),
        **(errors.finish() if errors else {}),
    }


def _count_detected(world: World, result: SlotResult, delivered: Bools) -> Floats:
    """Return four vehicle counts: present, expected by G, seen (weighted by omega), seen by any sensor."""
    sightings = world.sightings(result.levels)
    told = delivered[sightings.drone].any(axis=1)
    vehicle, modality, drone = sightings.vehicle[told], sightings.modality[told], sightings.drone[told]
    seen = np.zeros((len(sightings.vehicle_site), 2), np.bool_)
    seen[vehicle, modality] = True
    seen[vehicle[~world.placement.sensors[drone].all(axis=1)]] = True  # A lone sensor fills both channels.
    modelled = result.outcome.site_accuracy[sightings.vehicle_site].sum()
    return np.array([len(seen), modelled, (seen @ result.state.omega).sum(), seen.any(axis=1).sum()])
