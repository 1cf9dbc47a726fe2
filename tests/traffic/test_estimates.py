from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cgrdqn.traffic.estimates import volumes
from cgrdqn.traffic.series import Series
from cgrdqn.traffic.unwatched import count_error, estimate
from support.counted_days import (
    BIN,
    DAY,
    HOUR,
    MONDAY,
    SITE,
    TYPICAL_DAY,
    counted,
    watch,
    workday_vph,
)
from support.needs import real_data

ZONE, NOON = ZoneInfo("UTC"), MONDAY + 12 * HOUR
KNOWN_SITE = SITE.model_copy(update={"hourly_vph": TYPICAL_DAY})


def every(period):
    return [period.total, *period.approaches.values(), *period.movements]


def test_whole_bins_are_given_as_counted():
    bins = [counted(NOON + step * BIN, [50, 10, 40], unassigned=3) for step in range(4)]
    (hour,) = volumes(SITE, bins, NOON, NOON + HOUR, ZONE, 3600)
    assert [volume.vehicles for volume in every(hour)] == [412, 160, 240, 160, 40, 200]
    assert {(volume.basis, volume.low, volume.high) for volume in every(hour)} == {("counted", None, None)}
    assert (hour.start, hour.watched_s) == (NOON, 3600)


def test_an_hour_with_a_gap_is_an_estimate_and_the_sum_of_its_bins():
    bins = [counted(NOON, [50, 10, 40], unassigned=10), counted(NOON + BIN, [25, 5, 20], 450, unassigned=5)]
    quarters = volumes(SITE, bins, NOON, NOON + HOUR, ZONE)
    (hour,) = volumes(SITE, bins, NOON, NOON + HOUR, ZONE, 3600)
    assert [quarter.total.basis for quarter in quarters] == ["counted"] + ["estimated"] * 3
    assert {volume.basis for volume in every(hour)} == {"estimated"}
    found = [volume.vehicles for volume in every(hour)]
    assert found == pytest.approx([440, 160, 240, 160, 40, 200], rel=0.05)
    assert found == pytest.approx(
        np.sum([[each.vehicles for each in every(one)] for one in quarters], axis=0)
    )


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.dictionaries(
        st.integers(-200, 12),
        st.tuples(st.lists(st.integers(0, 3000), min_size=3, max_size=3), st.floats(0, 900)),
        max_size=12,
    ),
    st.none() | st.lists(st.sampled_from([0, 1, 900, 100_000]), min_size=24, max_size=24),
    st.sampled_from([900, 3600]),
)
def test_any_estimates_add_up_and_are_never_below_the_count(looks, hourly_vph, period_s):
    bins = [counted(NOON + index * BIN, *look) for index, look in looks.items()]
    site = SITE.model_copy(update={"hourly_vph": hourly_vph})
    for period in volumes(site, bins, NOON, NOON + 3 * HOUR, ZONE, period_s):
        if period.total.basis != "estimated":
            continue
        inside = [each for each in bins if 0 <= (each.start - period.start).total_seconds() < period_s]
        assert all(0 <= volume.low <= volume.vehicles <= volume.high < np.inf for volume in every(period))
        assert period.total.low >= sum(each.vehicles for each in inside)
        for movement in period.movements:
            same = (m for each in inside for m in each.movements if m.exit == movement.exit)
            assert movement.low >= sum(m.vehicles for m in same)
        for name, approach in period.approaches.items():
            assert approach.vehicles == pytest.approx(
                sum(m.vehicles for m in period.movements if m.approach == name)
            )
        if bins:
            assert period.total.vehicles == pytest.approx(sum(a.vehicles for a in period.approaches.values()))


def test_a_site_or_time_with_nothing_to_go_on_is_unknown():
    elsewhere = counted(NOON, 100).model_copy(update={"site": "other"})
    assert {each.total.basis for each in volumes(SITE, [elsewhere], MONDAY, MONDAY + DAY, ZONE)} == {
        "unknown"
    }
    hours = volumes(SITE, [counted(NOON, 100)], MONDAY, MONDAY + DAY, ZONE, 3600)
    assert [hour.start.hour for hour in hours if hour.total.basis == "estimated"] == list(range(9, 15))
    assert {(volume.basis, volume.vehicles) for volume in every(hours[3])} == {("unknown", None)}


def test_a_typical_day_alone_gives_a_wide_total_and_no_turns():
    (hour,) = volumes(KNOWN_SITE, [], MONDAY + 8 * HOUR, MONDAY + 9 * HOUR, ZONE, 3600)
    assert (hour.total.basis, hour.total.vehicles) == ("estimated", pytest.approx(TYPICAL_DAY[8]))
    assert hour.total.low < TYPICAL_DAY[8] / 2 < TYPICAL_DAY[8] * 2 < hour.total.high
    assert (hour.approaches, hour.movements) == ({}, [])


def test_a_running_bin_is_not_counted_and_later_ones_are_unknown():
    now = NOON + timedelta(seconds=898)
    found = volumes(KNOWN_SITE, [counted(NOON, 100, 897)], NOON, NOON + 2 * BIN, ZONE, now=now)
    assert [each.total.basis for each in found] == ["estimated", "unknown"]


def test_a_short_look_is_far_less_sure_than_poisson_says():
    """Half a minute that meets one green sees 30 vehicles, whether the quarter-hour has 400 or 900."""
    (found,) = volumes(SITE, [counted(NOON, 30, 30)], NOON, NOON + BIN, ZONE)
    assert found.total.low < 400 < 900 < found.total.high


def test_a_closed_road_is_not_filled_in_from_its_usual_days():
    day = MONDAY + 15 * DAY
    closed = [counted(day + hour * HOUR, 0) for hour in range(5, 12)]
    (hour,) = volumes(SITE, watch(MONDAY, day) + closed, day + 8 * HOUR, day + 9 * HOUR, ZONE, 3600)
    assert hour.total.vehicles < 0.05 * TYPICAL_DAY[8]


def test_turns_are_split_as_they_are_at_that_time_of_day():
    starts = [MONDAY + index * BIN for index in range(3 * 96)]
    bins = [counted(start, [20, 80, 50] if start.hour < 12 else [80, 20, 50]) for start in starts]
    hours = volumes(SITE, bins, MONDAY + 3 * DAY, MONDAY + 4 * DAY, ZONE, 3600)
    left = [next(m.vehicles for m in hours[hour].movements if m.turn == "left") for hour in (8, 16)]
    assert left == pytest.approx([320, 80], rel=0.1)


@pytest.mark.parametrize(
    ("name", "date", "hours"),
    [
        ("America/New_York", (2026, 3, 8), 23),
        ("America/New_York", (2026, 11, 1), 25),
        ("Australia/Adelaide", (2026, 4, 5), 25),
        ("Asia/Kathmandu", (2026, 6, 3), 24),
    ],
)
def test_hours_and_their_estimates_follow_the_local_clock(name, date, hours):
    zone = ZoneInfo(name)
    day = datetime(*date, tzinfo=zone)
    found = volumes(SITE, watch(day - 15 * DAY, day, zone, workday_vph), day, day + DAY, zone, 3600)
    assert [hour.start for hour in found] == [day.astimezone(UTC) + index * HOUR for index in range(hours)]
    true = [TYPICAL_DAY[hour.start.astimezone(zone).hour] for hour in found]
    assert [hour.total.vehicles for hour in found] == pytest.approx(true, rel=0.06)


def test_periods_that_overlap_the_span_are_given_whole():
    bins = watch(MONDAY, MONDAY + DAY)
    hours = volumes(SITE, bins, NOON + BIN, NOON + HOUR + timedelta(seconds=1), ZONE, 3600)
    assert [(hour.start, hour.watched_s) for hour in hours] == [(NOON, 3600), (NOON + HOUR, 3600)]
    assert volumes(SITE, bins, NOON, NOON, ZONE) == []
    with pytest.raises(ValueError, match="900 or 3600 seconds, not 1800"):
        volumes(SITE, bins, MONDAY, NOON, ZONE, 1800)


def test_more_watching_promises_less_error():
    clock, edges = (MONDAY - datetime(1970, 1, 1, tzinfo=UTC)) // BIN + np.arange(96), np.arange(0, 97, 4)
    patterns = [0, 0, 0, 0], [60, 0, 0, 0], [900, 0, 0, 0], [900, 0, 900, 0], [900] * 4
    errors = [count_error(clock, np.tile(each, 24).astype(float), edges, TYPICAL_DAY)[8] for each in patterns]
    assert (np.diff(errors) < 0).all()
    assert errors[-1] == 0
    assert 0.04 < errors[2] < 0.15


def test_one_quarter_hour_in_four_of_real_counts_gives_the_hours_within_8_percent():
    table = pd.read_csv(real_data("melbourne-scats/scats_boroondara_2006-10.csv"))
    found = []
    for _, day in table[table["Start Time"].isin(["24/10/2006", "28/10/2006"])].iterrows():
        truth, seen = day["0:00":"23:45"].to_numpy(float), np.arange(96) % 4 == len(found) % 4
        clock = (datetime.strptime(day["Start Time"], "%d/%m/%Y") - datetime(1970, 1, 1)) // BIN + np.arange(
            96
        )
        hours = estimate(Series(clock, truth * seen, 900.0 * seen), np.arange(0, 97, 4))
        found.append([*hours, truth.reshape(24, 4).sum(axis=1)])
    value, low, high, truth = np.hstack(found)
    assert np.abs(value - truth).sum() < 0.08 * truth.sum()
    assert 0.85 < np.mean((low <= truth) & (truth <= high)) < 0.95
