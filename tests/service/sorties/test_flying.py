"""The plan follows the weather and the operators, and the scheduler follows the flights."""

import csv
import json
from datetime import UTC, datetime

import pytest

from support.check_ins import DOCK, DOCKED, SPEC, Docked, account_of
from support.running import SITE, levels, until


def test_a_stepped_fleet_plans_the_same_sorties_every_time(service):
    one, two = (Docked(service, simulated=True).get("/sorties")["sorties"] for _ in range(2))
    assert one == two != []


def test_a_gale_recalls_at_once_and_only_a_newer_wind_ends_it(service):
    fleet = Docked(service, simulated=True)
    sortie = fleet.launch(fleet.first())
    fleet.ok("PUT", "/weather", {"wind_m_s": 20, "temperature_c": 7})
    fleet.ok("PUT", "/weather", {"visibility_m": 9_000})
    fleet.ok("PUT", "/weather", {"wind_m_s": 1, "observed_at": "2027-05-03T11:50:00+02:00"})
    assert fleet.override("weather", weather={"visibility_m": 8_000}).is_success
    assert fleet.check_in(sortie["drone"])["recall"]["cause"] == "wind"
    fleet.advance(3)
    board, weather = fleet.get("/sorties"), fleet.get()["weather"]
    assert (weather["visibility_m"], weather["wind_m_s"], weather["temperature_c"]) == (8_000, 20, 7)
    assert (board["wind"]["grounded_by"], board["gaps"][-1]["cause"]) == ("wind", "wind")
    assert fleet.sorties("released") == []
    fleet.ok("PUT", "/weather", {"wind_m_s": 1})
    fleet.advance()
    assert fleet.sorties("released")


def test_a_fleet_without_docks_shows_no_new_key(service):
    fleet = service.new_fleet()
    fleet.ok("PUT", "/weather", {"wind_m_s": 20})
    fleet.report("d1", 1)
    text = json.dumps([fleet.get(), fleet.get("/drones")])
    assert not [key for key in ("wind_m_s", "docks", "survey", "airframe", "zones", "phase") if key in text]
    assert fleet.call("GET", "/sorties").status_code == 409


def test_an_incident_sends_a_drone_outside_the_windows(service):
    fleet = Docked(service, simulated=True, survey={"start": "2027-05-02"})
    assert (fleet.sorties("released"), fleet.get("/sorties")["notes"]) == ([], ["The survey is over."])
    fleet.override("priority", site="market", priority=100)
    fleet.advance()
    assert fleet.first()["visits"][0]["site"] == "market"


def test_recalls_and_groundings_reach_the_drone_and_the_audit_log(service):
    fleet = Docked(service, simulated=True)
    sortie = fleet.launch(fleet.first())
    drone = sortie["drone"]
    hold = fleet.direct("hold", id="once")
    assert fleet.direct("hold", id="once") == hold
    assert fleet.check_in(drone)["recall"] is None
    fleet.undo(hold)
    recall = fleet.direct("recall", {"dock": "depot"})
    assert fleet.check_in(drone)["recall"]["cause"] == "recalled"
    fleet.undo(recall)
    assert fleet.check_in(drone)["recall"] is None

    grounding = fleet.direct("ground")
    fleet.advance()
    assert fleet.check_in(drone)["recall"]["cause"] == "recalled"
    assert (fleet.sorties("released", "held"), fleet.get("/sorties")["gaps"][-1]["cause"]) == ([], "held")
    fleet.undo(grounding)
    fleet.advance()
    assert fleet.sorties("released")
    logged = [(e["action"], e["summary"], e["reason"]) for e in fleet.get("/audit")["entries"]]
    assert logged[:2] == [
        ("directive_cancelled", "ground the fleet", "undone"),
        ("directive_given", "ground the fleet", "a test"),
    ]
    assert len(logged) == 7


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"kind": "release"}, 422),
        ({"kind": "hold", "scope": {"drone": "depot-1", "dock": "depot"}}, 422),
        ({"kind": "ground", "scope": {"dock": "elsewhere"}}, 404),
        ({"kind": "release", "scope": {"sortie": "replaced"}}, 404),
    ],
)
def test_a_directive_that_would_do_nothing_is_refused(service, body, status):
    assert (
        service.new_fleet(**SPEC).call("POST", "/directives", body | {"reason": "why"}).status_code == status
    )


def test_a_failed_drone_is_replaced(service):
    fleet = Docked(service, simulated=True)
    failed = fleet.first()["drone"]
    fleet.states[failed] = DOCKED | {"drone_fit": False}
    fleet.advance(2)
    assert failed not in {sortie["drone"] for sortie in fleet.sorties("released")} != set()


@pytest.mark.parametrize("is_dark", [True, False])
def test_a_drone_whose_sensors_stay_dark_is_grounded_and_replaced(service, is_dark):
    fleet = Docked(service, simulated=True)
    sortie = fleet.launch(fleet.first())
    drone, level = sortie["drone"], 0
    for seq in range(1, 26):
        fleet.report(drone, seq, phase="on_station", level=0 if is_dark else level)
        if level and not is_dark:
            fleet.upload(drone, seq)
        fleet.advance()
        level = levels(fleet.get("/schedule")).get(drone, 0)
    directives = fleet.get("/sorties")["directives"]
    assert [(each["kind"], each["scope"]["drone"]) for each in directives] == [("ground", drone)] * is_dark
    if is_dark:
        assert fleet.check_in(drone)["recall"]["cause"] == "recalled"
        assert drone not in {each["drone"] for each in fleet.sorties("released")} != set()
        fleet.undo(directives[0])
        fleet.advance(2)
        assert fleet.get("/sorties")["directives"] == []


def test_a_flown_sortie_is_archived_once_and_outlives_the_fleet(service):
    fleet = Docked(service, simulated=True)
    sortie = fleet.launch(fleet.first())
    fleet.advance(9)
    now = fleet.get("/sorties")["time"]
    invented = sortie["visits"][0] | {"site": "elsewhere"}
    account = account_of(
        sortie, drone="depot-9", visits=[*sortie["visits"], invented], land=now, early="battery"
    )
    for _ in range(2):
        fleet.check_in(sortie["drone"], state=DOCKED, flown=[account])
    assert (fleet.get("/sorties")["airborne"], len(fleet.sorties("landed"))) == (0, 1)
    assert fleet.get("/flown", since=now)["sorties"] == []

    fleet.ok("DELETE", "")
    until(lambda: not service.http.get("/v1/archive").json()["waiting_rows"])
    [row] = csv.DictReader(fleet.call("GET", "/flown", format="csv").text.splitlines())
    assert (row["id"], row["drone"], row["sites"], row["early"]) == (
        sortie["id"],
        sortie["drone"],
        "market",
        "battery",
    )
    watched = datetime.fromisoformat(now) - datetime.fromisoformat(sortie["visits"][0]["arrive"])
    assert float(row["on_station_s"]) == watched.total_seconds() > 0


def test_only_drones_at_a_site_are_scheduled_and_only_those_aloft_are_charged(service):
    fleet = service.new_fleet(hover_power_w=360, slot_s=10)
    phases = {"down": "docked", "home": "returning", "relief": "arriving"}
    fleet.report("asleep", 1, phase="docked", battery_pct=5)
    for seq in range(1, 8):
        for drone, phase in phases.items():
            fleet.report(drone, seq, phase=phase)
        schedule = fleet.step()
    assert [drone for drone, level in levels(schedule).items() if level] == ["relief"]
    view = {drone["id"]: drone for drone in fleet.get("/view")["drones"]}
    assert [
        (view[d]["reason"], view[d]["silent"], view[d]["faults"]) for d in ("asleep", "down", "home")
    ] == [
        ("docked", False, []),
        ("docked", False, []),
        ("in_transit", False, []),
    ]
    assert view["down"]["lat"] == view["home"]["lat"] == view["asleep"]["lat"] == SITE["lat"]
    total = fleet.get("/totals")["total"]
    assert total["flight_wh"] == pytest.approx(2 * total["slots"])


@pytest.mark.trial
def test_a_live_fleet_is_planned_in_the_background_and_has_metrics(service):
    survey = {"start": str(datetime.now(UTC).date()), "days": 2, "timezone": "UTC"}
    fleet = service.new_fleet(
        stepped=False, docks=[DOCK | {"drones": 1}], airframe=SPEC["airframe"], survey=survey
    )
    try:
        fleet.ok("POST", "/drones/depot-1/check-ins", {"instance": "a", "seq": 1, "state": DOCKED})
        assert until(lambda: fleet.get("/sorties")["sorties"])[0]["state"] == "advice"
        until(
            lambda: (
                f'cgrdqn_fleet_wind_unknown{{fleet="{fleet.id}"}} 1.0' in service.http.get("/metrics").text
            )
        )
    finally:
        fleet.ok("DELETE", "")


def test_a_drone_whose_site_is_removed_comes_home(service):
    fleet = Docked(service, simulated=True)
    sortie = fleet.launch(fleet.first())
    fleet.ok("PUT", "", fleet.get()["spec"] | {"sites": [SITE | {"id": "square"}]})
    assert fleet.sorties("released") == []
    fleet.advance()
    assert fleet.check_in(sortie["drone"])["recall"]["cause"] == "recalled"
    assert fleet.first()["visits"][0]["site"] == "square"
