import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from cgrdqn.missions.dji import dji_wayline
from cgrdqn.missions.ground import Ground
from cgrdqn.missions.qgroundcontrol import qgroundcontrol_plan
from cgrdqn.model.energy import Airframe
from cgrdqn.model.settings import Weather
from cgrdqn.sorties.planner import plan
from support.missions import KML, fly_plan, fly_wayline, kmz_files, metres_between, value
from support.needs import real_data
from support.sorties.cases import BERLIN, TAVEUNI, survey, zone

WALL = [(300, -150), (400, -150), (400, 200), (300, 200)]


def touring(wind_m_s=1.5, origin=BERLIN, **keys):
    """One drone tours three sites behind a wall."""
    weather = Weather(sun_elevation_deg=45, wind_m_s=wind_m_s, wind_from_deg=260)
    sites = [(800, 0), (900, 150), (750, 250)]
    problem = survey(
        sites, 1, once_min=4, weather=weather, origin=origin, airframe={"descent_m_s": 2}, **keys
    )
    return replace(problem, zones=[zone(WALL, origin=origin)])


@pytest.fixture(scope="module")
def tour():
    (sortie,) = plan(problem := touring(), effort=0).sorties
    assert (len(sortie.visits), len(sortie.transits[-1].path) > 2) == (3, True)
    return problem, sortie


def flown(form, sortie, airframe):
    if form == "plan":
        return fly_plan(qgroundcontrol_plan(sortie, airframe), airframe)
    return fly_wayline(dji_wayline(sortie, airframe, True), sortie.path[0], airframe)


def after_launch_s(sortie, time):
    return (time - sortie.launch).total_seconds()


@pytest.mark.parametrize("form", ["plan", "kmz"])
@pytest.mark.parametrize("keys", [{}, {"origin": TAVEUNI, "height_m": 120}, {"height_m": 20}])
def test_flying_a_mission_gives_back_the_sorties_path_heights_and_times(form, keys):
    problem = touring(**keys)
    sortie = plan(problem, effort=0).sorties[0]
    drone = flown(form, sortie, problem.airframe)
    starts_s = [0, *(after_launch_s(sortie, visit.leave) for visit in sortie.visits)]
    planned = [
        (pytest.approx(point, abs=1e-7), transit.height_m, pytest.approx(start_s + passing_s, abs=1))
        for transit, start_s in zip(sortie.transits, starts_s, strict=True)
        for point, passing_s in zip(transit.path[1:], transit.passing_s[1:], strict=True)
    ]
    assert drone.passed == planned
    for (place, height_m, since_s, until_s), visit in zip(drone.hovers, sortie.visits, strict=True):
        site = next(site for site in problem.sites if site.id == visit.site)
        assert (metres_between(place, (site.lon, site.lat)) < 20, height_m) == (True, sortie.height_m)
        assert since_s <= after_launch_s(sortie, visit.arrive) + 0.5
        assert until_s == pytest.approx(after_launch_s(sortie, visit.leave), abs=0.6)
    assert (drone.at, drone.height_m) == (sortie.path[0], 0)
    assert -0.6 < after_launch_s(sortie, sortie.land) - drone.now_s < 30


def test_a_wayline_keeps_to_djis_top_speed_and_still_leaves_on_time():
    problem = touring()
    problem = replace(problem, airframe=problem.airframe.model_copy(update={"cruise_m_s": 19}))
    sortie = plan(problem, effort=0).sorties[0]
    items = json.loads(qgroundcontrol_plan(sortie, problem.airframe))["mission"]["items"]
    assert max(item["params"][1] for item in items) > 18
    root = kmz_files(dji_wayline(sortie, problem.airframe, True))["wpmz/waylines.wpml"]
    assert max(float(each.text) for each in root.iterfind(".//wpml:waypointSpeed", KML)) == 15
    leaves_s = [after_launch_s(sortie, visit.leave) for visit in sortie.visits]
    assert [hover[-1] for hover in flown("kmz", sortie, problem.airframe).hovers] == pytest.approx(
        leaves_s, abs=0.6
    )


def test_a_drone_that_loses_its_link_turns_back_only_where_the_straight_way_is_clear(tour):
    problem, sortie = tour
    ended = zone(WALL, until=datetime(2027, 5, 3, 4, 45, tzinfo=UTC))
    for zones, action in (
        (problem.zones, "goContinue"),
        ([], "executeLostAction"),
        ([ended], "executeLostAction"),
        ([zone(WALL, ceiling_m=30)], "executeLostAction"),
    ):
        is_clear = Ground(replace(problem, zones=zones)).may_return_straight(sortie)
        files = kmz_files(dji_wayline(sortie, problem.airframe, is_clear))
        assert {value(root, "exitOnRCLost") for root in files.values()} == {action}


@pytest.mark.parametrize(("preset", "number"), [("dock2", "91"), ("dock3", "100")])
def test_a_wayline_names_the_docks_aircraft(tour, preset, number):
    files = kmz_files(dji_wayline(tour[1], Airframe(preset=preset), True))
    assert {value(root, "droneEnumValue") for root in files.values()} == {number}


def test_a_plan_has_the_keys_of_qgroundcontrols_own_and_no_nan_that_ardupilot_refuses(tour):
    def keys(document):
        items = {(item["frame"], *sorted(item)) for item in document["mission"]["items"]}
        return (
            {key: part for key, part in document.items() if key != "mission"},
            set(document["mission"]),
            items,
        )

    ours = json.loads(qgroundcontrol_plan(tour[1], tour[0].airframe))
    assert keys(ours) == keys(json.loads(real_data("qgc-plan/qgroundcontrol_sample.plan").read_text()))
    items = ours["mission"]["items"]
    assert {at for item in items for at, param in enumerate(item["params"]) if param is None} == {3}
    assert [item["doJumpId"] for item in items] == list(range(1, len(items) + 1))


def test_a_wayline_nests_its_elements_as_djis_own_sample_does(tour):
    def nesting(root):
        return {(parent.tag, child.tag) for parent in root.iter() for child in parent}

    sample = kmz_files(real_data("dji-kmz/waypoint_v3_test_file.kmz").read_bytes())
    ours = kmz_files(dji_wayline(tour[1], tour[0].airframe, True))
    assert list(ours) == list(sample)
    only_in_djis_reference = {
        "globalRTHHeight",
        "waypointHeadingPathMode",
        "gimbalHeadingYawBase",
        "hoverTime",
    }
    for name, root in ours.items():
        new = {tag.partition("}")[2] for _, tag in nesting(root) - nesting(sample[name])}
        assert new <= only_in_djis_reference | {"waypointSpeed", "globalHeight"}
    template, wayline = ([each.text for each in r.iterfind(".//coordinates", KML)] for r in ours.values())
    assert template == wayline
