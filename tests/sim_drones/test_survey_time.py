from datetime import UTC, datetime, time, timedelta

import pytest

from cgrdqn.model.zones import DailyPeriod
from cgrdqn.protocol.fleets import FleetSpec
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import World
from cgrdqn_drones.docked.survey_time import moved_spec
from cgrdqn_drones.specs import fleet_spec

MOMENT = datetime(2027, 5, 4, 5, 10, tzinfo=UTC)  # A Tuesday, ten minutes into the town's window.
HOUR_S = 3_600


@pytest.fixture(scope="module")
def town():
    return fleet_spec(World(load_scenario("town"), 0), "myopic", stepped=False)


@pytest.mark.parametrize("windows", [("07:00-19:00",), ("07:00-09:00", "16:00-18:00")])
@pytest.mark.parametrize(
    "to", ["2027-01-01T05:14Z", "2026-07-04T21:55Z", "2030-12-31T23:04Z", "2028-02-29T15:00Z"]
)
def test_the_rest_of_a_survey_is_as_far_from_now_as_it_was_from_the_moment(town, windows, to):
    spec = town.model_copy(update={"survey": town.survey.model_copy(update={"windows": windows})})
    to = datetime.fromisoformat(to)
    moved = FleetSpec.model_validate_json(moved_spec(spec, MOMENT, to).model_dump_json())

    def to_come(survey, now):
        spans = survey.spans(survey.timezone)
        return [(a - now.timestamp(), b - now.timestamp()) for a, b in spans if b > now.timestamp()]

    assert to_come(moved.survey, to)[: len(windows)] == to_come(spec.survey, MOMENT)
    peak_hour = moved.sites[0].hourly_vph.index(1_500)
    assert (to.astimezone(moved.timezone).hour - peak_hour) % 24 in (0, 1, 23)


def test_a_watch_all_day_stays_one(town):
    spec = town.model_copy(update={"survey": town.survey.model_copy(update={"windows": ("00:00-24:00",)})})
    survey = moved_spec(spec, MOMENT, datetime(2027, 1, 1, 12, 34, tzinfo=UTC)).survey
    assert (survey.windows, str(survey.start)) == (("00:00-24:00",), "2027-01-01")


def test_a_zone_comes_into_force_as_long_after_now_as_it_did_after_the_moment(town):
    times = {"daily": (DailyPeriod(days=(1,), since=time(6, 10), until=time(8, 10)),), "since": MOMENT}
    zone = town.zones[0].model_copy(update=times | {"until": datetime.max.replace(tzinfo=UTC)})
    to = MOMENT + timedelta(days=3, hours=18, minutes=30)
    (moved,) = moved_spec(town.model_copy(update={"zones": (zone,)}), MOMENT, to).zones
    now_s = to.timestamp()
    assert moved.in_force(now_s - 240 * HOUR_S, now_s + 99 * HOUR_S) == [(now_s + HOUR_S, now_s + 3 * HOUR_S)]
