"""The Live view says true things plainly, on any screen, and keeps its place."""

import re
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from support.crew import Crew
from support.running import SITE, TOKEN

PHONE = {"viewport": {"width": 390, "height": 760}, "is_mobile": True, "has_touch": True}
NAME = "Straße des 17. Juni / Rue Émile-Zola"
MARKET = SITE | {"name": NAME, "hourly_vph": [1_200] * 24}
FAR = [{"id": f"s{n}", "lat": 52.5 + n * 0.002, "lon": 13.7} for n in range(4)]
AWAY = {"lat": None, "lon": None, "battery_pct": 19}


def address(crew, **parts):
    rest = "".join(f"&{name}={value}" for name, value in parts.items())
    return f"{crew.fleet.http.base_url}/console/#fleet={crew.fleet.id}&token={TOKEN}{rest}"


def fact(page, name):
    return page.locator(".facts div", has=page.locator("dt", has_text=name)).locator("dd")


@pytest.fixture(scope="module")
def city(service):
    """A fleet that no test moves. Of its drones one works, one is stuck on, and two are away."""
    conduct = {"worker": {}, "stuck": {"lat": 52.3, "runs": 2}, "flat": {"lat": 52.5, "lon": 13.7}}
    stations = [{"id": "flat", "lat": 52.5, "lon": 13.7}]
    crew = Crew(service, conduct, sites=[MARKET, *FAR], drones=stations, simulated=True)
    crew.fly(4)
    crew.conduct |= {"flat": AWAY, "parked": {"lat": 52.4, "phase": "docked", "battery_pct": 60}}
    crew.fly(6)
    return crew


def test_commanded_and_reported_are_of_one_slot_and_a_drone_that_does_not_run_leaves_no_tick(service, visit):
    crew = Crew(service, {"d1": {}}, limits={"min_accuracy": 0.7})
    crew.fly(4)
    page = visit(address(crew, drone="d1"))
    for level in (1, 3):
        assert crew.fleet.override("drone", drone="d1", level=level).is_success
        crew.fly()
        crew.exchange()
        crew.fly()  # The new level has begun, and has not been reported yet.
        view = crew.fleet.get("/view")
        (drone,), (_, before) = view["drones"], crew.fleet.get("/timeline", slots=2)["columns"]
        assert drone["reported_slot"] == before["slot"]
        assert (
            str(drone["commanded_level"]) == before["commanded"] == before["reported"] != str(drone["level"])
        )
        expect(page.locator(".why")).to_contain_text(f"On at level {level}")
        expect(fact(page, "Commanded")).to_contain_text(f"level {before['commanded']}")
        assert fact(page, "Reported").text_content() == fact(page, "Commanded").text_content()

    crew.conduct["d1"] = {"runs": 0}
    crew.fly()
    expect(page.locator(".figure", has_text="Sites met")).to_contain_text("0 of 1, planned 1")
    expect(page.locator(".ground .site.met")).to_have_count(0)


def test_a_site_is_found_by_name_and_shown_and_a_reload_keeps_the_place(city, visit):
    page = visit(address(city))
    rows, search = page.locator(".list tbody th"), page.get_by_role("searchbox")
    for typed in ("STRASSE", "emile zola", "zola  juni", "MARK"):
        search.fill("nowhere")
        expect(rows).to_have_count(0)
        search.fill(typed)
        expect(rows).to_have_text([NAME])
    page.get_by_role("tab", name="Drones").click()
    expect(search).to_have_value("")
    for drone, state in {"flat": "Recharging", "parked": "Docked"}.items():
        expect(page.get_by_role("row", name=drone)).to_contain_text(state)
    expect(page.locator(".ground .drone.away")).to_have_count(2)
    expect(page.locator(".ground .drone.silent")).to_have_count(0)
    page.get_by_role("button", name="worker").click()
    expect(page.locator(".why")).to_contain_text(NAME)

    page.goto(address(city, site="s0"))
    expect(page.locator(".why")).to_contain_text(re.compile("Drone away.*flat is away"))
    page.get_by_role("button", name="Close").click()
    search.fill("juni")
    rows.click()
    expect(page.locator(".pin.chosen .name")).to_be_in_viewport(ratio=1)
    expect(page.locator(".pin.chosen .name")).to_contain_text(NAME)
    start = datetime.fromisoformat(city.fleet.get("/traffic")["forecast_from"]).astimezone()
    period = f"{start:%H:%M} to {start + timedelta(minutes=15):%H:%M}"
    expect(fact(page, period)).to_have_text("1,200 vehicles an hour")
    assert not re.search(r"\bK\b|Fused|_|weight", page.locator("main").inner_text())

    page.get_by_role("button", name="Freeze").click()
    notice = page.locator(".notices .notice", has_text="not the present").bounding_box()
    assert notice["y"] + notice["height"] <= page.locator(".map").bounding_box()["y"]
    page.get_by_role("button", name="One slot back").click()
    page.wait_for_url(re.compile(f"slot={city.slot - 1}"))
    page.reload()
    expect(page.get_by_role("heading", name=NAME)).to_be_focused()
    expect(page.locator(".top")).to_contain_text("History")
    expect(page.locator(".pin.chosen")).to_be_in_viewport()


def test_on_small_screens_nothing_that_matters_is_cut_or_out_of_sight(city, visit):
    page = visit(address(city), **PHONE)
    page.get_by_role("button", name="attention").tap()
    expect(page.get_by_role("row", name="stuck")).to_be_in_viewport()
    for badge in ("Stepped", "Simulated"):
        expect(page.locator(".badge", has_text=badge)).to_be_in_viewport(ratio=1)
    page.get_by_role("tab", name="Sites").tap()
    is_cut = "all => all.some(each => each.scrollWidth > each.clientWidth)"
    assert not page.locator("html, .named span, .scroll").evaluate_all(is_cut)
    page.get_by_role("button", name=NAME).tap()
    expect(page.locator(".pin.chosen")).to_be_in_viewport()
    expect(page.get_by_role("heading", name=NAME)).to_be_in_viewport()

    # A slot is 8 px wide at least, so this is the one before the present.
    width = page.locator(".rows canvas").bounding_box()["width"]
    page.locator(".rows canvas").tap(position={"x": width - 12, "y": 8})
    page.wait_for_url(re.compile(f"slot={city.slot - 1}"))

    page.set_viewport_size({"width": 1024, "height": 768})
    assert not page.locator("html, .top, .note").evaluate_all(is_cut)


def test_signing_in_an_unknown_fleet_the_picker_and_longitude_180(service, visit):
    sides = [{"id": "west", "lat": -16.8, "lon": 179.9998}, {"id": "east", "lat": -16.8, "lon": -179.999}]
    legs = [{"lat": -16.8, "lon": lon} for lon in (-179.9999, 179.9994)]
    fleet = service.new_fleet(sites=[sides[0] | {"legs": legs}, sides[1]])
    page = visit(f"{service.url}/console/#fleet=nowhere")
    expect(page.locator("form")).to_contain_text("admin-token")
    for typed, answer in {"two words": "not a token", f" Bearer {TOKEN} ": "no fleet called nowhere"}.items():
        page.get_by_label("Token").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(answer)

    page.get_by_label("Fleet").focus()
    page.get_by_label("Fleet").select_option(fleet.id)
    expect(page.locator(".ground .site")).to_have_count(2)
    expect(page.get_by_label("Fleet")).to_be_focused()
    west, east = (page.locator(".pin", has_text=side["id"]).bounding_box()["x"] for side in sides)
    assert west < east
    expect(page.locator(".leaflet-control-scale-line")).to_have_text(re.compile(r"\d m$"))

    page.goto(f"{service.url}/console/#fleet={fleet.id}&view=counts&site=west")
    page.get_by_role("button", name="Correct the legs").click()
    page.locator(".legs").scroll_into_view_if_needed()
    for leg, bearing in {1: "90", 2: "270"}.items():
        expect(page.get_by_role("button", name=f"Turn leg {leg}")).to_be_in_viewport()
        expect(page.get_by_label(f"Direction of leg {leg}")).to_have_value(bearing)
