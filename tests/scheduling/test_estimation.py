import numpy as np
import pytest

from cgrdqn.scheduling.estimation import Links
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import load_scenario
from support import oracle


def test_delivery_starts_at_one_follows_the_link_and_recovers_while_off():
    links = Links.fresh(1)
    assert links.delivery == [1]
    for slot in range(1, 200):
        links = links.updated(np.array([[4.0 * slot, slot]]), elapsed_s=2)
    assert links.delivery == pytest.approx([0.75], abs=0.005)
    assert links.updated(links.totals, elapsed_s=1500).delivery > 0.98


def test_reckoning_finds_a_circling_drone_two_slots_on():
    episode = Episode(load_scenario("reference").under(loss=0), seed=1)
    for _ in range(3):
        expected = episode.state.drones.position
        true = episode.step(np.zeros(10, int)).state.drones.position
    error_m = oracle.GEOD.inv(expected[:, 1], expected[:, 0], true[:, 1], true[:, 0])[2]
    assert error_m.max() < 2  # They have flown 5 to 16 m since their reports.
