from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from cgrdqn.traffic.forecast import forecast, last_bins
from cgrdqn.traffic.series import Series
from support.counted_days import (
    BIN,
    DAY,
    HOUR,
    MONDAY,
    SITE,
    TYPICAL_DAY,
    counted,
    watch,
    week_vph,
    workday_vph,
)
from support.needs import real_data

ZONE, SECOND = ZoneInfo("UTC"), timedelta(seconds=1)
WEEKS = watch(MONDAY, MONDAY + 28 * DAY)
KNOWN_SITE = SITE.model_copy(update={"hourly_vph": TYPICAL_DAY})


def ahead(bins, start, site=SITE, zone=ZONE):
    return [flow.flow_vph for flow in forecast(site, bins, start - SECOND, zone, 4)]


def true(start, zone=ZONE, flow_vph=week_vph):
    return np.array([flow_vph((start + step * BIN).astimezone(zone)) for step in range(4)])


@pytest.mark.parametrize("day", [21, 23, 26, 27])
def test_it_knows_the_morning_peak_of_workdays_from_weekends(day):
    start = MONDAY + day * DAY + 22 * BIN
    assert ahead(WEEKS[: day * 96 + 22], start) == pytest.approx(true(start), rel=0.05)


def test_it_follows_a_day_that_is_busier_than_usual():
    start = MONDAY + 23 * DAY + 8 * HOUR
    busy = watch(start - 3 * HOUR, start, flow_vph=lambda local: 1.5 * week_vph(local))
    assert ahead(WEEKS[: 23 * 96 + 20] + busy, start)[0] == pytest.approx(1.5 * true(start)[0], rel=0.08)


def test_gaps_are_not_taken_for_empty_roads():
    start, rng = MONDAY + 23 * DAY + 30 * BIN, np.random.default_rng(0)
    bins = [each for each in WEEKS[: 23 * 96] if rng.random() > 0.4]
    assert ahead(bins, start) == pytest.approx(true(start), rel=0.25)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("Europe/London", (2026, 3, 29)),
        ("Europe/London", (2026, 10, 25)),
        ("Australia/Adelaide", (2026, 10, 4)),
        ("Australia/Lord_Howe", (2026, 4, 5)),
        ("America/Havana", (2026, 3, 8)),
    ],
)
def test_the_peak_stays_with_the_wall_clock_when_the_clocks_change(name, change):
    zone = ZoneInfo(name)
    sunday = datetime(*change, 5, tzinfo=zone)
    bins = watch(sunday - 14 * DAY, sunday + 2 * DAY, zone, workday_vph)
    for start in (each.astimezone(UTC) for each in (sunday, sunday + DAY)):
        assert ahead(bins, start, zone=zone) == pytest.approx(true(start, zone, workday_vph), rel=0.08)


def test_a_new_site_starts_from_its_typical_day_in_local_time():
    zone, start = ZoneInfo("Asia/Kolkata"), MONDAY + BIN * 2
    flows = forecast(KNOWN_SITE, [], start - SECOND, zone, 4)
    assert [flow.flow_vph for flow in flows] == pytest.approx(true(start, zone), rel=0.05)
    assert [flow.start for flow in flows] == [start + step * BIN for step in range(4)]
    assert all(flow.low_vph < 0.6 * flow.flow_vph < 0.4 * flow.high_vph for flow in flows)


@pytest.mark.parametrize("scale", [0.1, 1, 8])
def test_counts_set_the_scale_of_the_typical_day(scale):
    start = MONDAY + 9 * HOUR
    bins = watch(start - HOUR, start, flow_vph=lambda local: scale * week_vph(local))
    assert ahead(bins, start, KNOWN_SITE) == pytest.approx(scale * true(start), rel=0.1)


def test_a_weekend_that_is_unlike_the_typical_day_is_learned():
    start = MONDAY + 19 * DAY + 7 * HOUR
    assert ahead(WEEKS[: 19 * 96], start, KNOWN_SITE) == pytest.approx(true(start), rel=0.15)


def test_a_short_history_is_carried_forward():
    noon = MONDAY + 12 * HOUR
    assert ahead([counted(noon - 2 * BIN, 75)], noon) == pytest.approx([300] * 4, rel=0.05)


def test_an_empty_road_is_forecast_to_stay_empty():
    bins = watch(MONDAY, MONDAY + 9 * DAY, flow_vph=lambda local: 0)
    assert {flow.flow_vph for flow in forecast(SITE, bins, MONDAY + 9 * DAY, ZONE, 200)} == {0}


@pytest.mark.parametrize("bins", [[], [counted(MONDAY, 75)], [counted(MONDAY - 40 * DAY + 10 * HOUR, 75)]])
def test_with_nothing_to_go_on_it_says_so(bins):
    flows = forecast(SITE, bins, MONDAY + 10 * HOUR, ZONE, 4)
    assert [(flow.basis, flow.flow_vph, flow.high_vph) for flow in flows] == [("unknown", None, None)] * 4


def test_only_a_finished_quarter_hour_is_counted():
    noon = MONDAY + 12 * HOUR
    bins = [counted(noon - BIN, 100), counted(noon, 110, watched_s=897)]
    last, running, following = forecast(SITE, bins, noon + 898 * SECOND, ZONE, 1, before=2)
    assert (last.basis, last.flow_vph, last.low_vph) == ("counted", 400, None)
    assert (running.basis, running.counted, following.basis) == ("estimated", 110, "estimated")
    assert 440 <= running.low_vph <= running.flow_vph <= running.high_vph < 480


def test_it_beats_now_and_last_week_on_real_counts_and_its_intervals_hold():
    errors, held = [], []
    table = pd.read_csv(real_data("melbourne-scats/scats_boroondara_2006-10.csv"), nrows=620)
    clock = (datetime(2006, 10, 1) - datetime(1970, 1, 1)) // BIN + np.arange(31 * 96)
    for _, approach in table.groupby("Location"):
        vehicles = approach.loc[:, "0:00":"23:45"].to_numpy(float).ravel()
        for end in range(14 * 96, 21 * 96, 29) if len(approach) == 31 else ():
            seen, truth = np.arange(end + 4) < end, vehicles[end : end + 4]
            found = last_bins(Series(clock[: end + 4], vehicles[: end + 4] * seen, 900.0 * seen), 4)
            guesses = found.vehicles, np.full(4, vehicles[end - 1]), vehicles[end - 672 :][:4]
            errors.append(np.abs(np.array(guesses) - truth))
            held.append((found.low <= truth) & (truth <= found.high))
    ours, now, last_week = np.mean(errors, axis=0)
    assert (ours < np.minimum(now, last_week)).all()
    assert 0.85 < np.mean(held) < 0.95
