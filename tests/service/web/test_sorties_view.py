"""The Sorties view, and a docked fleet's Live view, in real Chromium."""

import re
from typing import get_args

import pytest
from playwright.sync_api import expect

from cgrdqn.protocol.flying.flights import EarlyCause
from cgrdqn.protocol.flying.sorties import GapCause
from support.check_ins import DOCKED, Docked, account_of
from support.needs import node_module
from support.running import SITE

_CORNERS = ((0.004, 0), (0.005, 0), (0.005, 0.001))
ZONE = {"name": "<b>Helipad</b>", "rings": [[(SITE["lon"] + x, SITE["lat"] + y) for x, y in _CORNERS]]}
_AXE = "async () => (await axe.run()).violations.flatMap(({ id, nodes }) => nodes.map((n) => id + n.html))"


@pytest.fixture
def console(service, visit):
    def console(fleet, address="view=sorties", role="operator", **device):
        token = service.issue(role)["token"]
        return visit(f"{service.url}/console/#fleet={fleet.id}&token={token}&{address}", **device)

    return console


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def confirm(page, saying, **choices):
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(saying)
    dialog.get_by_label("Reason").fill("Ana is on duty")
    for label, choice in choices.items():
        dialog.get_by_label(label, exact=label == "For").select_option(label=choice)
    dialog.locator(".primary").click()
    expect(dialog).to_have_count(0)


def catch_up(page):
    """Makes the page ask at once, rather than at its next poll."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def in_force(fleet):
    return [
        (each["kind"], *filter(None, each["scope"].values())) for each in fleet.get("/sorties")["directives"]
    ]


def test_a_sortie_goes_from_advice_to_flown_and_the_events_tell_it(service, console):
    fleet = Docked(service, zones=[ZONE])
    sortie, page = fleet.first(), console(fleet, "")
    drone, lanes = sortie["drone"], page.get_by_role("group", name="Drones")
    expect(page.locator(".notices")).to_contain_text(re.compile(r"sorties? awaits? release"))
    expect(page.get_by_title("Dock depot: 3 of 3 drones in it")).to_be_visible()
    page.get_by_role("link", name="Open Sorties").click()

    lanes.get_by_role("button", name=f"Advised only: {drone}").first.click()
    press(page, "Release this sortie")
    confirm(page, f"{drone} may launch at")
    assert in_force(fleet) == [("release", sortie["id"])]
    expect(lanes.locator(".spell.released")).to_have_count(1)

    fleet.launch(sortie)
    catch_up(page)
    expect(page.get_by_role("group", name="Sites").locator(".spell.up")).to_have_text(drone)
    expect(page.get_by_title("Dock depot: 2 of 3 drones in it")).to_be_visible()
    press(page, "Recall this sortie")
    confirm(page, f"{drone} turns for home")
    assert fleet.check_in(drone)["recall"]["cause"] == "recalled"
    expect(page.locator(".detail header")).to_contain_text("Called home")
    page.evaluate(node_module("axe-core/axe.min.js").read_text())
    assert page.evaluate(_AXE) == []

    fleet.advance()
    fleet.states[drone] = DOCKED | {"battery_pct": 80}
    landed = account_of(sortie, land=fleet.get("/sorties")["time"], visits=[], early="recalled")
    fleet.check_in(drone, flown=[landed])
    catch_up(page)
    expect(page.locator(".detail")).to_contain_text("It came home early, as it was recalled.")
    expect(lanes.locator(".lane", has=page.locator(".flown")).locator(".charging").first).to_be_visible()

    page.get_by_role("link", name="Events").click()
    whom = rf"the sortie of {drone} at [\w ]+:\d\d:\d\d"
    expect(page.locator(".log .action b")).to_contain_text(
        [re.compile(rf"^Recalled: {whom} \(1 in the air\)$"), re.compile(f"^Released for launch: {whom}$")]
    )
    expect(page.locator(".log .action").first).not_to_contain_text("In force until")


def test_what_is_pointed_at_keeps_still_and_directives_are_undone(service, console):
    fleet = Docked(service)
    sortie, page = fleet.first(), console(fleet)
    bar = page.locator(".lane.drone", has_text=sortie["drone"]).locator("button.spell").first
    bar.hover()
    place = bar.bounding_box()
    hold = fleet.direct("hold", {"drone": sortie["drone"]})
    fleet.advance()
    catch_up(page)
    expect(bar).to_have_accessible_name("No longer planned")
    assert bar.bounding_box() == place
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".detail header")).to_contain_text("No longer planned")
    expect(page.get_by_role("button", name="Release this sortie")).to_have_count(0)
    expect(page).to_have_url(re.compile(sortie["id"]))
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Dock depot", exact=True).focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".lane.drone .label").first).to_be_focused()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    press(page, "Ground…")
    confirm(page, "Nothing launches from dock depot")
    press(page, "Close")
    press(page, "Release…")
    confirm(page, "outranks this", For="4 hours")
    assert in_force(fleet) == [("hold", sortie["drone"]), ("ground", "depot"), ("release",)]

    page.get_by_role("tab", name="In force").click()
    second = page.get_by_role("button", name="Undo: Grounding of dock depot")
    second.hover()
    place = second.bounding_box()
    fleet.undo(hold)
    fleet.advance()
    catch_up(page)
    expect(page.locator(".overrides .over")).to_contain_text("Hold of drone")
    assert second.bounding_box() == place
    page.get_by_role("tab", name="Gaps").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("An operator is keeping every drone down.")
    page.get_by_role("tab", name="In force").click()
    second.click()
    confirm(page, "Released sorties may launch again.")
    assert in_force(fleet) == [("release",)]
    assert [event["summary"] for event in fleet.get("/events", topic="actions")["events"][:4]] == [
        "grounding undone: dock depot",
        f"hold undone: drone {sortie['drone']}",
        "released for launch: the fleet",
        "grounded: dock depot",
    ]


def test_doubtful_wind_is_never_drawn_as_calm(service, console):
    fleet = Docked(service, wind_m_s=None)
    page = console(fleet)
    wind, notices = page.locator(".figure.wind"), page.locator(".notices")
    expect(wind).to_contain_text("Unknown")
    expect(wind.locator(".bar i")).to_have_count(0)
    press(page, "Release…")
    confirm(page, "including those not yet planned", wind="Launch, assuming that it is safe")
    assert fleet.get("/sorties")["directives"][0]["assume_calm"]

    fleet.ok("PUT", "/weather", {"wind_m_s": 1, "observed_at": "2027-05-03T09:00:00+02:00"})
    catch_up(page)
    expect(wind).to_contain_text(re.compile("Out of date.*3 h ago", re.DOTALL))
    expect(notices).to_contain_text("The wind is out of date.")
    expect(wind.locator(".bar i")).to_have_count(0)

    fleet.ok("PUT", "/weather", {"wind_m_s": 8, "gust_m_s": 10, "wind_from_deg": 350})
    catch_up(page)
    expect(wind).to_contain_text(
        re.compile(r"17\.8 m/s gusts, limit 12\.0 m/s.*mean 14\.2 m/s from the north;", re.DOTALL)
    )
    expect(notices).to_contain_text("Gusts are over the limit.")

    words = "import('./sorties/words.js').then(({ GAPS, EARLY }) => [GAPS, EARLY].map(Object.keys))"
    assert list(map(set, page.evaluate(words))) == [{*get_args(GapCause), "held"}, set(get_args(EarlyCause))]


def test_a_viewer_of_200_drones_gets_no_controls_and_only_the_lanes_in_sight(service, console):
    docks = [{"id": "depot", "lat": SITE["lat"] - 0.003, "lon": SITE["lon"], "drones": 200}]
    page = console(Docked(service, docks=docks), role="viewer", viewport={"width": 390, "height": 760})
    lanes = page.get_by_role("group", name="Drones")
    lanes.evaluate("(lanes) => (lanes.scrollTop = lanes.scrollHeight)")
    press(page, "depot-200")
    expect(page.get_by_role("heading", name="depot-200")).to_be_in_viewport()
    assert lanes.locator(".lane").count() < 30
    expect(page.get_by_role("button", name=re.compile("…"))).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.evaluate(f"location.hash = 'fleet={service.new_fleet().id}&view=sorties'")
    expect(page.get_by_role("heading", name="This fleet has no docks")).to_be_visible()


def test_an_id_that_begins_a_sentence_keeps_its_case(service, console):
    texts = ["depot-5 is docked", "d1 is docked", "eVTOL is docked", "it is docked", "stopped"]
    script = "(texts) => import('./words.js').then(({ sentence }) => texts.map(sentence))"
    assert console(service.new_fleet()).evaluate(script, texts) == [
        *(f"{text}." for text in texts[:3]),
        "It is docked.",
        "Stopped.",
    ]
