import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cgrdqn.scheduling.explain import explain
from cgrdqn.scheduling.scheduler import Myopic
from cgrdqn.scheduling.snapshot import Snapshot
from support import oracle

HERE, NEAR, FAR = {"lat": 10, "lon": 20}, {"lat": 10.001, "lon": 20}, {"lat": 11, "lon": 20}
FOG = {"confidence": {"rgb": 0.4, "lidar": 0.75}}


def planned(drones, levels=None, **settings):
    fleet = [{"id": f"d{n}", **HERE, "level": 1} | drone for n, drone in enumerate(drones)]
    state = Snapshot.model_validate({"sites": [{"id": "s", **HERE}], "drones": fleet} | settings).state()
    return explain(state, Myopic().decide(state) if levels is None else np.array(levels), "any")


@pytest.mark.parametrize(
    ("cause", "reasons", "drones", "settings"),
    [
        (None, ["needed", "not_needed"], [{}, NEAR], {"limits": {"max_active": 1}}),
        (None, ["needed"], [{"battery_pct": None}], {}),
        (None, ["needed"], [{"battery_pct": 20}], {}),
        ("no_drone_in_reach", ["no_site_in_reach"], [FAR], {}),
        ("no_drone_in_reach", ["best_effort"], [NEAR], {}),
        ("drone_unavailable", ["low_battery"], [{"battery_pct": 19.9}], {}),
        ("drone_unavailable", ["silent", "no_position"], [{"silent": True}, {"lat": None, "lon": None}], {}),
        ("no_drone_in_reach", ["too_little_gain"], [{"lat": 10.0021}], {}),
        ("weather", ["best_effort"], [{}], FOG),
        ("weather", ["left_dark"], [{}], FOG | {"limits": {"best_effort": False}}),
        ("link_or_load", ["best_effort"], [{"delivery": 0.3}], {}),
        ("warming_up", ["best_effort"], [{"level": 0}], {}),
        ("warming_up", ["best_effort"], [{"level": 0}], {"limits": {"best_effort": False}}),
        ("max_active", ["best_effort", "max_active"], [{}, {}], FOG | {"limits": {"max_active": 1}}),
        ("power_cap", ["best_effort", "power_cap"], [{}, {}], {"limits": {"max_power_w": 15}}),
    ],
)
def test_causes_and_reasons(cause, reasons, drones, settings):
    schedule = planned(drones, **settings)
    assert (schedule.sites[0].met, schedule.sites[0].cause) == (cause is None, cause)
    assert [command.reason for command in schedule.commands] == reasons


@pytest.mark.parametrize(
    ("second", "why"),
    [
        ({"silent": True}, "it has not reported lately"),
        ({"battery_pct": 5}, "its battery, at 5.0 %, is under the reserve"),
    ],
)
def test_a_site_that_needs_its_second_drone_names_it_and_not_the_weather(second, why):
    site = planned([{}, second, FAR | {"silent": True}], **FOG).sites[0]
    assert (site.cause, site.detail) == ("drone_unavailable", f"d1 is missing: {why}")


def test_the_weather_is_the_cause_where_the_missing_drone_would_not_be_enough():
    assert planned([{}, {"lat": 10.002, "silent": True}], **FOG).sites[0].cause == "weather"


def test_drones_that_cannot_be_used_do_not_count_as_a_crowd():
    flat = [{"id": f"flat{n}", **HERE, "battery_pct": 0} for n in range(960)]
    sites = [{"id": f"s{n}", **HERE} for n in range(209)] + [{"id": "far", **FAR}]
    schedule = planned([{}, *flat], sites=sites)
    assert (schedule.commands[0].level, sum(site.met for site in schedule.sites)) == (3, 209)


def test_a_scheduler_that_could_have_met_a_site_is_named_as_the_cause():
    assert planned([{}], levels=[1]).sites[0].cause == "scheduler"


def test_a_drone_that_no_site_needs_is_spare():
    assert [command.reason for command in planned([{}, {}], levels=[3, 1]).commands] == ["needed", "spare"]


def test_best_accuracy_is_for_warm_drones_at_the_top_level():
    site = planned([{"sensors": ["lidar"], "level": 0}] * 2, limits={"max_active": 0}).sites[0]
    assert (site.accuracy, site.best_accuracy) == (0, pytest.approx(1 - 0.08**2))


@given(st.integers(0, 10**6), st.integers(1, 12))
def test_needed_means_that_a_site_would_be_unmet_without_it(seed, size):
    snapshot = oracle.random_snapshot(seed, size)
    state = Snapshot.model_validate(snapshot).state()
    levels = Myopic().decide(state)

    def met(levels):
        threshold = snapshot["limits"]["min_accuracy"]
        return [oracle.site_accuracy(snapshot, levels, site) >= threshold for site in snapshot["sites"]]

    schedule = explain(state, levels, "myopic")
    assert [site.cause is None for site in schedule.sites] == met(levels)
    for n, command in enumerate(schedule.commands):
        assert (command.reason == "needed") == (met(levels * (np.arange(size) != n)) != met(levels))
