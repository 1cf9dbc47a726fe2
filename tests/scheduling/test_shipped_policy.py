import pytest

from cgrdqn.scheduling.registry import built_in
from cgrdqn.world.episode import run_episode
from cgrdqn.world.metrics import Metrics
from cgrdqn.world.scenario import Grid, Scenario, load_scenario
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


def test_pairs_of_drones_by_day_do_not_miss_for_a_lagging_load_estimate(policy):
    """One drone at level 3 just meets such a site until its load rises, so the schedule flips to and fro."""
    grid = Grid(sites=10, drones=20, spacing_m=1_000, station_radius_m=0)
    scenario = Scenario(format=1, name="pairs", grid=grid, airframe={"battery_pct": (100, 100)})
    assert flown(built_in("cgr-dqn", policy), scenario.under("day", 0.1), 1).met_share > 0.97
