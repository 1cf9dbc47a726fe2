import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cgrdqn.protocol.schedule import Order
from cgrdqn.scheduling.forcing import decide_under, explain_under
from cgrdqn.scheduling.registry import built_ins
from cgrdqn.scheduling.scheduler import Myopic
from cgrdqn.scheduling.snapshot import Snapshot
from support import oracle

HERE = {"lat": 10, "lon": 20}


def order(level):
    return Order(level, "forced_on" if level else "forced_off", "by ana")


def random_orders(snapshot, seed):
    """Some orders, and by drone number the levels of those that fit, worked out plainly."""
    rng, drones = np.random.default_rng(seed), snapshot["drones"]
    orders, obeyed = {}, {}
    for n in rng.permutation(len(drones))[: rng.integers(1, len(drones) + 1)].tolist():
        orders[drones[n]["id"]] = order(level := int(rng.integers(4)))
        if oracle.allowed(snapshot, [(obeyed | {n: level}).get(m, 0) for m in range(len(drones))]):
            obeyed[n] = level
    return orders, obeyed


@given(seed=st.integers(0, 10**6), drones=st.sampled_from([2, 5, 9, 30]))
def test_with_every_scheduler_orders_that_fit_are_obeyed_and_no_limit_is_broken(policy, seed, drones):
    snapshot = oracle.random_snapshot(seed, drones)
    orders, obeyed = random_orders(snapshot, seed)
    for scheduler in built_ins(policy):
        levels = decide_under(scheduler, Snapshot.model_validate(snapshot).state(), orders).tolist()
        assert oracle.allowed(snapshot, levels)
        assert {n: levels[n] for n in obeyed} == obeyed


@given(seed=st.integers(0, 10**6))
def test_if_the_rest_of_the_fleet_can_meet_every_site_it_does(seed):
    snapshot = oracle.random_snapshot(seed, 5)
    snapshot["sites"], snapshot["limits"]["min_accuracy"] = snapshot["sites"][:1], 0.6
    orders, obeyed = random_orders(snapshot, seed)

    def meets(levels):
        return oracle.site_accuracy(snapshot, levels, snapshot["sites"][0]) >= 0.6

    choices = itertools.product(*([obeyed[n]] if n in obeyed else range(4) for n in range(5)))
    can = any(oracle.allowed(snapshot, levels) and meets(levels) for levels in choices)
    snapshot["sites"][0]["unmet_s"] = 0
    assert meets(decide_under(Myopic(), Snapshot.model_validate(snapshot).state(), orders)) == can


def planned(orders, *drones):
    fleet = [{"id": f"d{n}", **HERE, "level": 1} | drone for n, drone in enumerate(drones)]
    state = Snapshot.model_validate({"sites": [{"id": "s", **HERE}], "drones": fleet}).state()
    return explain_under(state, decide_under(Myopic(), state, orders), "myopic", orders)


def test_the_scheduler_counts_on_what_a_forced_drone_sees():
    schedule = planned({"d1": order(3)}, {"unit_power_w": 5}, {"unit_power_w": 15})
    assert [(c.level, c.reason) for c in schedule.commands] == [(0, "not_needed"), (3, "forced_on")]
    assert schedule.power_w == 45


@pytest.mark.parametrize("level", [0, 1])
def test_a_site_lost_to_an_order_says_so(level):
    assert planned({"d0": order(level)}, {}).sites[0].cause == "override"


def test_an_order_that_no_longer_fits_yields_and_says_so():
    (command,) = planned({"d0": order(3)}, {"battery_pct": 19}).commands
    assert (command.level, command.reason) == (0, "low_battery")
    assert "override cannot be obeyed" in command.detail
