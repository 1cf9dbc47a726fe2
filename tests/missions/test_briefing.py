import re
from dataclasses import replace
from typing import get_args

import pytest

from cgrdqn.missions.briefing import Briefing, share
from cgrdqn.missions.page import write_page
from cgrdqn.model.settings import Weather
from cgrdqn.protocol.flying.gap_words import GAP_WORDS
from cgrdqn.protocol.flying.sorties import GapCause
from cgrdqn.sorties.planner import plan
from support.sorties.cases import DAY, ring, survey, zone

NEAR = [(600, 0)]


def briefed(problem):
    return Briefing("town", problem, plan(problem, effort=0))


def closed(*rings):
    return replace(survey(NEAR, 1), zones=[zone(*rings).model_copy(update={"name": "Prison"})])


def weathered(airframe=(), **weather):
    return survey(NEAR, 3, weather=Weather(sun_elevation_deg=45, **weather), airframe=airframe)


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (
            survey([(0, 3_500)], 1, airframe={"link_m": 3_000}),
            "3.50 km from the nearest dock, d0. That is 520 m",
        ),
        (survey([(0, 30_000)], 1), "that a battery allows"),
        (survey(NEAR, 1, airframe={"battery_wh": 2}), "A battery cannot lift"),
        (closed(ring(8, 100, NEAR[0])), 'It lies in or beside the zone "Prison"'),
        (closed(ring(8, 100)), 'The nearest dock, d0, is in or beside the zone "Prison"'),
        (closed(ring(8, 300, NEAR[0]), ring(8, 200, NEAR[0])), 'no way round the zone "Prison"'),
        (weathered(wind_m_s=5, gust_m_s=10), "Gusts reach 17.8 m/s at 100 m, against a limit of 12 "),
        (weathered({"max_landing_wind_m_s": 4}, gust_m_s=5), "5.0 m/s at 10 m, against a limit of 4 "),
        (weathered({"cruise_m_s": 8}, wind_m_s=5), "wind of 8.9 m/s at 100 m, a drone that flies at 8 "),
        (weathered({"max_rain_mm_h": 2}, precipitation_mm_h=5), "5.0 mm/h, against a limit of 2 "),
        (weathered(temperature_c=-30), "-30.0 °C, against limits of -20 to 45 "),
        (survey(NEAR, 4, limits={"max_airborne": 1}), "No more than 1 may fly at once"),
        (survey(NEAR, 1), "Every drone in reach is flying or charging"),
    ],
)
def test_a_gap_is_explained_with_its_figures(problem, words):
    (reason,) = briefed(problem).reasons
    assert (reason.sites, words in reason.text) == (["s0"], True), reason.text


def test_the_stated_reach_is_where_the_planner_stops():
    (reason,) = briefed(survey([(0, 30_000)], 1)).reasons
    reach_m = 1_000 * float(re.search(r"beyond the ([\d.]+) km", reason.text)[1])
    causes = [{r.cause for r in briefed(survey([(0, reach_m + m)], 1)).reasons} for m in (-20, 20)]
    assert ["out_of_range" in each for each in causes] == [False, True]


def test_a_gale_just_after_the_window_is_named_as_the_cause():
    problem = survey(NEAR, 4)
    gale = problem.windows[0][1] + 10, Weather(sun_elevation_deg=45, gust_m_s=20)
    (reason,) = briefed(replace(problem, forecast=[(0, DAY), gale])).reasons
    assert reason.text.startswith("Gusts reach 35.6 m/s")


@pytest.mark.parametrize("packs", [1, 3])
def test_the_batteries_add_up(packs):
    problem = survey(NEAR, 2, windows=["07:00-10:00"], airframe={"packs": packs})
    last = {}
    for flight in (flights := briefed(problem).flights):
        sortie, charge_pct = flight.sortie, 95
        if before := last.get((sortie.drone, sortie.pack)):
            assert before.charging[1] <= flight.aloft[0]
            charge_pct = before.landing_pct + (before.charging[1] - before.charging[0]) * 266 / 36 / 150
        assert flight.launch_pct == pytest.approx(charge_pct)
        assert flight.landing_pct == pytest.approx(charge_pct - sortie.energy_wh / 1.5)
        last[sortie.drone, sortie.pack] = flight
    assert len(flights) > len(last)


def test_a_share_is_never_rounded_to_all_or_nothing():
    assert list(map(share, (0, 1e-5, 0.99999, 1))) == ["0.0 %", "0.1 %", "99.9 %", "100.0 %"]


def test_every_cause_has_words():
    assert set(GAP_WORDS) == set(get_args(GapCause))


def test_the_page_draws_the_plan_to_scale_keeps_names_as_text_and_fits_the_paper(chromium):
    from playwright.sync_api import sync_playwright

    name = "</title></svg><script>alert(1)</script>" + "W" * 60
    problem = survey([(600, 0), (0, 1_200)], 3)
    gale = problem.windows[0][0] + 1_800, Weather(sun_elevation_deg=45, gust_m_s=20)
    problem = replace(
        problem,
        sites=[site.model_copy(update={"name": name}) for site in problem.sites],
        zones=[zone(ring(8, 100, (0, 1_200))).model_copy(update={"name": name})],
        forecast=[(0, DAY), gale],
    )
    briefing = Briefing(name, problem, plan(problem, effort=0))
    with sync_playwright() as playwright:
        page, fetched = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", fetched.append)
        page.set_viewport_size({"width": 695, "height": 1_000})  # A4, less the margins.
        page.emulate_media(media="print")
        page.set_content(write_page(briefing))
        assert page.evaluate("[document.scripts.length, document.documentElement.scrollWidth]") == [0, 695]
        assert (page.locator("h1").inner_text(), fetched) == (f"Flight plan: {name}", [])
        dock, east, north, window, too_windy, shut = (
            page.locator(selector).first.evaluate(
                "e => { b = e.getBBox(); return [b.x + b.width / 2, b.y + b.height / 2, b.width] }"
            )
            for selector in (
                ".dock",
                ".site-part",
                ".site-none",
                ".window",
                ".timeline > .wind",
                ".timeline .zone",
            )
        )
    assert (dock[1] - north[1]) / (east[0] - dock[0]) == pytest.approx(2, abs=0.02)
    assert too_windy[0] - too_windy[2] / 2 == pytest.approx(window[0], abs=0.2)
    assert shut[::2] == pytest.approx(window[::2], abs=0.2)
