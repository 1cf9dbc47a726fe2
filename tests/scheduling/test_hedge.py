"""Risk against an enumeration of every combination of setbacks, and the hedge against every schedule."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cgrdqn.scheduling.search import guarded, improved, pose, repriced, score
from cgrdqn.scheduling.snapshot import Snapshot
from support import oracle

HERE = {"lat": 10, "lon": 20}


def one_site(offsets_deg, **settings):
    drones = [{"id": f"d{n}", "lat": 10 + off, "lon": 20, "level": 1} for n, off in enumerate(offsets_deg)]
    return Snapshot.model_validate({"sites": [{"id": "s", **HERE}], "drones": drones} | settings).state()


def risky(state, lost, weakened=0, miss_price=20.0):
    problem = pose(state).priced(-0.05 * state.power_w)
    return problem._replace(setbacks=problem.setbacks + np.array([lost, weakened]), miss_price=miss_price)


@given(st.integers(0, 10**6))
def test_the_risk_is_the_chance_of_the_combinations_that_leave_the_site_unmet(seed):
    rng = np.random.default_rng(seed)
    state, levels = one_site(rng.uniform(0, 0.0008, 4)), rng.integers(1, 4, 4)
    quality, risk = state.coverage.at(levels), 0
    for combination in itertools.product([(1, 0.6), (0, 0.25), (0.7, 0.15)], repeat=4):
        share, chance = np.array(combination).T
        risk += chance.prod() * ((1 - (1 - share[:, None] * quality).prod(axis=0)) @ state.omega < 0.85)
    free, priced = (score(risky(state, 0.25, 0.15, price), levels)[1] for price in (0.0, 1.0))
    assert free - priced == pytest.approx(risk)


@pytest.mark.parametrize(("lost", "levels"), [(0.001, [3, 0, 0]), (0.15, [3, 3, 0]), (0.4, [3, 3, 3])])
def test_the_likelier_a_lease_is_lost_the_more_drones_stand_by(lost, levels):
    state = one_site([0, 1e-5, 2e-5], sensing={"fidelity": [0.3, 0.4, 1]})
    problem = risky(state, lost)
    assert sorted(repriced(problem, guarded(pose(state), state.drones.level)), reverse=True) == levels


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_hedging_keeps_the_limits_and_the_guard_and_loses_nothing(seed, size):
    state = Snapshot.model_validate(oracle.random_snapshot(seed, size)).state()
    problem, start = risky(state, 0.1, 0.1), guarded(pose(state), state.drones.level)
    hedged, (met, value) = repriced(problem, start), score(problem, improved(problem, start, True))
    assert state.allows(hedged)
    assert score(problem, hedged)[0] >= met - 1e-9
    assert score(problem, hedged)[1] >= value - 0.02  # It takes the logarithm as a straight line.
