"""Overrides, their forms and the Events view, in real Chromium."""

import re
from datetime import datetime

import pytest
from playwright.sync_api import expect

from support.crew import Crew
from support.running import until

LONG_REASON = "Air show over the river. " * 19


@pytest.fixture
def crew(service):
    crew = Crew(service, {"d1": {"battery_pct": 80}, "far": {"lat": 52.43}}, limits={"max_active": 5})
    crew.fly(4)
    return crew


@pytest.fixture
def console(service, crew, visit):
    def console(address, role="operator", **device):
        token = service.issue(role)["token"]
        return visit(f"{service.url}/console/#fleet={crew.fleet.id}&token={token}&{address}", **device)

    return console


def press(page, name):
    page.get_by_role("button", name=name).click()


def submit(page, **fields):
    for label, value in fields.items():
        page.get_by_role("dialog").get_by_label(label).fill(value)
    page.locator("dialog .primary").click()


def summaries(crew):
    return [each["summary"] for each in crew.fleet.get("/overrides")["overrides"] if not each["cancelled_by"]]


def test_forms_speak_their_own_words_confirm_harm_and_send_only_what_was_touched(crew, console):
    page = console("list=Overrides")
    alert, dialog = page.get_by_role("alert"), page.get_by_role("dialog")
    press(page, "Weather")
    submit(page, Reason="shower")
    expect(alert).to_contain_text("Nothing would change")
    for rain, fault in (("5000", "Enter a number from 0 to 1000 mm/h."), ("1,000", "Leave out the comma")):
        submit(page, Rain=rain)
        expect(page.get_by_label("Rain")).to_have_accessible_description(re.compile(fault))
        expect(page.get_by_label("Rain")).to_be_focused()
    submit(page, Rain="2,5")
    expect(dialog).to_have_count(0)

    press(page, "Limits")
    submit(page, threshold="0.9", Reason="test")
    expect(dialog).to_contain_text("from 10 to 100 %")
    submit(page, threshold="", reserve="100")
    expect(alert).to_contain_text("switches off every drone")
    submit(page, reserve="90")
    expect(alert).to_contain_text("keeps off")
    assert summaries(crew) == ["rain 2.5 mm/h"]
    press(page, "Set override anyway")
    expect(page.locator(".outcomes")).to_contain_text("Change limits: set")
    assert summaries(crew) == ["rain 2.5 mm/h", "battery reserve 90 %"]


def test_rows_keep_still_and_pauses_and_outranked_overrides_are_told_truly(crew, console):
    fleet = crew.fleet
    fleet.override("drone", drone="d1", level=0, reason="cracked lens")
    fleet.override("priority", site="market", priority=100, reason="crash")
    crew.fly(2)
    page = console("drone=d1", viewport={"width": 390, "height": 800}, timezone_id="UTC")
    dialog, rows = page.get_by_role("dialog"), page.locator(".overrides li")
    expect(rows).to_contain_text(["In force until"])
    press(page, "Force on")
    submit(page, Reason="a look")
    expect(page.get_by_role("alert")).to_contain_text(
        'outranks what admin set: drone d1 off ("cracked lens")'
    )
    submit(page)
    expect(rows).to_contain_text(["Outranked by ana", "In force until"])
    page.locator(".ground .site").dispatch_event("click")
    expect(rows).to_contain_text([re.compile("Incident.*crash")])

    fleet.override("pause", 60)
    ends_at = fleet.override("pause", 3_600, reason=LONG_REASON).json()["expires_at"]
    fleet.override("pause", 120)
    crew.fly(2)
    expect(page.locator(".pause")).to_contain_text(f"{datetime.fromisoformat(ends_at):%H:%M:%S} (3 pauses)")
    assert page.locator(".pause").bounding_box()["height"] < 100

    page.locator(".panel").get_by_role("button", name="Close").click()
    expect(page.get_by_role("row", name="market")).to_contain_text("incident")
    page.get_by_role("tab", name="Overrides").click()
    tops = "rows => rows.map(row => row.offsetTop)"
    expect(rows).to_have_count(6)
    before = rows.evaluate_all(tops)
    press(page, "Cancel site")
    expect(dialog).to_contain_text(re.compile("This ends:.*priority 100.*Set by admin.*crash"))
    submit(page, Reason="cleared")
    until(lambda: len(summaries(crew)) == 5)
    crew.fly(3)
    expect(page.get_by_role("tab", name="Overrides")).to_contain_text("5")
    expect(rows.nth(1)).to_contain_text("Cancelled")
    expect(page.get_by_role("button", name="Cancel site")).to_be_focused()
    assert rows.evaluate_all(tops) == before

    press(page, "Resume")
    submit(page, Reason="show over")
    expect(page.locator(".outcomes")).to_contain_text("Sensing resumes")
    expect(page.get_by_role("tab", name="Overrides")).to_be_focused()
    assert summaries(crew) == ["drone d1 off", "drone d1 on at level 3"]


def test_an_outcome_outlives_its_form_and_is_settled_after_an_outage(crew, console):
    page, held = console("list=Overrides"), []
    outcomes = page.locator(".outcomes")
    page.route(re.compile(r"/overrides\?"), lambda route: held.append(route), times=1)
    press(page, "Pause")
    submit(page, Reason="air show")
    until(lambda: page.evaluate("0") or held)
    page.keyboard.press("Escape")
    expect(outcomes).to_contain_text("sending")
    held[0].continue_()
    expect(outcomes).to_contain_text("Pause all sensing: set")

    press(page, "Cancel fleet paused")
    page.context.set_offline(True)
    submit(page, Reason="over")
    expect(page.get_by_role("alert")).to_contain_text("may not have been done")
    page.keyboard.press("Escape")
    expect(outcomes).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    expect(outcomes).to_contain_text("Cancel an override: not done")
    expect(page.locator("body")).not_to_contain_text("cannot be reached")


def test_brief_trouble_can_be_looked_into_and_events_are_filtered_and_paged(crew, console):
    fleet = crew.fleet
    for number in range(26):
        fleet.override("priority", site="market", priority=2, id=f"o{number}", reason=f"<b>crash {number}")
        fleet.ok("DELETE", f"/overrides/o{number}", reason="cleared")
    for runs in (2, 0, 0, 0, 0):
        crew.conduct["far"]["runs"] = runs
        crew.fly()
    page = console("", role="viewer")
    press(page, "1 needs attention")
    page.get_by_role("row", name=re.compile("far.*Just recovered")).click()
    page.get_by_role("link", name="Its events").click()
    rows = page.locator(".log li")
    expect(rows).to_have_text([re.compile("Drone far did not do as.*told to be off.*Ended at .*after 2 s")])

    page.get_by_label("Find").fill("")
    page.get_by_label("Show").select_option("What people did")
    expect(rows.first).to_contain_text("Override cancelled")
    expect(rows).to_have_count(50)
    press(page, "Older")
    expect(rows).to_contain_text(
        ["cleared", re.compile("By admin: <b>crash 0.*Cancelled by admin"), "Fleet set"]
    )
    page.get_by_label("Still going on").check()
    page.reload()
    expect(page.locator(".log")).to_contain_text("No event matches")
