import numpy as np
import pytest

from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import load_scenario
from support import oracle


def test_delivery_starts_at_one_follows_the_link_and_recovers_while_off():
    episode = Episode(load_scenario("reference").under(loss=0.25), seed=1)
    assert episode.state.drones.delivery.tolist() == [1] * 10
    for _ in range(100):
        episode.step(np.full(10, 3))
    assert episode.state.drones.delivery.mean() == pytest.approx(0.75, abs=0.02)
    for _ in range(750):
        episode.step(np.zeros(10, int))
    assert episode.state.drones.delivery.min() > 0.98


def test_reckoning_finds_a_circling_drone_two_slots_on():
    episode = Episode(load_scenario("reference").under(loss=0), seed=1)
    for _ in range(3):
        expected = episode.state.drones.position
        true = episode.step(np.zeros(10, int)).state.drones.position
    error_m = oracle.GEOD.inv(expected[:, 1], expected[:, 0], true[:, 1], true[:, 0])[2]
    assert error_m.max() < 2  # They have flown 5 to 16 m since their reports.
