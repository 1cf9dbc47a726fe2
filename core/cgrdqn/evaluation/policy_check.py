"""The trial that a policy passes before it schedules a real fleet."""

import sys
from pathlib import Path

from cgrdqn.errors import CgrdqnError, InputError
from cgrdqn.model.settings import WEATHERS
from cgrdqn.protocol.policies import PolicyCheck
from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.scheduler import Myopic, Scheduler
from cgrdqn.world.episode import Episode
from cgrdqn.world.metrics import Metrics
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import FIRST_VALIDATION_SEED

_SLOTS, _LOSS = 30, 0.1
_MOST_MET_LOST = 0.02
_MOST_ENERGY_RATIO = 1.25


def check_policy(policy: Policy) -> PolicyCheck:
    """Compare it with myopic on `reference` and `district` in each weather. Raise if it cannot run."""
    own, myopic = _fly(CgrDqn(policy)), _fly(Myopic())
    failures = []
    if own.met_share < myopic.met_share - _MOST_MET_LOST:
        failures.append(f"it met {own.met_share:.1%} of sites, and myopic {myopic.met_share:.1%}")
    if own.sensing_wh > _MOST_ENERGY_RATIO * myopic.sensing_wh:
        failures.append(f"it used {own.sensing_wh / myopic.sensing_wh - 1:.0%} more energy than myopic")
    return PolicyCheck(
        digest=policy.digest,
        slots=own.slots,
        met_share=own.met_share,
        myopic_met_share=myopic.met_share,
        sensing_wh=own.sensing_wh,
        myopic_sensing_wh=myopic.sensing_wh,
        failures=failures,
    )


def _fly(scheduler: Scheduler) -> Metrics:
    metrics = Metrics()
    for name in ("reference", "district"):
        for seed, weather in enumerate(WEATHERS, FIRST_VALIDATION_SEED):
            episode = Episode(load_scenario(name).under(weather, _LOSS), seed)
            for _ in range(_SLOTS):
                levels = scheduler.decide(episode.state)
                if not episode.state.allows(levels):
                    raise InputError(f"{scheduler.name} chose a schedule that the limits do not allow")
                metrics.add(episode.step(levels))
    return metrics


if __name__ == "__main__":  # The service runs this in a subprocess, where a bad network can do no harm.
    try:
        print(check_policy(Policy(Path("the policy"), sys.stdin.buffer.read())).model_dump_json())
    except CgrdqnError as error:
        sys.exit(str(error))
