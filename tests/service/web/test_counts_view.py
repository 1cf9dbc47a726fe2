"""The Counts view, in real Chromium."""

import asyncio
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from cgrdqn.model.plane import on_plane, towards
from cgrdqn.model.site import Leg
from cgrdqn_service.store import Store
from support.archiving import post_bins
from support.counted import crossroads_bin, junction, quarter
from support.needs import node_module

MARKUP = "<img src=x onerror=f()>"
SPEEDS = [("NB", 50, 10, 12.5, 7, 42)]


@pytest.fixture(scope="module")
def fleet(service, redis_url):
    """It is 09:05 on a Monday in Berlin. A site was counted from 07:00 to 08:00, and is watched again."""
    if redis_url == "memory://":
        pytest.skip("only a Redis server can be given bins from outside")
    market = junction("=a/b", name="Märkt Square", legs=[{"name": MARKUP}, {}, {}, {}])
    sites = [market.model_dump(), junction("docks").model_dump(), junction("empty", ()).model_dump()]
    fleet = service.new_fleet(sites=sites, simulated=True, starts_at="2025-05-12T09:05:00+02:00")
    bins = [
        *(
            crossroads_bin(quarter(28 + n), market.id, unassigned=1, approaches=SPEEDS, NBT=100 + n, EBL=20)
            for n in range(4)
        ),
        crossroads_bin(quarter(36), market.id, watched_s=300, NBT=30),
        crossroads_bin(quarter(28 - 96 * 197), market.id, NBT=77),
    ]

    async def put():
        store = Store(redis_url)
        await post_bins(store, fleet.id, bins)
        await store.aclose()

    asyncio.run(put())
    return fleet


@pytest.fixture
def console(service, fleet, visit):
    def console(address, role="viewer"):
        token = service.issue(role)["token"]
        return visit(
            f"{service.url}/console/#fleet={fleet.id}&token={token}&{address}", timezone_id="Pacific/Auckland"
        )

    return console


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_day_tells_counts_from_estimates_in_the_fleets_time_and_is_not_built_again_unchanged(console):
    page = console("site=docks")
    page.get_by_role("link", name="Turning counts").click()
    expect(page.get_by_text("Nothing has been counted here today")).to_be_visible()
    expect(page.get_by_role("button", name="Correct the legs")).to_have_count(0)

    page.get_by_label("Find a site").fill("markt")
    page.keyboard.press("Enter")
    expect(page.locator(".totals")).to_contain_text(re.compile("520 vehicles.*1 h 5 min.*4 of 520 vehicles"))
    expect(page.locator(".turning svg text", has_text="<img src=x onerror")).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)
    expect(page.get_by_role("row", name="Morning counted")).to_contain_text(re.compile("07:00 to 08:00490"))
    expect(page.get_by_role("row", name="Northbound").get_by_role("cell")).to_have_text(
        ["436", "36", "45", "7 42 m"]
    )
    expect(page.locator("[data-basis=counted]")).to_have_count(4)
    expect(page.locator("[data-basis=estimated]:has(.running):has(.interval)")).to_have_count(1)
    reading = page.locator(".reading")
    expect(reading).to_contain_text(
        "09:00 to 09:15, running: 30 vehicles counted in 5 min watched. Estimated"
    )
    page.get_by_label("Traffic shown").select_option("EBL")
    for _ in range(2):
        page.get_by_role("slider").press("PageDown")
    expect(reading).to_have_text("07:00 to 07:15: 20 vehicles counted in 15 min watched.")
    press(page, "Table by approach")
    expect(page.get_by_role("row", name="07:15 to 07:30").get_by_role("cell")).to_have_text(
        ["900", "101", "0", "20", "0", "122", "1"]
    )
    expect(page.get_by_role("row", name="08:00 to 08:15")).to_contain_text("≈")
    page.get_by_label("Period of the diagram").select_option("morning")
    expect(page.locator(".turning svg")).to_contain_text("490 vehicles counted")
    page.evaluate(node_module("axe-core/axe.min.js").read_text())
    assert page.evaluate("async () => (await axe.run()).violations.map((each) => each.id)") == []

    built = []
    page.on("request", lambda sent: re.search(r"/report\?", sent.url) and built.append(sent.url))
    for _ in range(2):  # The second poll shows that the first has ended.
        with page.expect_response(re.compile(r"/counts\?")) as polled:
            page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        polled.value.finished()
    assert built == []

    page.get_by_label("Day", exact=True).fill("2024-10-27")  # The clocks went back.
    expect(page.locator(".totals")).to_contain_text("77 vehicles")
    expect(page.locator("[data-basis]")).to_have_count(100)
    expect(page).to_have_url(re.compile("day=2024-10-27"))


@pytest.mark.trial
def test_every_form_downloads_with_its_notes_and_a_failure_is_told(console):
    page = console("view=counts&site=%3Da/b")
    dialog = page.get_by_role("dialog")

    def download(form, file=None, every_site=False):
        press(page, "Download a report…")
        dialog.get_by_label("Form").select_option(label=form)
        if every_site:
            press(page, "All")
        if file:
            dialog.get_by_label("Your own counts").set_input_files(
                {"name": "city.csv", "mimeType": "text/csv", "buffer": file}
            )
        with page.expect_download() as saved:
            press(page, "Download")
        expect(page.locator(".outcomes")).to_contain_text(f"Downloaded {saved.value.suggested_filename}")
        expect(dialog).to_have_count(0)
        return saved.value.path().read_bytes()

    assert download("Workbook (Excel)").startswith(b"PK")
    assert b"docks" in download("CSV: hours", every_site=True)
    assert b"docks" not in download("Everything (JSON)")
    city = (
        b"site,time,count\nM\xc3\xa4rkt Square,2025-05-12 07:00,512\nM\xc3\xa4rkt Square,2025-05-12 08:00,9\n"
    )
    assert b",512" in download("CSV: comparison with your counts", city)
    assert b"NBT" in download("Synchro's volumes (UTDF)")
    expect(page.locator("main > .notice")).to_contain_text(re.compile("Simulated.*4 unassigned vehicles"))

    press(page, "Download a report…")
    dialog.get_by_label("First day").fill("2024-01-01")
    press(page, "Download")
    expect(dialog.get_by_role("alert")).to_contain_text("over the limit of 100")
    away = {"status": 503, "json": {"detail": "the archive is not available"}}
    page.route(re.compile(r"/(report|counts)\?"), lambda route: route.fulfill(**away))
    press(page, "Download")
    expect(dialog.get_by_role("alert")).to_have_text(
        "Download a report: failed. The archive is not available."
    )
    press(page, "Close")
    press(page, "Day before")
    expect(page.get_by_role("alert")).to_contain_text("cannot be shown. The archive is not available.")
    expect(page.locator(".totals")).to_have_count(0)
    page.unroute_all()
    press(page, "Try again")
    expect(page.get_by_text("Nothing was counted here on this day")).to_be_visible()


def test_legs_are_corrected_by_pointer_and_keyboard(fleet, console):
    page = console("view=counts&site=docks", "operator")
    before = fleet.get("")["spec"]["sites"]
    # The day's counts stand above the map, so it keeps its place only once they have come.
    expect(page.get_by_text("Nothing has been counted")).to_be_visible()
    press(page, "Correct the legs")
    press(page, "Remove leg 4")
    page.keyboard.press("Enter")  # The focus is on Add.
    page.get_by_label("Name of leg 4").fill("Quay Road")
    page.get_by_label("Direction of leg 4").fill("250")
    for _ in range(2):
        page.get_by_role("button", name="Turn leg 1").press("Shift+ArrowRight")
    expect(page.get_by_label("Direction of leg 1")).to_have_value("14")
    page.get_by_role("button", name="Slide leg 4").press("ArrowUp")
    page.get_by_role("button", name="Turn leg 2").hover()
    page.mouse.down()
    east, south = (page.get_by_role("button", name=f"Turn leg {n}").bounding_box() for n in (2, 3))
    page.mouse.move(east["x"] + east["width"] / 2, (east["y"] + south["y"] + south["height"]) / 2, steps=4)
    page.mouse.up()
    page.get_by_label("Site", exact=True).select_option("empty")
    expect(page.get_by_text("Its legs are not known yet")).to_be_visible()
    page.get_by_label("Site", exact=True).select_option("docks")
    press(page, "Save…")
    expect(page.get_by_role("dialog")).to_contain_text("Earlier counts are not")
    page.get_by_label("Reason").fill("As built")
    press(page, "Save")
    expect(page.locator(".outcomes")).to_contain_text("The legs of docks are saved")
    expect(page.get_by_role("listitem").filter(has_text="Quay Road")).to_contain_text("arrives eastbound")

    market, docks, empty = fleet.get("")["spec"]["sites"]
    north, east, south, west = (Leg(**leg) for leg in docks["legs"])
    assert [market, empty, south] == [before[0], before[2], Leg(**before[1]["legs"][2])]
    assert (north.bearing_deg, east.bearing_deg) == (pytest.approx(14, abs=0.2), pytest.approx(116.6, abs=2))
    assert (west.name, west.bearing_deg) == ("Quay Road", 250)
    assert abs(on_plane(junction(), np.array([[west.lat, west.lon]]))[0] - 40 * towards(250) - 1j) < 0.2
