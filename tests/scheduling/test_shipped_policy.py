import pytest

from cgrdqn.scheduling.registry import built_in
from cgrdqn.world.episode import run_episode
from cgrdqn.world.metrics import Metrics
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import FIRST_VALIDATION_SEED


@pytest.mark.parametrize(("scenario", "episodes"), [("reference", 10), ("district", 3)])
@pytest.mark.trial
def test_it_meets_more_than_thrifty_for_no_more_energy(policy, scenario, episodes):
    ours, thrifty = Metrics(), Metrics()
    for name, metrics in (("cgr-dqn", ours), ("thrifty", thrifty)):
        for seed in range(FIRST_VALIDATION_SEED, FIRST_VALIDATION_SEED + episodes):
            for result in run_episode(load_scenario(scenario), seed, built_in(name, policy)):
                metrics.add(result)
    assert ours.met_share > thrifty.met_share
    assert ours.sensing_wh <= thrifty.sensing_wh
