"""An override changes only what it names, and its harm and its rank are told."""

import pytest

from cgrdqn_service.api.examples import FLEET as DOCKED
from support.crew import Crew


@pytest.fixture
def crew(service):
    crew = Crew(service, {f"d{n}": {"battery_pct": 30 + 10 * n} for n in range(5)})
    crew.fly(2)
    return crew


def preview(fleet, kind, **change):
    body = {"change": {"kind": kind, **change}, "reason": "a test", "expires_in_s": 60}
    return " | ".join(fleet.ok("POST", "/overrides/preview", body)["warnings"])


def command(service, fleet, *words):
    return service.cli("override", *words, "--fleet", fleet.id, "--for", "1h", "--reason", "a test")


@pytest.mark.parametrize("own", [{}, {"max_active": 5}])
def test_a_changed_drone_limit_leaves_a_default_power_cap_alone(service, own):
    crew = Crew(service, {f"d{n}": {} for n in range(5)}, limits=own)
    crew.fly()
    crew.fleet.override("limits", max_active=2)
    schedule = crew.fly(2)
    assert (schedule["max_active"], schedule["max_power_w"]) == (2, 150)
    assert crew.fleet.get()["limits_in_force"]["max_power_w"] == 150


def test_a_weather_override_leaves_the_rest_as_reported_from_the_command_line_too(service):
    fleet = service.new_fleet(**DOCKED)
    reported = {"visibility_m": 3_000, "precipitation_mm_h": 1, "sun_elevation_deg": 45, "wind_m_s": 2}
    fleet.ok("PUT", "/weather", reported | {"wind_from_deg": 90})
    gale = command(service, fleet, "weather", "--gust-m-s", "30")
    assert "Warning: no drone may fly in this weather, as the wind" in gale.stderr
    assert "would let them fly" in preview(fleet, "weather", weather={"gust_m_s": 3})
    fleet.override("weather", weather={"precipitation_mm_h": 0})
    fleet.step(), fleet.step()
    expected = reported | {"wind_from_deg": 90, "gust_m_s": 30, "precipitation_mm_h": 0}
    assert fleet.get("/view")["weather"] == expected
    assert fleet.override("weather", weather={}).status_code == 422


def test_harmful_values_are_refused_or_previewed_with_their_effect(crew):
    fleet = crew.fleet
    for threshold in (0, 0.009):
        assert "0.9 is 90 %" in fleet.override("limits", min_accuracy=threshold).json()["detail"]
    for change, effect in (
        ({"min_accuracy": 0.2}, "count as met at an accuracy of only 20 %"),
        ({"min_accuracy": 1}, "every site will be unmet"),
        ({"battery_reserve_pct": 100}, "every drone that is not fully charged"),
        ({"battery_reserve_pct": 45}, "keeps off 2 of 5 drones"),
        ({"battery_reserve_pct": 0}, "down to 0 %"),
        ({"max_active": 0}, "every drone off"),
        ({"max_active": 9}, "stays at 150 W, which is enough for 5"),
        ({"max_power_w": 5}, "every drone will be off"),
    ):
        assert effect in preview(fleet, "limits", **change)
    assert "the last to be covered" in preview(fleet, "priority", site="market", priority=0)
    assert "no docks" in preview(fleet, "weather", weather={"wind_m_s": 9})
    assert preview(fleet, "limits", max_active=2, min_accuracy=0.9, battery_reserve_pct=25) == ""
    assert preview(fleet, "priority", site="market", priority=100) == ""
    assert (fleet.get("/overrides")["overrides"], len(fleet.get("/audit")["entries"])) == ([], 1)


def test_an_outranked_override_is_marked_until_the_later_one_ends(crew):
    fleet = crew.fleet

    def ranks():
        listed = fleet.get("/overrides")["overrides"]
        return {o["id"]: (o["outranked_by"], o["partly_outranked"]) for o in listed if o["outranked_by"]}

    fleet.override("drone", drone="d1", level=0, id="off", reason="cracked lens")
    assert fleet.override("drone", drone="d1", level=1, id="on").json()["warnings"] == [
        'this outranks what admin set: drone d1 off ("cracked lens")'
    ]
    fleet.override("limits", max_active=3, max_power_w=90, id="both")
    fleet.override("limits", max_active=4, id="one")
    long = fleet.override("pause", 3_600, id="long").json()
    assert long["expires_at"][:19] in preview(fleet, "pause")
    assert ranks() == {"off": (["on"], False), "on": (["long"], False), "both": (["one"], True)}
    crew.fly()
    for name in ("on", "one"):
        fleet.ok("DELETE", f"/overrides/{name}")
    assert ranks() == {}
