"""A slot's achieved figures come from what ran and arrived, and are kept apart from the planned ones."""

import csv
import io
import itertools
import math

import pytest

from cgrdqn.model.settings import Sensing
from cgrdqn.model.state import omega_of
from cgrdqn.model.weather import as_array
from cgrdqn.protocol.fleets import FleetStatus
from support.crew import DAY, Crew
from support.running import SITE, served, until

NORTH, NORTH_M = {"lat": SITE["lat"] + 0.0003}, 0.0003 * 111_276


def lone_accuracy(fleet, level, *, warm, distance_m=0, load=0):
    """The sensing model for one drone whose data arrives, worked out apart from the service."""
    sensing, confidence = Sensing(), as_array(FleetStatus(**fleet.get()).confidence)
    view = [
        math.exp(-((distance_m / sigma) ** 2) / 2) for sigma in (sensing.sigma_rgb_m, sensing.sigma_lidar_m)
    ]
    fitness = (1 - sensing.load_penalty * load**2) * (1 if warm else sensing.warmup_factor)
    expected = sensing.fidelity[level - 1] * fitness * (confidence * view) @ omega_of(confidence, sensing)
    return pytest.approx(expected, abs=1e-4)


def test_it_is_from_the_level_position_and_load_reported_and_the_uploads_that_arrived(service):
    crew = Crew(service, {"d1": {"runs": 0, "records_on_board": False}})
    crew.fly(2)
    for conduct in ({"runs": 2}, {"runs": 3, "load": 0.8} | NORTH, {"uploads": False}, {"runs": 0}, {}):
        crew.conduct["d1"] = {"runs": 3, "records_on_board": False} | conduct
        crew.fly()
    assert [crew.achieved(slot)["accuracy"] for slot in range(2, 7)] == [
        lone_accuracy(crew.fleet, 2, warm=False),
        lone_accuracy(crew.fleet, 3, warm=True, distance_m=NORTH_M, load=0.8),
        0,
        0,
        lone_accuracy(crew.fleet, 3, warm=False),  # It was told to run in the slot before, but did not.
    ]
    assert (crew.told(5)["d1"] > 0, crew.achieved(7), crew.achieved(8)) == (True, None, None)


def test_an_upload_shows_that_a_drone_ran_though_its_report_was_lost(service):
    crew = Crew(service, {"d1": NORTH})
    crew.fly(4)
    crew.conduct["d1"] = {"heard": False}
    crew.fly()
    level = crew.told(4)["d1"]
    assert crew.achieved(4)["accuracy"] == lone_accuracy(crew.fleet, level, warm=True, distance_m=NORTH_M)


def test_every_answer_shows_it_beside_the_planned_figure(service):
    crew = Crew(service, {"d1": {}, "d2": {}}, sites=[SITE, {"id": "far", "lat": 50, "lon": 10}])
    fleet = crew.fleet
    crew.fly(5)
    crew.conduct = {"d1": {"runs": 0}, "d2": {"runs": 0}}
    crew.fly()
    ended, running = fleet.get("/schedules", site="market", before_slot=7, limit=2)["schedules"][::-1]
    assert (ended["slot"], ended["sites"][0]["met"], running["achieved"]) == (5, True, None)
    assert ended["achieved"] == {"accuracy": 0, "sites": [{"id": "market", "accuracy": 0, "met": False}]}

    text = fleet.call("GET", "/schedules", format="csv", rows="sites", site="market").text
    rows = {row["slot"]: (row["met"], row["achieved_met"]) for row in csv.DictReader(io.StringIO(text))}
    assert [rows[slot] for slot in "456"] == [("True", "True"), ("True", "False"), ("True", "")]

    for query, expected in (({}, (5, True, False)), ({"slot": 4}, (4, True, True))):
        view = fleet.get("/view", **query)
        assert (view["achieved_slot"], view["sites"][0]["met"], view["sites"][0]["achieved_met"]) == expected
    columns = fleet.get("/timeline")["columns"]
    assert [column["achieved_accuracy"] for column in columns[:3]] == [None, 0, crew.achieved(4)["accuracy"]]
    assert columns[1]["accuracy"] > 0.4

    totals = fleet.get("/totals", since=ended["starts_at"])
    assert (totals["total"]["met_share"], totals["total"]["planned_met_share"]) == (0, 0.5)
    assert (totals["unmet_s"], totals["planned_unmet_s"]) == ({"market": 2, "far": 2}, {"far": 2})
    assert "0.000 unmet" in service.cli("schedule", "--fleet", fleet.id, "--slot", 5).stdout


def test_a_slot_keeps_the_sites_that_it_was_decided_for(service):
    crew = Crew(service, {"d1": {}, "d2": {}})
    crew.fly(4)
    crew.fleet.ok("PUT", "", crew.fleet.get()["spec"] | {"sites": [{"id": "far", "lat": 50, "lon": 10}]})
    crew.fly(2)
    assert [(site["id"], site["met"]) for site in crew.achieved(5)["sites"]] == [("market", True)]
    view = crew.fleet.get("/view")
    assert (view["sites"][0]["id"], view["sites"][0]["achieved_met"], view["achieved_slot"]) == (
        "far",
        None,
        None,
    )


def test_the_last_slots_before_an_outage_count_as_they_happened(own_redis, policy):
    with served(own_redis.url, policy) as service, own_redis.client() as store:
        crew = Crew(service, {"d1": {"runs": 3}})
        crew.fly(4)
        for conduct in ({"runs": 2}, {"runs": 3} | NORTH, *[{"runs": 1, "lat": 10}] * 4):
            crew.conduct["d1"] = conduct
            crew.exchange()
            crew.slot = store.hincrby(
                f"cgrdqn:{{{crew.fleet.id}}}:fleet", "stepped_slot"
            )  # With no decision.
        crew.fly(3)
        assert [crew.achieved(slot)["accuracy"] for slot in (4, 5)] == [
            lone_accuracy(crew.fleet, 2, warm=True),
            lone_accuracy(crew.fleet, 3, warm=True, distance_m=NORTH_M),
        ]
        total = crew.fleet.get("/totals")["total"]
        assert (total["slots"], total["achieved_slots"], total["missed_slots"]) == (5, 5, 6)
        summed = sum(crew.achieved(slot)["accuracy"] for slot in (2, 3, 4, 5, 12))
        assert total["mean_accuracy"] == pytest.approx(summed / 11)


def test_the_metrics_count_a_dark_drone_and_give_achieved_beside_planned(service):
    """A shadowed drone is never benched, so its site stays planned as met while nothing senses it."""
    far = {"lat": 50, "lon": 10}
    fleet = service.new_fleet(
        stepped=False,
        slot_s=0.3,
        sites=[SITE, far | {"id": "far"}],
        limits={"max_active": 2, "min_accuracy": 0.5},
    )
    fleet.ok("PUT", "/weather", DAY)
    seq, label = itertools.count(), f'fleet="{fleet.id}"'
    expected = {
        f"cgrdqn_fleet_unmet_sites{{{label}}} 2.0",
        f"cgrdqn_fleet_accuracy_ratio{{{label}}} 0.0",
        f"cgrdqn_fleet_planned_unmet_sites{{{label}}} 1.0",
        f'cgrdqn_fleet_faulty_drones{{{label},kind="not_running"}} 1.0',
        f'cgrdqn_fleet_faulty_drones{{{label},kind="no_uploads"}} 0.0',
    }

    def scraped():
        fleet.report("dark", next(seq))
        fleet.report("shadowed", next(seq), switched=False, lost=False, **far)
        return set(service.http.get("/metrics").text.splitlines())

    until(lambda: expected <= scraped())
    fleet.ok("DELETE", "")
