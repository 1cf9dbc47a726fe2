from collections import Counter
from datetime import UTC, datetime
from itertools import product

import numpy as np
import pytest

from cgrdqn.counting import Tally, bin_of, count_watches, propose_legs
from cgrdqn.counting.legs import directions, layout_of
from cgrdqn.counting.lines import Line, LineCounter
from cgrdqn.counting.stream import StreamCounter
from cgrdqn.model.plane import on_earth
from cgrdqn.model.vehicles import class_of
from support.roads import BARE, CROSSROADS, EAST, NORTH, SOUTH, WEST, Drive, drive, site_with, watches

EVERY_WAY = list(product((NORTH, EAST, SOUTH, WEST), repeat=2))
EACH_ONCE = dict.fromkeys(product(("NB", "SB", "EB", "WB"), ("left", "through", "right", "u-turn")), 1)


def turns(tally):
    found = Counter()
    for movement in tally.movements:
        found[movement.approach, movement.turn] += movement.vehicles
    return dict(found)


def every_way(**options):
    return [drive(*way, 30 + 5 * number, **options) for number, way in enumerate(EVERY_WAY)]


def test_turns_are_named_from_the_drivers_seat():
    drives = [drive(SOUTH, WEST, 20), drive(EAST, NORTH, 30, kind="bus"), drive(WEST, EAST, 40)]
    tally = count_watches(CROSSROADS, watches(drives, 0, 60), 0, 60)
    assert [tuple(each.model_dump().values()) for each in tally.movements] == [
        ("NB", "left", "WB", "car", 1),
        ("EB", "through", "EB", "car", 1),
        ("WB", "right", "NB", "bus", 1),
    ]


@pytest.mark.parametrize(
    ("road", "sensor"),
    [
        ({}, {}),
        ({"lane_m": -2}, {}),
        ({"lane_m": 11}, {}),
        ({"ring_m": 12}, {}),
        ({"ring_m": 55, "lane_m": -2}, {}),
        ({}, {"step_s": 2}),
        ({}, {"step_s": 0.1, "noise_m": 1}),
        ({}, {"off_by": 7 + 6j}),
    ],
    ids=str,
)
def test_every_movement_is_counted_once_on_proposed_legs(road, sensor):
    seen = watches(every_way(**road), 0, 140, **sensor)
    site = BARE.model_copy(update={"legs": propose_legs(BARE, seen)})
    tally = count_watches(site, seen, 0, 140)
    assert (turns(tally), tally.unassigned, len(site.legs)) == (EACH_ONCE, 0, 4)


@pytest.mark.parametrize(
    ("bearings", "approaches", "from_first"),
    [
        ((180, 270, 90), "NB EB WB", "left right"),
        ((200, 245, 20, 65), "NB EB SB WB", "left through right"),
        ((180, 270, 0, 45, 90), "NB EB SB SW WB", "left through right right"),
        ((180, 330, 30), "NB EB SB", "left right"),
        ((240, 60, 150, 290), "EB WB NB SE", "through right left"),
        ((226, 43), "NB SB", "through"),
    ],
)
def test_names_are_cardinal_wherever_the_legs_allow(bearings, approaches, from_first):
    site = site_with(*bearings)
    assert [layout_of(site).turn(0, leg) for leg in range(1, len(bearings))] == from_first.split()
    assert [approach for approach, _ in directions(site)] == approaches.split()


def test_legs_are_kept_and_only_added_to():
    assert propose_legs(BARE, watches([drive(SOUTH, NORTH, 20)], 0, 40)) == ()
    road = site_with(SOUTH, NORTH)
    legs = propose_legs(road, watches([drive(SOUTH, NORTH, 20), drive(SOUTH, EAST, 25)], 0, 40))
    assert legs[:2] == road.legs
    assert [leg.bearing_deg for leg in legs[2:]] == [pytest.approx(EAST, abs=1)]


def test_a_vehicle_counts_once_however_many_drones_see_it():
    drives = [*every_way(), drive(SOUTH, NORTH, 70, lane_m=5.2)]  # The last drives abreast of another.
    seen = watches(drives, 0, 80, noise_m=0.7) + watches(
        drives[::-1], 50, 140, source="owl", off_by=1, noise_m=0.7, seed=1
    )
    tally = count_watches(CROSSROADS, seen, 0, 140)
    assert (turns(tally), tally.unassigned) == (EACH_ONCE | {("NB", "through"): 2}, 0)
    assert count_watches(CROSSROADS, seen[::-1], 0, 140) == tally


def test_a_short_gap_is_watched_and_a_long_one_is_not():
    drives = [drive(SOUTH, WEST, 22), drive(EAST, WEST, 41), drive(NORTH, SOUTH, 90)]
    seen = watches(drives, 0, 20) + watches(drives, 24, 40, source="owl") + watches(drives, 70, 120)
    tally = count_watches(CROSSROADS, seen, 0, 120)
    assert (tally.watched_s, turns(tally), tally.unassigned) == (
        90,
        {("NB", "left"): 1, ("SB", "through"): 1},
        0,
    )


def test_a_drone_that_does_not_cover_the_junction_does_not_watch_it():
    assert count_watches(CROSSROADS, watches([drive(SOUTH, NORTH, 20)], 0, 40, reach_m=5), 0, 40) == Tally()


def test_broken_tracks_are_joined_and_half_seen_ones_are_unassigned():
    broken, begun, lost, short = (
        drive(SOUTH, went, 20 + 30 * n) for n, went in enumerate((WEST, EAST, NORTH, WEST))
    )
    drives = [
        broken.between(0, 19),
        broken.between(21, 99),
        begun.between(50, 99),
        lost.between(0, 80),
        short.between(0, 107),
    ]
    tally = count_watches(CROSSROADS, watches(drives, 0, 130), 0, 130)
    assert (turns(tally), tally.unassigned) == ({("NB", "left"): 1}, 2)


def test_minutes_add_up_though_vehicles_wait_on_the_line_or_park():
    parked = Drive(np.array([5 + 9j, 5 + 9j]), np.array([0, 400]))
    drives = [
        parked,
        drive(SOUTH, NORTH, 240, wait_s=200, wait_m=8),
        drive(EAST, WEST, 60),
        drive(WEST, NORTH, 119.8),
    ]
    seen = watches(drives, 0, 300, noise_m=0.7)
    minutes = [count_watches(CROSSROADS, seen, since_s, since_s + 60) for since_s in range(0, 300, 60)]
    total = sum((Tally.model_validate_json(each.model_dump_json()) for each in minutes), Tally())
    assert turns(total) == {("NB", "through"): 1, ("WB", "through"): 1, ("EB", "left"): 1}
    assert (total.unassigned, total.watched_s) == (0, 300)


def test_speeds_and_the_longest_queue():
    queued = [drive(SOUTH, NORTH, 60 + 2 * n, wait_s=30, wait_m=10 + 7 * n) for n in range(4)]
    free = [drive(EAST, WEST, 20 + 8 * n, speed_m_s=10 + n) for n in range(11)]
    tally = count_watches(CROSSROADS, watches(queued + free, 0, 120), 0, 120)
    north, west = bin_of("square", datetime.now(UTC), [tally]).approaches
    assert (north.longest_queue_vehicles, north.longest_queue_m) == (4, pytest.approx(3 * 7 + 5, abs=0.5))
    assert (west.speeds, west.longest_queue_vehicles) == (11, 0)
    assert (west.mean_speed_m_s, west.speed_85_m_s) == pytest.approx((15, 18.5), abs=0.1)


def test_a_road_far_from_the_site_is_not_its_own():
    lat, lon = on_earth(BARE, np.array([70 + 0j]))[0]
    seen = watches([drive(SOUTH, NORTH, 15 + 3 * n) for n in range(8)], 0, 60)
    assert propose_legs(BARE.model_copy(update={"lat": lat, "lon": lon}), seen) == ()


def test_a_stream_is_counted_in_bins():
    counter = StreamCounter([BARE])
    for watch in watches([drive(SOUTH, NORTH, at_s) for at_s in (880, 899, 901)], 860, 1000):
        counter.add(watch)
    assert [(each.start.minute, each.watched_s, each.vehicles) for each in counter.finish()] == [
        (0, 40, 2),
        (15, 100, 1),
    ]


def test_a_line_counts_each_crossing_between_its_ends_once():
    counter = LineCounter([Line("up", (0, 100), (0, 0))], margin=5)
    counter.add("waits", [(-20, 50), *[(-2, 50), (2, 50)] * 5])
    counter.add("waits", [(20, 50)])
    counter.add("goes round", [(20, 150), (-20, 150)])
    counter.add("is lost just beyond", [(20, 50), (-1, 50)])
    counter.end("is lost just beyond")
    assert (counter.forward, counter.backward) == ([1], [1])


def test_classes_are_told_from_their_names():
    names = {
        "car": ["DEFAULT_VEHTYPE", "veh_passenger", "Van", "pickup truck"],
        "truck": ["truck2", "HGV", "semiTrailer"],
        "bus": ["pt_bus", "buses"],
        "motorcycle": ["motor", "motorbike"],
        "bicycle": ["DEFAULT_BIKETYPE"],
        "unknown": ["", "motor vehicle", "business", "type1"],
    }
    assert {kind: {class_of(name) for name in each} for kind, each in names.items()} == {
        kind: {kind} for kind in names
    }
