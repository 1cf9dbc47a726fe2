from datetime import datetime, timedelta

import pandas as pd
import pytest

from cgrdqn.errors import InputError
from cgrdqn.reporting import build_report
from cgrdqn.reporting.driving_side import drives_on
from support.counted import (
    BENTONVILLE,
    BERLIN,
    CHICAGO,
    MONDAY,
    bentonville_bins,
    crossroads_bin,
    junction,
    quarter,
)
from support.needs import real_data


def site_report(bins, first, last, site=None, **options):
    return build_report([site or junction()], bins, quarter(first), quarter(last), BERLIN, **options).sites[0]


def through(first, *vehicles, **fields):
    return [crossroads_bin(quarter(first + n), NBT=each, **fields) for n, each in enumerate(vehicles)]


def test_peak_hours_and_factors_match_a_rolling_sum_of_bentonvilles_file():
    table = pd.read_csv(real_data(BENTONVILLE), skiprows=2, index_col=False, na_values="*")
    table["start"] = pd.to_datetime(table["DATE"] + table["TIME"].str[2:6], format="%m/%d/%Y%H%M")
    table["total"] = table.loc[:, "NBL":"WBR"].sum(axis=1)
    expected = {}
    for (node, _, morning), half in table.groupby(["INTID", "DATE", table["start"].dt.hour < 12]):
        last = half["total"].rolling(4).sum().idxmax()
        hour = half.loc[last - 3 : last]
        factor = pytest.approx(hour["total"].sum() / 4 / hour["total"].max())
        key = str(node), hour["start"].iloc[0], "morning" if morning else "evening"
        expected[key] = hour["total"].sum(), factor, hour["EBT"].sum()

    since, sites = datetime(2025, 11, 16, tzinfo=CHICAGO), [junction(id) for id in "12345"]
    report = build_report(sites, bentonville_bins(), since, since + timedelta(days=7), CHICAGO)
    found = {
        (site.site.id, peak.start.replace(tzinfo=None), peak.half): (
            peak.vehicles,
            peak.factor,
            peak.movements["EBT"],
        )
        for site in report.sites
        for peak in site.peaks
        if peak.basis == "counted"
    }
    assert len(expected) == 70
    assert found == expected


def test_a_peak_includes_the_unassigned_and_stays_on_its_side_of_noon():
    found = site_report(through(43, 10, 20, 30, 40, 100, 200, 50, 50, 60, 5, unassigned=1), 43, 53)
    peaks = [(p.half, f"{p.start:%H:%M}", p.vehicles, p.unassigned, p.factor) for p in found.peaks]
    assert peaks == [("morning", "11:00", 194, 4, 194 / 404), ("evening", "12:00", 364, 4, 364 / 804)]


def test_an_hour_with_a_part_watched_quarter_is_an_estimate_without_a_factor():
    bins = through(28, 50, 50, 50, 50, 200, 200) + through(34, 100, watched_s=450) + through(35, 200)
    counted, estimated = site_report(bins, 28, 36).peaks
    assert (counted.basis, counted.vehicles, counted.factor, counted.counted_quarters) == (
        "counted",
        500,
        0.625,
        7,
    )
    assert (estimated.basis, estimated.factor, estimated.watched_s) == ("estimated", None, 3150)
    assert 700 < estimated.low < estimated.vehicles < estimated.high


def test_what_was_seen_is_not_expanded_and_speeds_are_weighted_by_vehicles():
    bins = [
        crossroads_bin(quarter(28), NBT=9, trucks=1, unassigned=2, approaches=[("NB", 10, 10, 12, 3, 20)]),
        crossroads_bin(quarter(29), watched_s=30, NBT=26, trucks=4, approaches=[("NB", 30, 6, 8, 7, 45)]),
        crossroads_bin(quarter(27), NBT=500),
        crossroads_bin(quarter(28), "another", NBT=500),
    ]
    seen = site_report(bins, 28, 31).seen
    assert (seen.watched_s, seen.vehicles, seen.unassigned, seen.heavy_share) == (930, 42, 2, 5 / 40)
    assert list(dict(seen.approaches[0]).values()) == ["NB", 40, 5 / 40, 40, 7, 9, 7, 45]


def test_a_site_that_nobody_watched_is_unknown_and_not_zero():
    found = site_report([], 0, 8, junction(bearings=()))
    assert (found.seen.basis, found.seen.vehicles, found.peaks) == ("unknown", None, [])
    assert {period.total.vehicles for period in found.quarters + found.hours} == {None}


@pytest.mark.parametrize(
    ("day", "quarters", "peak"),
    [
        ((2025, 3, 30), 92, ("2025-03-30T01:30:00+01:00", "2025-03-30T03:30:00+02:00")),
        ((2025, 10, 26), 100, ("2025-10-26T02:30:00+02:00", "2025-10-26T02:30:00+01:00")),
    ],
)
def test_a_peak_hour_may_span_a_clock_change(day, quarters, peak):
    since, first = datetime(*day, tzinfo=BERLIN), 6 if quarters == 92 else 10
    bins = [crossroads_bin(quarter(n, since), NBT=9 if 0 <= n - first < 4 else 1) for n in range(quarters)]
    found = build_report([junction()], bins, since, since + timedelta(days=1), BERLIN).sites[0]
    assert (len(found.quarters), len(found.hours), found.seen.vehicles) == (
        quarters,
        quarters / 4,
        quarters + 32,
    )
    morning = found.peaks[0]
    assert (morning.start.isoformat(), morning.end.isoformat(), morning.vehicles) == (*peak, 36)


def test_the_sharper_of_two_left_turns_is_l2():
    found = site_report([], 0, 1, junction(bearings=(0, 90, 180, 270, 315)))
    codes = {each.code: each.exit for each in found.movements if each.approach == "NB"}
    assert codes == {"NBU": "SB", "NBL": "NW", "NBL2": "WB", "NBT": "NB", "NBR": "EB"}


def test_traffic_keeps_to_its_countrys_side():
    left = [(51.5, -0.1), (-37.8, 145), (35.7, 139.7), (19.1, 72.9), (13.75, 100.5), (-26.2, 28)]
    right = [(52.5, 13.4), (36.4, -94.2), (21.03, 105.85), (36.14, -5.35), (6.5, 3.4)]
    sides = [drives_on(junction(lat=lat, lon=lon)) for lat, lon in left + right]
    assert sides == ["left"] * len(left) + ["right"] * len(right)


@pytest.mark.parametrize(
    ("sites", "days", "cause"),
    [(1, 101, "over the limit of 100"), (26, 4, "26 x 4.0"), (201, 0.01, "limit of 200"), (1, 0, "is empty")],
)
def test_too_large_a_report_is_refused(sites, days, cause):
    with pytest.raises(InputError, match=cause):
        build_report([junction()] * sites, [], MONDAY, MONDAY + timedelta(days=days), BERLIN)
