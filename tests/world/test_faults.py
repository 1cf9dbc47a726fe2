import numpy as np
import pytest

from cgrdqn.world.episode import Episode
from cgrdqn.world.faults import Faults, Trouble
from cgrdqn.world.scenario import load_scenario

HARSH = load_scenario("harsh")


def history(faults, slots, loss=0.3):
    rng = np.random.default_rng(0)
    troubles = [Trouble.at_start(faults, loss, 400, rng)]
    for _ in range(slots):
        troubles.append(troubles[-1].after(2, rng))
    return troubles


def test_harsh_links_differ_and_lose_up_to_half_between_bursts():
    loss = history(HARSH.faults, 0)[0].usual_loss
    assert (loss.min(), loss.mean(), loss.max()) == pytest.approx((0.1, 0.3, 0.5), abs=0.02)


def test_bursts_take_their_share_of_the_time_and_last_as_stated():
    burst = np.array([each.in_burst for each in history(Faults(burst_share=0.2, burst_s=40), 1000)])
    assert burst.mean() == pytest.approx(0.2, abs=0.01)
    assert 2 * burst.sum() / (burst[1:] & ~burst[:-1]).sum() == pytest.approx(40, rel=0.08)


def test_payloads_die_at_their_rate_until_repairs_balance_it():
    dead = history(Faults(payload_deaths_per_h=36, repair_s=100), 300)[-1].dead
    assert dead.mean() == pytest.approx(0.5, abs=0.06)


def test_faults_do_not_depend_on_the_schedule_and_a_failed_drone_delivers_nothing():
    scenario = HARSH.model_copy(update={"faults": Faults(payload_deaths_per_h=60, vanishings_per_h=30)})
    idle, busy = Episode(scenario, 1), Episode(scenario, 1)
    for _ in range(20):
        trouble = busy.world.trouble
        assert (trouble.working == idle.world.trouble.working).all()
        idle.step(np.zeros(24, int))
        result = busy.step(np.full(24, 3))
        assert not busy.delivered[~trouble.working].any()
        assert not busy.heard[trouble.vanished].any()
        assert not result.outcome.marginal_gain[~trouble.working].any()
    assert trouble.vanished.any()
    assert (result.levels[trouble.dead & ~trouble.vanished] > 0).any()  # Some do not notice.
