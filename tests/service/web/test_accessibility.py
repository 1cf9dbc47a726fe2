"""axe-core finds no fault in any of the console's views."""

import pytest
from playwright.sync_api import expect

from support.crew import Crew
from support.needs import node_module
from support.running import TOKEN

_RUN = """async () => (await axe.run({ resultTypes: ["violations"] })).violations.flatMap(
    ({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 120)} ${node.failureSummary}`))"""


@pytest.mark.parametrize(
    "device",
    [
        pytest.param({}, id="laptop"),
        pytest.param(
            {"viewport": {"width": 390, "height": 760}, "color_scheme": "dark"},
            id="dark phone",
            marks=pytest.mark.trial,
        ),
    ],
)
def test_no_view_breaks_a_rule(service, visit, device):
    crew = Crew(service, {"good": {}, "stuck": {"lat": 52.43, "runs": 2}})
    crew.fly(4)
    page, faults = visit(f"{service.url}/console/#fleet={crew.fleet.id}", **device), {}
    page.evaluate(node_module("axe-core/axe.min.js").read_text())

    def check(name, shown):
        expect(shown).to_be_visible()
        if found := page.evaluate(_RUN):
            faults[name] = found

    check("sign-in", page.get_by_label("Token"))
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="market").click()
    check("a site", page.get_by_role("heading", name="Forecast"))
    page.get_by_role("button", name="good").click()
    check("a drone", page.get_by_role("heading", name="good"))
    page.keyboard.press("Escape")
    for view in page.get_by_role("navigation", name="Views").get_by_role("link").all():
        view.click()
        expect(view).to_have_attribute("aria-current", "page")
        check(view.inner_text(), page.locator("main .card").first)
    assert faults == {}
