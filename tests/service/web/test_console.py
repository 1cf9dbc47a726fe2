"""The console in real Chromium. A stepped fleet moves only when a test moves it."""

import http.server
import itertools
import re
import threading
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from cgrdqn.protocol.views import ConsoleSettings
from support.crew import Crew
from support.running import SITE, TOKEN, served, until

BRIDGE = {"id": "bridge", "lat": 52.4420, "lon": 13.5434}
MARKUP = "<img src=x onerror=alert(1)>"


class Town:
    """`good` does as it is told over the market, `stuck` senses though told not to, and `lost` is silent."""

    def __init__(self, service):
        self.service, self._seq, self.battery_pct = service, itertools.count(), 80
        expected = [{"id": "spare", "lat": 52.44, "lon": 13.55}]
        self.fleet = service.new_fleet(sites=[SITE, BRIDGE], drones=expected, limits={"max_active": 1})
        self.fleet.ok("PUT", "/weather", {"sun_elevation_deg": 45})
        self.fleet.report("lost", 1, lat=BRIDGE["lat"])
        self.step(8)

    def step(self, slots=1):
        for _ in range(slots):
            self.fleet.step()
            leases = self.fleet.report("good", next(self._seq))["leases"]
            level = leases[0]["level"] if len(leases) == 2 else 0
            self.fleet.report("good", next(self._seq), level=level, load=0.25, battery_pct=self.battery_pct)
            self.fleet.report("stuck", next(self._seq), lat=52.43, level=2, battery_pct=12)
            seen = {"lon": SITE["lon"], "confidence": 1}
            queue = [
                seen | {"lat": SITE["lat"] + n * 7e-5, "modality": m}
                for n in range(-3, 4)
                for m in ("rgb", "lidar")
            ]
            self.fleet.upload("good", self.fleet.get()["clock"]["slot"], detections=queue)

    def link(self, role):
        return f"{self.service.url}/console/#fleet={self.fleet.id}&token={self.service.issue(role)['token']}"


@pytest.fixture
def town(service):
    return Town(service)


def figure(page, name):
    return page.locator(".figure", has_text=name)


def test_it_shows_the_fleet_and_why_and_follows_it_and_goes_back(town, visit):
    page = visit(town.link("viewer"))
    expect(figure(page, "Sites met")).to_contain_text("1 of 2")
    assert "token" not in page.url
    for selector, count in {
        ".site.met": 1,
        ".site.far": 1,
        ".drone.on": 1,
        ".silent": 2,
        ".astray": 1,
    }.items():
        expect(page.locator(f".ground {selector}")).to_have_count(count)
    total = town.fleet.get("/totals")["total"]
    saved_wh = total["always_on_wh"] - total["sensing_wh"]
    expect(figure(page, "Saved")).to_contain_text(
        f"{100 * saved_wh / total['always_on_wh']:.0f} % of sensing"
    )
    expect(figure(page, "Saved")).to_contain_text(
        f"{100 * saved_wh / (total['always_on_wh'] + total['flight_wh']):.1f} % of all"
    )
    for title, figures in {
        "Sensing power": "30 ?Cap 30",
        "Vehicles present": r"seen [78]\.\d",
        "Processing load": "Mean 25",
    }.items():
        expect(page.locator(".chart", has_text=title)).to_contain_text(re.compile(figures))

    panel = page.locator(".panel")
    page.locator(".ground .site.met").click()
    expect(panel).to_contain_text(
        re.compile(r"present[78]\.\d vehicles.*90\s% interval \d to \d+.*unknown: not counted.*Forecast")
    )
    assert len(re.findall(r"\b[78]\.\d(?! %)", panel.inner_text())) == 1
    page.locator(".ground .site.far").click()
    expect(panel).to_contain_text(re.compile("lost is missing: it has not reported.*unknown: not seen"))
    panel.get_by_role("button", name="lost").click()
    expect(panel).to_contain_text("Off: it has not reported lately")
    page.locator(".ground .drone.astray").click()
    expect(panel).to_contain_text("running at level 2, which is not what it was told")
    page.locator(".ground .drone.on").click()
    expect(panel).to_contain_text("On at level 3: market would be unmet without it")
    expect(panel.locator(".chart")).to_contain_text("Load 25")
    expect(panel.get_by_role("button", name="Force")).to_have_count(0)

    town.battery_pct = 15
    town.step(4)
    expect(panel).to_contain_text("under the reserve")
    expect(figure(page, "Sites met")).to_contain_text("0 of 2")
    box = page.locator(".rows canvas").bounding_box()
    page.locator(".rows canvas").click(position={"x": box["width"] - 4.5 * (box["width"] - 76) / 90, "y": 8})
    expect(panel).to_contain_text("On at level 3")
    expect(page.locator(".notices")).to_contain_text("not the present")
    page.get_by_role("button", name="Go live").click()
    expect(panel).to_contain_text("under the reserve")


@pytest.mark.trial
def test_it_shows_what_was_achieved_beside_the_plan_and_a_drones_fault(service, visit):
    crew = Crew(service, {"dark": {}}, limits={"min_accuracy": 0.7})
    crew.fly(5)
    page = visit(f"{service.url}/console/#fleet={crew.fleet.id}&token={TOKEN}")
    panel = page.locator(".panel")
    expect(figure(page, "Sites met")).to_contain_text("1 of 1, planned 1")
    crew.conduct["dark"] = {"uploads": False}
    crew.fly()
    expect(figure(page, "Sites met")).to_contain_text(re.compile("0 of 1, planned 1.*accuracy 0.0 %"))
    page.locator(".ground .site.far").click()
    expect(panel).to_contain_text(re.compile(r"Short of plan.*last ended slot0\.0 %Planned[789]\d"))

    crew.fly(4)
    expect(panel).to_contain_text(re.compile("Drone missing.*dark is missing: it says that it runs"))
    expect(figure(page, "Drones sensing")).to_contain_text("1 needs attention")
    page.locator(".ground .drone.astray").click()
    expect(panel).to_contain_text(re.compile("Faulty.*Fault: it says that it runs, but no usable upload"))
    assert "trial" in (crew.fly()["commands"][0]["reason"] for _ in range(20))
    crew.fly()
    expect(panel).to_contain_text("On trial")


def test_an_operator_steers_by_keyboard_alone_and_sees_a_refusal(town, visit):
    page = visit(f"{town.service.url}/#fleet={town.fleet.id}")
    keys = page.keyboard

    def tab_to(text):
        describe = "(e => e.getAttribute('aria-label') ?? e.textContent)(document.activeElement).trim()"
        for _ in range(40):
            if text in (focused := page.evaluate(describe)) and len(focused) < 30:
                return
            keys.press("Tab")
        raise AssertionError(f"Tab never reached {text}")

    for token, answer in (
        ("wrong", "wrong, expired or revoked"),
        (town.service.issue("operator")["token"], "1 of 2"),
    ):
        expect(page.get_by_label("Token")).to_be_focused()
        keys.type(token + "\n")
        expect(page.locator("body")).to_contain_text(answer)
    tab_to("Sites")
    keys.press("ArrowRight")
    tab_to("good")
    keys.press("ArrowDown"), keys.press("ArrowDown"), keys.press("Enter")
    expect(page.get_by_role("heading", name="stuck")).to_be_focused()
    tab_to("Force on")
    keys.press("Enter")
    expect(page.get_by_label("Level", exact=True)).to_be_focused()
    keys.press("Tab"), keys.type("a look\n")
    expect(page.get_by_role("alert")).to_contain_text("12 %, is under the reserve of 20 %")
    keys.press("Escape")
    tab_to("Force off")
    keys.press("Enter")
    expect(page.get_by_label("Reason")).to_be_focused()
    keys.type("broken relay\n")
    (made,) = until(lambda: town.fleet.get("/overrides")["overrides"])
    assert (made["summary"], made["author"], made["until_slot"] - made["from_slot"]) == (
        "drone stuck off",
        "ana",
        450,
    )
    expect(page.get_by_role("dialog")).to_have_count(0)
    keys.press("Escape")
    expect(page.get_by_role("button", name="stuck")).to_be_focused()
    tab_to("Time shown")
    keys.press("ArrowLeft")
    expect(page.locator(".top")).to_contain_text("History")


def test_on_a_phone_an_operator_sets_an_incident_and_the_weather_and_markup_stays_text(town, visit):
    town.fleet.ok("PUT", "", town.fleet.get()["spec"] | {"sites": [SITE, BRIDGE | {"id": MARKUP}]})
    town.step(2)
    page = visit(
        town.link("operator"), viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True
    )

    def set_override(button, **fields):
        page.get_by_role("button", name=button).tap()
        for label, value in (fields | {"Reason": MARKUP}).items():
            page.get_by_label(label).fill(value)
        page.get_by_role("button", name="Set override").tap()
        expect(page.get_by_role("dialog")).to_have_count(0)

    page.get_by_role("button", name=MARKUP).tap()
    set_override("Report an incident", Priority="50")
    page.get_by_role("button", name="Close").tap()
    page.get_by_role("tab", name="Overrides").tap()
    set_override("Weather", Visibility="200")
    set_override("Limits", threshold="90")
    assert [o["summary"] for o in town.fleet.get("/overrides")["overrides"]] == [
        f"site {MARKUP} at priority 50",
        "visibility 200 m",
        "accuracy threshold 90 %",
    ]
    town.step(2)
    expect(figure(page, "Weather")).to_contain_text("fog 200 m")
    expect(page.locator(".overrides q")).to_have_text([MARKUP] * 3)
    expect(page.locator("img[src=x]")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Cancel visibility").tap()
    page.get_by_label("Reason").fill("it has lifted")
    page.get_by_role("button", name="End override").tap()
    until(lambda: town.fleet.get("/audit")["entries"][0]["action"] == "override_cancelled")


@pytest.mark.trial
def test_it_says_when_its_data_or_the_weather_is_stale_and_recovers(own_redis, policy, visit):
    with served(own_redis.url, policy) as service:
        fleet = service.new_fleet(stepped=False, slot_s=0.5)
        fleet.ok("PUT", "/weather", {"observed_at": (datetime.now(UTC) - timedelta(hours=3)).isoformat()})
        with own_redis.client() as store:
            store.save()
        page = visit(f"{service.url}/console/#token={TOKEN}")
        expect(page.locator(".badge")).to_have_text("Live")
        expect(figure(page, "Weather")).to_contain_text("Stale: observed 3 h ago")
        own_redis.kill()
        expect(page.locator(".badge")).to_have_text("Stale")
        expect(page.locator(".notices")).to_contain_text("the store is not available")
        own_redis.start()
        expect(page.locator(".badge")).to_have_text("Live")


@pytest.mark.trial
def test_map_tiles_come_from_the_server_that_is_set(policy, visit):
    asked = []

    class Tiles(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, self.headers["Authorization"], self.headers["Referer"]))
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as tiles:
        threading.Thread(target=tiles.serve_forever, daemon=True).start()
        template = f"http://127.0.0.1:{tiles.server_port}/{{z}}/{{x}}/{{y}}.png"
        with served("memory://", policy, ConsoleSettings(map_tiles=template, map_credit=MARKUP)) as service:
            service.new_fleet()
            page = visit(f"{service.url}/console/#token={TOKEN}")
            expect(page.locator(".leaflet-control-attribution")).to_have_text(MARKUP)
            path, authorization, referrer = until(lambda: page.wait_for_timeout(50) or asked)[-1]
        tiles.shutdown()
    assert re.fullmatch(r"/\d+/\d+/\d+\.png", path)
    assert (authorization, referrer) == (None, f"{service.url}/")
