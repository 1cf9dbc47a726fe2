import csv
import io
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.running import SITE, bearer, levels

BRIDGE = {"id": "bridge", "lat": 52.5, "lon": 13.5}
MARKUP = '=HYPERLINK("x")<script>alert(1)</script>[red]\x1b[2J;@SUM(1)'


class Fleet:
    """Two drones over each of two sites, which keep reporting."""

    def __init__(self, service, **limits):
        self.spec = {"sites": [SITE, BRIDGE], "stepped": True, "limits": limits}
        self.api, self.state, self._seq = service.new_fleet(**self.spec), {}, itertools.count()
        self.api.ok("PUT", "/weather", {"sun_elevation_deg": 45})
        self.step()

    def step(self):
        for drone, site in {"m1": SITE, "m2": SITE, "b1": BRIDGE, "b2": BRIDGE}.items():
            self.api.report(
                drone, next(self._seq), lat=site["lat"], lon=site["lon"], **self.state.get(drone, {})
            )
        return self.api.step()

    def force(self, drone, level, **more):
        return self.api.override("drone", drone=drone, level=level, **more)


def refusal(response):
    assert response.status_code == 409, response.text
    return response.json()["detail"]


def test_an_override_holds_from_the_first_open_slot_until_it_expires(service):
    fleet = Fleet(service)
    committed = fleet.step()
    made = fleet.force("m2", 1, expires_in_s=3).json()
    assert (made["from_slot"], made["until_slot"]) == (committed["slot"] + 1, committed["slot"] + 3)
    schedules = [fleet.step() for _ in range(3)]
    assert [schedule["overrides"] for schedule in schedules] == [[made["id"]], [made["id"]], []]
    assert [s["commands"][3]["reason"] == "forced_on" for s in schedules] == [True, True, False]
    assert fleet.api.get("/schedule", slot=committed["slot"]) | {"achieved": None} == committed
    fleet.step()
    assert fleet.api.get("/overrides") == {"overrides": []}


def test_another_drone_covers_for_one_forced_off_and_a_shorter_override_gives_way_again(service):
    fleet = Fleet(service)
    fleet.force("m1", 0)
    assert levels(fleet.step()).items() >= {"m1": 0, "m2": 3}.items()
    fleet.force("m1", 2, expires_in_s=2)
    assert [levels(fleet.step())["m1"] for _ in range(2)] == [2, 0]


def test_a_pause_outranks_a_forced_drone_until_it_is_cancelled(service):
    fleet = Fleet(service)
    fleet.force("m1", 3)
    pause = fleet.api.override("pause", reason="air show").json()
    schedule = fleet.step()
    assert {(c["level"], c["reason"]) for c in schedule["commands"]} == {(0, "paused")}
    assert {site["cause"] for site in schedule["sites"]} == {"override"}
    assert "paused by admin: air show" in refusal(fleet.force("m2", 1))
    ends = [fleet.api.ok("DELETE", f"/overrides/{pause['id']}")["until_slot"] for _ in range(2)]
    assert ends == [schedule["slot"] + 1] * 2
    assert levels(fleet.step())["m1"] == 3


@pytest.mark.parametrize(("site", "drones"), [("bridge", "b"), ("market", "m")])
def test_a_raised_priority_wins_the_only_place(service, site, drones):
    fleet = Fleet(service, max_active=1)
    fleet.api.override("priority", site=site, priority=100)
    assert {drone[0] for _ in range(5) for drone, level in levels(fleet.step()).items() if level} == {drones}


def test_limits_and_weather_change_for_a_while(service):
    fleet = Fleet(service, max_active=4, max_power_w=100)
    fleet.api.override("limits", max_active=1, expires_in_s=2)
    fleet.api.override("weather", weather={"visibility_m": 10}, expires_in_s=2)
    during, after = fleet.step(), fleet.step()
    assert (during["max_active"], during["max_power_w"], during["sites"][0]["cause"]) == (1, 100, "weather")
    assert (after["max_active"], after["sites"][0]["best_accuracy"] > 0.95) == (4, True)


def test_what_would_break_a_limit_is_refused_with_the_reason_and_logged(service):
    fleet = Fleet(service, max_active=2, max_power_w=45)
    fleet.state["b2"] = {"battery_pct": 12}
    fleet.step()
    assert fleet.force("m1", 3).is_success
    assert "60 W, over the power cap of 45 W" in refusal(fleet.force("m2", 3))
    assert "12 %, is under the reserve of 20 %" in refusal(fleet.force("b2", 1))
    assert fleet.force("m2", 1).is_success
    assert "3 forced on, and the drone limit is 2" in refusal(fleet.force("b1", 1))
    assert "m2 is forced on" in refusal(fleet.api.override("limits", max_active=1))
    assert fleet.force("nobody", 0).status_code == 404
    assert fleet.api.override("priority", site="nowhere", priority=2).status_code == 404
    assert levels(fleet.step()) == {"b1": 0, "b2": 0, "m1": 3, "m2": 1}
    assert [entry["action"] for entry in fleet.api.get("/audit")["entries"]].count("override_refused") == 4


def test_a_forced_drone_may_not_outlast_the_raised_limit_that_it_needs(service):
    fleet = Fleet(service, max_active=1)
    fleet.api.override("limits", max_active=2, expires_in_s=60)
    assert fleet.force("m1", 1, expires_in_s=600).is_success
    assert "cannot be forced on from 20" in refusal(fleet.force("m2", 1, expires_in_s=600))
    assert fleet.force("m2", 1, expires_in_s=60).is_success


def test_a_forced_drone_yields_when_its_battery_or_the_limits_later_fall(service):
    fleet = Fleet(service)
    assert all(fleet.force(drone, 1).is_success for drone in ("b2", "m2", "m1"))
    fleet.state["b2"] = {"battery_pct": 19}
    fleet.api.ok("PUT", "", fleet.spec | {"limits": {"max_active": 1}})
    assert levels(fleet.step()) == {"b1": 0, "b2": 0, "m1": 0, "m2": 1}


def test_operators_who_race_cannot_break_k_between_them(service):
    fleet = Fleet(service, max_active=2)
    with ThreadPoolExecutor(4) as threads:
        statuses = threads.map(lambda drone: fleet.force(drone, 1).status_code, ["m1", "m2", "b1", "b2"])
    assert sorted(statuses) == [200, 200, 409, 409]


def test_a_repeat_with_another_expiry_is_not_taken_for_an_extension(service):
    fleet = service.new_fleet()
    assert [fleet.override("pause", life_s, id="show").status_code for life_s in (60, 60, 3_600)] == [
        200,
        200,
        409,
    ]


def test_a_drone_may_not_be_forced_on_past_the_return_of_one_that_is_held_off_for_now(service):
    fleet = Fleet(service, max_active=1)
    assert fleet.force("m1", 1).is_success
    assert fleet.force("m1", 0, expires_in_s=60).is_success
    assert "cannot be forced on from 20" in refusal(fleet.force("m2", 1))


def test_a_late_repeat_does_not_bring_a_cancelled_override_back(service):
    fleet = Fleet(service)
    fleet.api.override("pause", id="show")
    fleet.api.ok("DELETE", "/overrides/show")
    assert fleet.api.override("pause", id="show").json()["cancelled_by"] == "admin"
    assert (fleet.step()["overrides"], fleet.api.get("/overrides")["overrides"]) == ([], [])
    assert "already has that id" in refusal(fleet.force("m1", 0, id="show"))


@pytest.mark.parametrize("lacking", [{"reason": " "}, {"expires_in_s": None}, {"expires_in_s": 32 * 86_400}])
def test_an_override_needs_a_reason_and_an_expiry(service, lacking):
    assert service.new_fleet().override("pause", **lacking).status_code == 422


def test_the_audit_log_names_the_token_holder_pages_and_outlives_the_fleet(service):
    fleet = Fleet(service).api
    body = {"change": {"kind": "pause"}, "reason": "air show", "expires_in_s": 60, "id": "show"}
    headers = bearer(service.issue("operator")["token"])
    service.http.post(f"/v1/fleets/{fleet.id}/overrides", json=body, headers=headers)
    fleet.ok("DELETE", "/overrides/show", reason="over")
    fleet.ok("DELETE", "/drones/m1")
    fleet.ok("DELETE", "")
    first = fleet.get("/audit", limit=3)
    rest = fleet.get("/audit", before=first["next_before"])
    assert [(e["action"], e["author"], e["reason"]) for e in first["entries"] + rest["entries"]] == [
        ("fleet_deleted", "admin", None),
        ("drone_removed", "admin", None),
        ("override_cancelled", "admin", "over"),
        ("override_set", "ana", "air show"),
        ("fleet_set", "admin", None),
    ]
    assert service.http.get("/v1/fleets/never-was/audit").status_code == 404


def test_a_formula_or_markup_stays_text_in_json_csv_and_the_terminal(service):
    fleet = service.new_fleet(sites=[SITE | {"id": "-2+3"}])
    fleet.report("=1+1", 1)
    fleet.override("drone", drone="=1+1", level=1, reason=MARKUP)
    assert fleet.step()["commands"][0]["detail"].endswith(MARKUP)
    fleet.step()

    def cli(*words):
        result = service.cli(*words, "--fleet", fleet.id)
        assert result.returncode == 0, result.stderr
        return result.stdout

    exports = [
        fleet.call("GET", "/schedules", format="csv").text,
        fleet.call("GET", "/schedules", format="csv", rows="sites").text,
        fleet.call("GET", "/audit", format="csv").text,
        cli("schedules", "--csv"),
    ]
    assert next(csv.DictReader(io.StringIO(exports[0])))["drone"] == "'=1+1"
    for text, separator in itertools.product(exports, ",;"):
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    for shown in (cli("audit"), cli("why", "=1+1"), cli("override", "list")):
        assert "<script>alert(1)</script>[red]\\x1b[2J" in shown


@pytest.mark.parametrize("limits", [{"max_active": 2}, {"max_power_w": 39}])
def test_a_lost_drone_that_may_be_sensing_holds_its_place_and_power_until_released(service, limits):
    fleet = Fleet(service, min_accuracy=0.3, **limits)

    def others_on():
        return sum(map(bool, levels(fleet.step()).values()))

    fleet.state["m1"] = {"lost": True, "level": 3}  # It is only watched.
    assert others_on() == 2
    fleet.state["m1"] = {
        "lost": True,
        "switched": True,
        "level": 3,
        "confirmed_level": 0,
        "acknowledged_level": 2,
        "observed_level": 1,
    }
    assert others_on() == (1 if "max_active" in limits else 0)
    assert "holds a place" in fleet.step()["commands"][2]["detail"]
    bridged = {drone["id"]: drone["bridged"] for drone in fleet.api.get("/view")["drones"]}
    assert (bridged["m1"], bridged["m2"]) == (fleet.state["m1"], None)
    assert fleet.api.override("release", drone="m1").is_success
    assert others_on() == 2
    assert fleet.api.get("/drones/m1/why", slot=fleet.step()["slot"])["reason"] == "released"
