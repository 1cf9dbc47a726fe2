from types import SimpleNamespace

import pytest

from cgrdqn.bridge.limiter import Limiter
from cgrdqn.model.settings import Limits, Sensing
from cgrdqn.protocol.reports import Report

SENSING = Sensing(resource=(1, 2, 4))


def drone(name, ceiling, unit_power_w=10):
    return SimpleNamespace(id=name, ceiling=ceiling, unit_power_w=unit_power_w)


def limiter_of(*drones):
    limiter = Limiter()
    for each in drones:
        limiter.add(each)
    return limiter


def reported(name, level, switched=True):
    report = Report(boot=1, seq=1, lat=None, lon=None, level=level, unit_power_w=7, switched=switched)
    return SimpleNamespace(id=name, report=report)


def test_a_place_is_held_until_its_drone_is_known_to_be_off():
    limiter, one = limiter_of(first := drone("a", 1), drone("b", 0)), Limits(max_active=1, max_power_w=99)
    assert not limiter.has_room(one, SENSING, "b", 1)
    assert limiter.has_room(one, SENSING, "a", 3)
    first.ceiling = 0
    assert limiter.has_room(one, SENSING, "b", 1)


@pytest.mark.parametrize(("cap_w", "levels"), [(26.9, []), (27, [1]), (47.9, [1, 2]), (48, [1, 2, 3])])
def test_power_is_each_drones_own_unit_power_times_its_levels_resource(cap_w, levels):
    limiter, limits = limiter_of(drone("a", 2), drone("b", 1, unit_power_w=7)), Limits(max_power_w=cap_w)
    assert [level for level in (1, 2, 3) if limiter.has_room(limits, SENSING, "b", level)] == levels


def test_what_an_earlier_bridge_left_on_holds_a_place_until_it_is_heard_or_released():
    limiter, two = limiter_of(drone("heard", 0)), Limits(max_active=2, max_power_w=99)
    left_on = [reported("a", 3), reported("b", 1)]
    limiter.take_over([*left_on, reported("heard", 3), reported("off", 0), reported("watched", 3, False)])
    assert limiter.maybe_on == {"a": (3, 7), "b": (1, 7)}
    assert not limiter.has_room(two, SENSING, "heard", 1)
    limiter.release("a")
    assert limiter.has_room(two, SENSING, "heard", 1)
    limiter.add(drone("b", 0))
    assert limiter.maybe_on == {}


def test_the_default_limits_count_drones_that_are_off_or_not_yet_heard():
    limiter = limiter_of(drone("a", 0, unit_power_w=20), drone("b", 0))
    assert not limiter.has_room(Limits(), SENSING, "a", 3)  # 80 W, where two drones get 60.
    limiter.take_over([reported("c", 1)])
    assert limiter.has_room(Limits(), SENSING, "a", 3)  # 87 W, where three get 90.
