import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cgrdqn.model.outcome import evaluate
from cgrdqn.model.settings import Limits
from cgrdqn.scheduling.cgr_dqn import CgrDqn, Reliability
from cgrdqn.scheduling.emphasis import Emphasis
from cgrdqn.scheduling.features import PLAN, STATE
from cgrdqn.scheduling.registry import built_in
from cgrdqn.scheduling.scheduler import Myopic
from cgrdqn.scheduling.search import guarded, pose, repriced, score
from cgrdqn.scheduling.snapshot import Snapshot
from cgrdqn.world.episode import Episode, run_episode
from cgrdqn.world.scenario import Scenario, load_scenario
from support import oracle

seeds = st.integers(0, 10**6)
SCHEDULERS = ["cgr-dqn", "margin", "myopic", "thrifty", "greedy", "pso"]
HERE, FAR = {"lat": 10, "lon": 20}, {"lat": 10.1, "lon": 20}


def state_of(snapshot):
    return Snapshot.model_validate(snapshot).state()


class Wild:
    """A network that says anything."""

    emphasis = Emphasis(power=5, miss=1)
    scalings = STATE, PLAN

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def reliability(self, features):
        return Reliability(
            self.rng.uniform(-1, 2, (len(features), 3)), self.rng.uniform(0, 0.5, (len(features), 3, 2))
        )

    def prices(self, features):
        return self.rng.normal(0, 1e3, (len(features.state), 3))


class Blank:
    emphasis = Emphasis(power=0, miss=0, load_doubt=0)
    scalings = STATE, PLAN

    def reliability(self, features):
        return Reliability(np.ones((len(features), 3)), np.zeros((len(features), 3, 2)))

    def prices(self, features):
        return np.zeros((len(features.state), 3))


@pytest.mark.parametrize("size", range(1, 13))
def test_myopic_equals_full_enumeration_and_cgr_dqn_meets_all_that_can_be_met(size, policy):
    for seed in range(25 if size <= 8 else 6 if size <= 10 else 2):
        snapshot = oracle.random_snapshot(1000 * size + seed, size)
        state, (best, meets_all) = state_of(snapshot), oracle.enumerate_best(snapshot)
        assert Myopic().decide(state).tolist() == best
        assert evaluate(state, CgrDqn(policy).decide(state)).met.all() == meets_all


@given(seeds, st.integers(1, 8))
def test_the_priced_search_equals_full_enumeration(seed, size):
    snapshot = oracle.random_snapshot(seed, size)
    state = state_of(snapshot)
    problem = pose(state)
    prices = np.random.default_rng(seed).normal(0, 0.1, (size, 4)) * [0, 1, 1, 1]
    prices[np.diff(problem.drone_start) == 0] = 0  # A drone that reaches no site is never worth a price.
    found = repriced(problem.priced(prices), guarded(problem, state.drones.level))
    assert found.tolist() == oracle.enumerate_best(snapshot, prices)[0]


@given(seeds, st.integers(2, 6))
def test_no_bound_prunes_the_best_schedule_under_trust_a_margin_and_a_miss_price(seed, size):
    state, rng = state_of(oracle.random_snapshot(seed, size)), np.random.default_rng(seed)
    plain = pose(state)
    problem = plain.priced(-0.02 * state.power_w)._replace(
        trust=rng.uniform(0.7, 1, (size, 4)), miss_price=0.5, margin=rng.choice([0, 0.04])
    )
    schedules = map(np.array, itertools.product(range(4), repeat=size))
    best = max((round(met, 9), q) for met, q in (score(problem, s) for s in schedules if state.allows(s)))
    assert score(problem, repriced(problem, guarded(plain, state.drones.level))) == pytest.approx(best)


@given(seeds, st.integers(1, 40))
def test_the_compiled_score_is_the_models_reward(seed, size):
    state = state_of(oracle.random_snapshot(seed, size))
    levels = np.random.default_rng(seed).integers(4, size=size) * state.eligible
    assert score(pose(state), levels)[1] == pytest.approx(evaluate(state, levels).reward)


@pytest.mark.parametrize("name", SCHEDULERS)
@given(seed=seeds, size=st.one_of(st.integers(1, 12), st.integers(13, 60)))
def test_every_schedule_is_allowed(name, policy, seed, size):
    snapshot = oracle.random_snapshot(seed, size)
    assert oracle.allowed(snapshot, built_in(name, policy).decide(state_of(snapshot)).tolist())


@given(seeds, st.integers(1, 40))
def test_a_wild_network_breaks_no_limit_and_meets_no_less_than_myopic(seed, size):
    snapshot = oracle.random_snapshot(seed, size)
    state = state_of(snapshot)
    levels = CgrDqn(Wild(seed)).decide(state)
    assert oracle.allowed(snapshot, levels.tolist())
    assert score(pose(state), levels)[0] >= score(pose(state), Myopic().decide(state))[0] - 1e-9


@given(seeds, st.integers(1, 12))
def test_with_no_prices_it_is_myopic(seed, size):
    snapshot = oracle.random_snapshot(seed, size)
    for site in snapshot["sites"]:
        site["weight"] += 3  # CGR-DQN alone raises a weight that is under half the mean.
    state = state_of(snapshot)
    assert CgrDqn(Blank()).decide(state).tolist() == Myopic().decide(state).tolist()


@pytest.mark.parametrize("name", SCHEDULERS)
@pytest.mark.parametrize("limits", [{"max_active": 0}, {"max_power_w": 0}, {"max_power_w": 5}])
@pytest.mark.parametrize("size", [0, 1, 20])
def test_with_nothing_to_spend_all_are_off(name, policy, limits, size):
    drones = [{"id": f"d{n}", **HERE} for n in range(size)]
    state = state_of({"limits": limits, "sites": [{"id": "s", **HERE}], "drones": drones})
    assert built_in(name, policy).decide(state).tolist() == [0] * size


@pytest.mark.parametrize("name", SCHEDULERS[:5])
def test_ties_go_to_the_lowest_id_in_any_order(name, policy):
    drones = [{"id": drone, **HERE, "level": 3} for drone in "cab"]
    state = state_of({"limits": {"max_active": 1}, "sites": [{"id": "s", **HERE}], "drones": drones})
    assert state.drones.ids == ("a", "b", "c")
    assert built_in(name, policy).decide(state).tolist() == [3, 0, 0]


def test_one_drones_wild_power_does_not_move_the_fleets_mean():
    drones = [{"id": f"d{n}", **HERE, "unit_power_w": watts} for n, watts in enumerate([8, 10, 12, 10_000])]
    assert state_of({"sites": [{"id": "s", **HERE}], "drones": drones}).mean_unit_power_w == 10


def test_ties_go_to_lower_power_first():
    drones = [{"id": "a", **HERE, "level": 3, "unit_power_w": 12}, {"id": "b", **HERE, "level": 3}]
    limits = {"max_active": 1, "max_power_w": 100}
    state = state_of(
        {"limits": limits, "reward": {"power": 0}, "sites": [{"id": "s", **HERE}], "drones": drones}
    )
    assert Myopic().decide(state).tolist() == [0, 3]


@pytest.mark.parametrize(("unmet_s", "served"), [(0, "a"), (50, "a"), (70, "b")])
def test_a_waiting_site_gets_its_turn(unmet_s, served):
    sites = [{"id": "busy", **HERE, "weight": 2}, {"id": "quiet", **FAR, "unmet_s": unmet_s}]
    drones = [{"id": "a", **HERE, "level": 1}, {"id": "b", **FAR, "level": 1}]
    state = state_of({"limits": {"max_active": 1}, "sites": sites, "drones": drones})
    assert state.drones.ids[Myopic().decide(state).argmax()] == served


def lone_drones(sites, **settings):
    """One hovering drone over each site, so that a cold one cannot meet it."""
    places = [{"id": f"x{n}", "lat": 10 + n / 10, "lon": 20} for n in range(len(sites))]
    return Scenario(
        format=1,
        name="lone",
        sites=[place | site for place, site in zip(places, sites, strict=True)],
        drones=places,
        airframe={"circle_radius_m": 0, "sensors": ["rgb"], "battery_wh": 1e6},
        conditions={"weather": "day", "loss": 0, "traffic_swing": 0},
        **settings,
    )


@pytest.mark.parametrize("name", ["cgr-dqn", "myopic"])
def test_sites_take_turns_under_a_short_k_although_each_turn_starts_cold(name, policy):
    scenario = lone_drones([{}] * 3, limits={"max_active": 2}, episode_slots=200)
    met = np.array([result.outcome.met for result in run_episode(scenario, 0, built_in(name, policy))])
    assert met.mean(axis=0).min() > 0.3
    assert met.sum(axis=1).mean() > 1.9


@pytest.mark.parametrize("wild", [False, True])
def test_no_weight_or_price_keeps_a_site_cold_for_good(wild):
    scenario = lone_drones([{"priority": 1e4}, {}], episode_slots=6)
    met = [
        result.outcome.met.all() for result in run_episode(scenario, 0, CgrDqn(Wild(0)) if wild else Myopic())
    ]
    assert met[2:] == [True] * 4


def test_a_short_k_moves_to_the_heaviest_sites_of_a_large_fleet():
    places = [{"lat": 10 + number / 10, "lon": 20} for number in range(30)]
    sites = [{"id": f"s{n}", **place, "weight": n + 1} for n, place in enumerate(places)]
    drones = [{"id": f"d{n:02}", **place, "level": 3} for n, place in enumerate(places)]
    state = state_of({"limits": {"max_active": 10}, "sites": sites, "drones": drones})
    assert np.flatnonzero(Myopic().decide(state)).tolist() == list(range(20, 30))


def test_a_quiet_site_is_warmed_up_for_like_any_other(policy):
    sites = [{"id": "busy", **HERE, "weight": 1000}, {"id": "quiet", **FAR}]
    drones = [{"id": f"d{n}", **place} for n, place in enumerate([HERE, HERE, FAR, FAR])]
    state = state_of({"confidence": {"rgb": 0.7, "lidar": 0.78}, "sites": sites, "drones": drones})
    state = state.with_drones(level=CgrDqn(policy).decide(state))
    assert evaluate(state, CgrDqn(policy).decide(state)).met.all()


def test_the_order_of_drones_and_sites_does_not_matter(policy):
    snapshot = oracle.random_snapshot(5, 12)
    shuffled = snapshot | {"drones": snapshot["drones"][::-1], "sites": snapshot["sites"][::-1]}
    assert (
        CgrDqn(policy).decide(state_of(snapshot)).tolist()
        == CgrDqn(policy).decide(state_of(shuffled)).tolist()
    )


def test_the_policy_takes_a_thousand_drones(policy):
    city = load_scenario("city").under("day", 0)
    grid = city.grid.model_copy(update={"sites": 250, "drones": 1000})
    episode = Episode(city.model_copy(update={"grid": grid, "limits": Limits(max_active=500)}), seed=0)
    for _ in range(4):
        levels = CgrDqn(policy).decide(episode.state)
        assert episode.state.allows(levels)
        result = episode.step(levels)
    assert result.outcome.met.mean() > 0.9


def test_greedy_fills_k_at_the_top_level_and_thrifty_stops_when_met(policy):
    drones = [{"id": f"d{n}", **HERE, "level": 1} for n in range(4)]
    state = state_of({"limits": {"max_active": 3}, "sites": [{"id": "s", **HERE}], "drones": drones})
    assert built_in("greedy", policy).decide(state).tolist() == [3, 3, 3, 0]
    assert built_in("thrifty", policy).decide(state).tolist() == [1, 1, 0, 0]
