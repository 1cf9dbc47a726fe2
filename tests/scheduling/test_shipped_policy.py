import pytest

from cgrdqn.scheduling.registry import built_in
from cgrdqn.world.episode import run_episode
from cgrdqn.world.metrics import Metrics
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import FIRST_VALIDATION_SEED


def flown(scheduler, scenario, episodes):
    metrics = Metrics()
    for seed in range(FIRST_VALIDATION_SEED, FIRST_VALIDATION_SEED + episodes):
        for result in run_episode(scenario, seed, scheduler):
            metrics.add(result)
    return metrics


@pytest.mark.parametrize(("scenario", "episodes"), [("reference", 10), ("district", 3)])
@pytest.mark.trial
def test_it_meets_more_than_margin_for_less_energy(policy, scenario, episodes):
    ours, margin = (
        flown(built_in(name, policy), load_scenario(scenario), episodes) for name in ("cgr-dqn", "margin")
    )
    assert ours.met_share > margin.met_share
    assert ours.sensing_wh < margin.sensing_wh


@pytest.mark.trial
def test_at_30_percent_loss_it_spends_what_the_link_calls_for(policy):
    ours, greedy = (
        flown(built_in(name, policy), load_scenario("reference").under(loss=0.3), 8)
        for name in ("cgr-dqn", "greedy")
    )
    assert ours.met_share > 0.92
    assert ours.sensing_wh < 0.65 * greedy.sensing_wh
