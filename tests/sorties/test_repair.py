from dataclasses import replace
from functools import cache

import pytest

from cgrdqn.model.settings import Weather
from cgrdqn.protocol.flying.flights import FlightState
from cgrdqn.sorties.problem import Incident
from cgrdqn.sorties.repair import matters_since_s, repair
from cgrdqn.sorties.upkeep.homing import cut_short
from cgrdqn.sorties.upkeep.standing import Heard, News, Standing
from support.sorties.cases import DAY, ring, survey, zone
from support.sorties.checker import as_json
from support.sorties.safety import separation

PROBLEM = survey([(600, 0), (0, 700)], 6)
BEGINS_S = PROBLEM.windows[0][0]
NOW_S = BEGINS_S + 120
DOCKED = FlightState(phase="docked", battery_pct=95)
WH_S = 220 / 3600


def resting(now_s):
    return {name: Heard(DOCKED, now_s) for name in PROBLEM.docks[0].drone_ids}


@cache
def first():
    return repair(PROBLEM, Standing(), News(BEGINS_S - 600, resting(BEGINS_S - 600))).standing


def aloft():
    return [sortie for sortie in first().sorties if sortie.launch.timestamp() < NOW_S]


def longest():
    return max(aloft(), key=lambda sortie: sortie.land)


def news(now_s=NOW_S, drain=1, changed=(), **keys):
    """Return the news of the first sorties under way. `drain` and `changed` are for the longest."""
    drones = resting(now_s)
    for sortie in aloft():
        own_drain, own = (drain, dict(changed)) if sortie == longest() else (1, {})
        pct = 95 - own_drain * WH_S * (now_s - sortie.launch.timestamp()) / 1.5
        state = {"phase": "on_station", "battery_pct": pct, "sortie": sortie.id} | own
        drones[sortie.drone] = Heard(FlightState(**state), now_s)
    return News(now_s, drones, {sortie.id for sortie in aloft()}, **keys)


def next_arrival_s(standing, site):
    waiting = (sortie for sortie in standing.sorties if sortie not in aloft())
    return min(v.arrive.timestamp() for sortie in waiting for v in sortie.visits if v.site == site)


def test_a_plan_that_holds_is_left_alone_after_being_stored():
    stored = Standing.model_validate_json(first().model_dump_json())
    standing, reasons = repair(PROBLEM, stored, news())
    assert (reasons, standing.recalls, standing.gaps) == ([], {}, [])
    assert standing.sorties == first().sorties
    assert len({sortie.id for sortie in standing.sorties}) == len(standing.sorties) > 3


def test_a_small_change_of_wind_withdraws_nothing():
    breezy = replace(PROBLEM, forecast=[(0, Weather(sun_elevation_deg=45, wind_m_s=0.5, wind_from_deg=90))])
    standing, reasons = repair(breezy, first(), news())
    assert (reasons, standing.sorties) == (["weather"], first().sorties)


def test_drones_are_down_before_a_forecast_gale():
    gale_s = NOW_S + 300
    windy = replace(PROBLEM, forecast=[(0, DAY), (gale_s, Weather(wind_m_s=15))])
    standing, _ = repair(windy, first(), news())
    sortie = longest()
    recall, home_s = standing.recalls[sortie.id], (sortie.land - sortie.visits[-1].leave).total_seconds()
    assert (recall.cause, recall.leave_s) == ("wind", gale_s - home_s)
    assert all(each.land.timestamp() <= gale_s for each in standing.sorties if each not in aloft())
    assert {gap.cause for gap in standing.gaps} == {"wind"}


def test_wind_that_turns_one_drone_back_grounds_the_rest_for_ten_minutes():
    standing, _ = repair(PROBLEM, first(), news(changed={"phase": "returning", "early": "wind"}))
    assert set(standing.recalls) == {sortie.id for sortie in aloft()}
    assert min(s.launch.timestamp() for s in standing.sorties if s not in aloft()) == NOW_S + 600


def test_a_fast_drain_is_learnt_and_the_relief_goes_earlier():
    standing, sortie = first(), longest()
    for now_s in range(int(BEGINS_S), int(BEGINS_S) + 400, 40):
        standing, _ = repair(PROBLEM, standing, news(now_s, drain=2))
    recall, home_s = standing.recalls[sortie.id], (sortie.land - sortie.visits[-1].leave).total_seconds()
    landing_pct = 95 - 2 * WH_S * (recall.leave_s + home_s - sortie.launch.timestamp()) / 1.5
    assert recall.cause == "battery"
    assert 12.5 < landing_pct < 28
    assert next_arrival_s(standing, sortie.visits[0].site) < recall.leave_s
    assert standing.gaps == []


@pytest.mark.parametrize("cause", ["fault", "recalled", "link"])
def test_a_spare_goes_at_once_when_a_drone_is_lost(cause):
    sortie = longest()
    told = news(changed={"drone_fit": cause != "fault"}, recalled=[sortie.drone] * (cause == "recalled"))
    if cause == "link":
        told.drones[sortie.drone] = told.drones[sortie.drone]._replace(at_s=NOW_S - 61)
    standing, _ = repair(PROBLEM, first(), told)
    assert standing.recalls[sortie.id].model_dump() == {"leave_s": NOW_S, "cause": cause}
    assert next_arrival_s(standing, sortie.visits[0].site) < NOW_S + 120
    assert [each for each in standing.sorties if each.drone == sortie.drone] == [sortie]
    assert repair(PROBLEM, standing, told) == (standing, [])


def test_a_held_drone_finishes_its_sortie_and_gets_no_other():
    standing, reasons = repair(PROBLEM, first(), news(held=PROBLEM.docks[0].drone_ids))
    assert (reasons, standing.sorties, standing.recalls) == (["fleet"], aloft(), {})
    assert repair(PROBLEM, standing, news()).standing.gaps == []


@pytest.mark.parametrize("had_leave", [False, True])
def test_a_missed_launch_is_replaced_under_a_new_id(had_leave):
    launched = {sortie.id for sortie in aloft() if had_leave}
    now_s = max(sortie.launch.timestamp() for sortie in aloft()) + 16
    standing, reasons = repair(PROBLEM, first(), News(now_s, resting(now_s), launched, notice_s=30))
    assert reasons == ["missed"]
    assert not {sortie.id for sortie in aloft()} & {sortie.id for sortie in standing.sorties}
    assert standing.sorties[0].launch.timestamp() == now_s + 30


def test_a_new_zone_brings_home_the_drone_under_it():
    standing, _ = repair(replace(PROBLEM, zones=[zone(ring(6, 100, (600, 0)))]), first(), news())
    under = {sortie.id for sortie in aloft() if any(visit.site == "s0" for visit in sortie.visits)}
    assert {name for name, recall in standing.recalls.items() if recall.cause == "zone"} == under != set()
    assert {(gap.site, gap.cause) for gap in standing.gaps} >= {("s0", "zone")}


def test_an_incident_before_the_window_is_flown_to_at_once():
    now_s = BEGINS_S - 6 * 3_600
    standing, _ = repair(PROBLEM, Standing(), News(now_s, resting(now_s)))
    urgent = replace(PROBLEM, incidents=[Incident("s1", now_s, now_s + 900, 5)])
    standing, reasons = repair(urgent, standing, News(now_s, resting(now_s)))
    assert "incident" in reasons
    assert (standing.sorties[0].launch.timestamp(), standing.sorties[0].visits[0].site) == (now_s + 10, "s1")


def test_only_the_present_day_matters_unless_each_site_is_seen_once():
    later_s = BEGINS_S + 2 * 86_400
    assert matters_since_s(survey([(600, 0)], 1, days=5), later_s) == later_s - 7 * 3_600
    assert matters_since_s(survey([(600, 0)], 1, days=5, once_min=10), later_s) == BEGINS_S - 7 * 3_600


def test_sorties_to_come_make_way_for_a_drone_that_leaves_early():
    problem = survey([(600, 0), (620, 0), (640, 0)], 9, windows=["07:00-07:40"])
    idle = {name: Heard(DOCKED, BEGINS_S - 600) for name in problem.docks[0].drone_ids}
    standing, _ = repair(problem, Standing(), News(BEGINS_S - 600, idle))
    up = [each for each in standing.sorties if each.launch.timestamp() < BEGINS_S]
    short, sortie = min(up, key=lambda each: each.land), max(up, key=lambda each: each.land)
    # Another site's relief is over the sites just as the drone leaves them, on the same layer.
    relief = next(each for each in standing.sorties if each not in up)
    assert relief.visits[0].site == short.visits[0].site
    out = relief.transits[0].model_copy(update={"height_m": sortie.transits[-1].height_m})
    relief = relief.model_copy(update={"transits": [out, *relief.transits[1:]]})
    standing.sorties, now_s = [*up, relief], relief.launch.timestamp() - 5
    states = dict.fromkeys(idle, DOCKED) | {
        each.drone: FlightState(phase="on_station", battery_pct=90, sortie=each.id) for each in up
    }
    told = News(now_s, {name: Heard(state, now_s) for name, state in states.items()})
    assert relief in repair(problem, standing, told).standing.sorties
    mended, _ = repair(problem, standing, replace(told, recalled=[sortie.drone]))
    waiting = [each for each in mended.sorties if each not in up]
    homing = cut_short(problem, sortie, now_s)
    assert list(separation(problem, [as_json(homing), as_json(relief)]))
    assert waiting
    assert not list(separation(problem, [as_json(each) for each in (homing, *waiting)]))


@pytest.mark.parametrize("notice_s", [120, 86_400])
def test_a_site_that_is_dark_during_the_notice_has_a_gap_from_now(notice_s):
    sortie = longest()
    standing, _ = repair(PROBLEM, first(), news(recalled=[sortie.drone], notice_s=notice_s))
    gap = standing.gaps[0]
    assert (gap.site, gap.since.timestamp(), gap.cause) == (sortie.visits[0].site, NOW_S, "too_few_drones")
    assert gap.until.timestamp() > NOW_S + 120
