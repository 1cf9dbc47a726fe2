"""Published count files, against sums made here with the csv module alone."""

import csv
from collections import Counter, defaultdict
from datetime import datetime
from statistics import mean

import pytest

from cgrdqn.inputs.counts.movements import read_movements
from cgrdqn.inputs.counts.reader import read_counts
from support.needs import real_data


def both_ways(name):
    path = real_data(name)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return read_counts(path), list(csv.DictReader(file))


def test_melbourne() -> None:
    counts, rows = both_ways("melbourne-scats/scats_boroondara_2006-10.csv")
    totals, peaks = Counter[str](), defaultdict(list)
    for row in rows:
        totals[row["SCATS Number"]] += sum(int(cell) for name, cell in row.items() if ":" in name)
        peak = sum(int(cell) for name, cell in row.items() if name.startswith("8:"))
        peaks[row["SCATS Number"], row["Location"], row["HF VicRoads Internal"]].append(peak)

    assert (len(totals), totals.total(), counts.reading.skipped_rows) == (40, 41_845_199, 0)
    assert {site.id: site.vehicles for site in counts.sites} == totals
    assert (counts.start, counts.end) == (datetime(2006, 10, 1), datetime(2006, 10, 31, 23, 45))
    for site in counts.sites:
        expected_vph = sum(mean(days) for approach, days in peaks.items() if approach[0] == site.id)
        assert site.hourly_vph[8] == pytest.approx(expected_vph)
        assert (site.lat, site.lon) == pytest.approx((-37.83, 145.05), abs=0.06)


def test_interstate_94() -> None:
    counts, rows = both_ways("i94-traffic-weather/Metro_Interstate_Traffic_Volume.csv")
    hours = {row["date_time"]: int(row["traffic_volume"]) for row in rows}
    (site,) = counts.sites
    assert site.vehicles == sum(hours.values()) == 133_518_143
    assert (site.lat, site.lon, counts.reading.skipped_rows) == (None, None, len(rows) - len(hours))
    assert site.hourly_vph[16] == pytest.approx(mean(n for time, n in hours.items() if " 16:" in time))


def test_department_for_transport() -> None:
    counts, rows = both_ways("dft-raw-counts/dft_rawcount_local_authority_id_31.csv")
    totals = Counter[str]()
    for row in rows:
        totals[row["count_point_id"]] += int(row["all_motor_vehicles"])
    assert {site.id: site.vehicles for site in counts.sites} == totals
    for site in counts.sites:
        assert [hour for hour, vph in enumerate(site.hourly_vph) if vph is not None] == list(range(7, 19))


def test_bentonville_turning_movements() -> None:
    path = real_data("bentonville-utdf/VehicleVolume_1Wal_2Hwy_4Hwy_11162025_11222025.csv")
    header, *rows = list(csv.reader(path.read_text().splitlines()))[2:]
    totals, by_movement = Counter[str](), Counter[tuple[str, str]]()
    for row in rows:
        for name, cell in zip(header[3:], row[3:], strict=False):
            if cell != "*":
                totals[row[2]] += int(cell)
                by_movement[row[2], name] += int(cell)
    assert {site.id: site.vehicles for site in read_counts(path).sites} == totals
    movements = read_movements(path)
    assert movements.groupby("site").sum(min_count=1).stack().dropna().to_dict() == by_movement
    assert movements.isna().sum().sum() == sum(row.count("*") for row in rows)
