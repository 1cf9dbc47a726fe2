"""Scoring a learner on validation seeds, to pick its best checkpoint and to draw its curve."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from cgrdqn.files import write_whole
from cgrdqn.scheduling.scheduler import Scheduler
from cgrdqn.world.episode import run_episode
from cgrdqn.world.metrics import Metrics
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.world import FIRST_VALIDATION_SEED, SlotResult


@dataclass(frozen=True)
class Validation:
    """One validation. `objective` is the learner's reward over all scenarios; the rest is for the first."""

    episode: int
    world_slots: int
    objective: float
    mean_return: float
    met_share: float
    sensing_wh: float


def validate(
    scheduler: Scheduler,
    scenarios: Sequence[Scenario],
    episodes: int,
    reward: Callable[[SlotResult], float],
    episode: int,
    world_slots: int,
) -> Validation:
    distinct, first, objective = list(dict.fromkeys(scenarios)), Metrics(), 0.0
    for scenario in distinct:
        for seed in range(FIRST_VALIDATION_SEED, FIRST_VALIDATION_SEED + episodes):
            for result in run_episode(scenario, seed, scheduler):
                objective += reward(result) / episodes / len(distinct)
                if scenario is distinct[0]:
                    first.add(result)
    return Validation(
        episode,
        world_slots,
        objective,
        first.total_return / episodes,
        first.met_share,
        first.sensing_wh / episodes,
    )


def save_curve(validations: Sequence[Validation], folder: Path) -> None:
    write_whole(
        folder / "curve.json", json.dumps([asdict(validation) for validation in validations], indent=1)
    )
