import csv
import io
import math
import re
from datetime import datetime, timedelta
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.movements import read_movements
from cgrdqn.protocol.counting.count_report import CountReport
from cgrdqn.reporting import build_report, write
from cgrdqn.reporting.diagram import diagram
from cgrdqn.reporting.forms import WriteOptions
from support.counted import (
    BENTONVILLE,
    BERLIN,
    CHICAGO,
    bentonville_bins,
    crossroads_bin,
    junction,
    numbered_bin,
    quarter,
)
from support.needs import real_data

HOSTILE = ["=1+1", "</text><script>alert(1)</script>", "{=SUM(A1)}", "'[a]:*?/\\--> \x00" + "\U0001f697" * 30]


@pytest.fixture(scope="module")
def mixed():
    """07:00 is counted, 07:15 is half watched, and 07:30 is yet to come."""
    bins = [
        crossroads_bin(
            quarter(28), NBT=95, trucks=5, EBL=20, unassigned=3, approaches=[("NB", 9, 10, 15, 4, 30)]
        ),
        crossroads_bin(quarter(29), watched_s=450, NBT=50, EBL=10),
    ]
    site = junction(legs=[{"sumo_in": f"{leg}_in", "sumo_out": f"{leg}_out"} for leg in "nesw"])
    now = quarter(30) - timedelta(seconds=1)
    return build_report([site], bins, quarter(28), quarter(31), BERLIN, simulated=True, now=now)


@pytest.fixture(scope="module")
def hostile():
    legs = [[{"name": name, "sumo_in": name, "sumo_out": f"-{name}"}] * 2 for name in HOSTILE]
    sites = [junction(name, (0, 180), name=name, legs=own) for name, own in zip(HOSTILE, legs, strict=True)]
    return build_report(
        sites, [numbered_bin(site, quarter(0)) for site in sites], quarter(0), quarter(1), BERLIN
    )


def csv_rows(report, table=None):
    text = write(report, "csv", WriteOptions(table)).content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def workbook(report):
    return openpyxl.load_workbook(io.BytesIO(write(report, "xlsx").content))


def read_back(report, folder, **options):
    (path := folder / "volumes.csv").write_bytes(write(report, "utdf", WriteOptions(**options)).content)
    return read_movements(path)


def test_csv_tells_counted_estimated_and_unknown_apart(mixed):
    rows = {(row["start"], row["part"]): row for row in csv_rows(mixed)}
    counted, estimated, unknown = (rows[f"2025-05-12T07:{m}:00+02:00", "total"] for m in ("00", "15", "30"))
    names = ("traffic", "basis", "watched_s", "vehicles", "low", "seen", "seen_truck", "seen_unassigned")
    assert [counted[name] for name in names] == ["simulated", "counted", "900", "123", "", "123", "5", "3"]
    assert [unknown[name] for name in names] == ["simulated", "unknown", "0", "", "", "", "", ""]
    assert (estimated["basis"], estimated["seen"]) == ("estimated", "60")
    assert 60 < float(estimated["low"]) < float(estimated["vehicles"]) < float(estimated["high"])
    north = rows["2025-05-12T07:00:00+02:00", "NB"]
    assert (north["mean_speed_km_h"], north["speed_85_km_h"], north["longest_queue_m"]) == ("36", "54", "30")


def test_the_workbook_holds_numbers_local_times_and_each_rows_basis(mixed):
    book = workbook(mixed)
    assert all("Simulated" in sheet["A2"].value for sheet in book)
    header, *rows = book["1 market"].iter_rows(min_row=4, values_only=True)
    counted, estimated, unknown = (dict(zip(header, row, strict=True)) for row in rows)
    names = ("From", "Basis", "NBT", "Total")
    assert [counted[name] for name in names] == [datetime(2025, 5, 12, 7), "counted", 100, 123]
    assert [unknown[name] for name in names] == [datetime(2025, 5, 12, 7, 30), "unknown", None, None]
    assert (estimated["Basis"], estimated["Seen"]) == ("estimated", 60)


def test_json_reads_back_equal(mixed):
    assert CountReport.model_validate_json(write(mixed, "json").content) == mixed


def test_utdf_and_sumo_hold_only_counts_and_say_what_they_leave_out(mixed, tmp_path):
    for form in ("utdf", "sumo"):
        content, notes = write(mixed, form)
        for said in ("Simulated", "1 estimated and 1 unknown of 3 bins", "3 unassigned"):
            assert said in content.decode()
            assert said in " ".join(notes)
    assert read_back(mixed, tmp_path)["NBT"].tolist() == [100]
    (interval,) = ElementTree.fromstring(write(mixed, "sumo").content)
    counts = {(each.get("from"), each.get("to")): int(each.get("count")) for each in interval}
    assert (interval.get("begin"), interval.get("end")) == ("0", "900")
    assert {edges: n for edges, n in counts.items() if n} == {("s_in", "n_out"): 100, ("w_in", "n_out"): 20}


def test_estimates_go_into_utdf_when_asked_for(mixed, tmp_path):
    assert read_back(mixed, tmp_path, with_estimates=True)["NBT"].tolist() == [
        100,
        pytest.approx(100, abs=10),
    ]
    assert b"Estimates that look like counts: 1 of 3" in (tmp_path / "volumes.csv").read_bytes()


def test_utdf_repeats_bentonvilles_file_byte_for_byte(tmp_path):
    since = datetime(2025, 11, 16, tzinfo=CHICAGO)
    report = build_report([junction("1")], bentonville_bins(), since, since + timedelta(days=7), CHICAGO)
    real = real_data(BENTONVILLE)
    assert write(report, "utdf") == (b"".join(real.read_bytes().splitlines(True)[: 3 + 7 * 96]), [])
    pd.testing.assert_frame_equal(read_back(report, tmp_path), read_movements(real).loc[["1"]])


@pytest.mark.parametrize("bearings", [(0, 180), (0, 90, 180), (0, 120, 240), (0, 90, 180, 270, 315)])
def test_utdf_of_any_junction_reads_back_equal(bearings, tmp_path):
    site = junction("7", bearings)
    report = build_report([site], [numbered_bin(site, quarter(0))], quarter(0), quarter(1), BERLIN)
    counted = {code: vehicles for code, vehicles in report.sites[0].seen.movements.items() if vehicles}
    found = read_back(report, tmp_path).loc["7"].iloc[0].dropna().to_dict()
    assert len(counted) == len(bearings) * (len(bearings) - 1)
    assert found == counted


def test_utdf_never_gives_two_bins_one_time(tmp_path):
    since = datetime(2025, 10, 26, 2, tzinfo=BERLIN)
    bins = [crossroads_bin(quarter(n, since), NBT=n + 1) for n in range(9)]
    report = build_report([junction()], bins, since, quarter(9, since), BERLIN)
    assert read_back(report, tmp_path)["NBT"].tolist() == [1, 2, 3, 4, 9]
    assert "4 bins whose time the clocks showed for a second time" in write(report, "utdf").notes[0]
    in_part = build_report([junction()], bins[:5], since, quarter(9, since), BERLIN)
    assert write(in_part, "utdf").notes[1].startswith("Left out: 1 bin whose time")
    assert re.findall(r"<td>(02:15[^<]*)", write(report, "html").content.decode()) == [
        "02:15 CEST",
        "02:15 CET",
    ]


def test_utdf_numbers_the_sites_that_have_no_number():
    report = build_report([junction(id) for id in ("a", "1", "b")], [], quarter(0), quarter(1), BERLIN)
    assert write(report, "utdf", WriteOptions(aliases={"b": "40"})).notes[-1] == "INTID 2 is 'a', 40 is 'b'."
    with pytest.raises(InputError, match="two sites would have INTID 1"):
        write(report, "utdf", WriteOptions(aliases={"b": "1"}))


def test_names_stay_text_in_spreadsheets_and_xml(hostile):
    assert csv_rows(hostile)[0]["name"] == "'=1+1"
    assert not any(name in write(hostile, "utdf").content.decode() for name in HOSTILE)
    book = workbook(hostile)
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n", "d"}
    assert [sheet["A1"].value for sheet in book.worksheets[1:4]] == HOSTILE[:3]
    assert max(len(name.encode("utf-16-le")) for name in book.sheetnames) <= 62
    relations = ElementTree.fromstring(write(hostile, "sumo").content).iter("edgeRelation")
    assert [each.get("from") for each in relations] == [name.replace("\x00", "\ufffd") for name in HOSTILE]
    for site in hostile.sites:
        drawn = ElementTree.fromstring(diagram(site, site.seen, hostile.timezone, False))
        assert drawn[0].text.startswith(site.title[:6])


def test_the_page_fetches_nothing_runs_nothing_and_fits_the_paper(mixed, hostile, chromium):
    from playwright.sync_api import sync_playwright

    site = junction(bearings=(0, 50, 110, 185, 265), name="W" * 100)
    busy = build_report([site], [numbered_bin(site, quarter(30), 9)], quarter(28), quarter(36), BERLIN)
    with sync_playwright() as playwright:
        page, fetched = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", fetched.append)
        page.set_viewport_size({"width": 695, "height": 1_000})  # A4, less the margins.
        page.emulate_media(media="print")
        for report in (busy, hostile, mixed):
            page.set_content(write(report, "html").content.decode())
            assert page.evaluate("[document.scripts.length, document.documentElement.scrollWidth]") == [
                0,
                695,
            ]
            assert page.locator(".site h2").first.inner_text() == report.sites[0].title
        rows = page.locator(".volumes tbody tr").all_inner_texts()
        assert page.locator("header .warning").inner_text().startswith("Simulated")
    assert [("≈" in row, "Unknown" in row) for row in rows] == [(False, False), (True, False), (False, True)]
    assert fetched == []


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("bearings", [(60, 240), (20, 110, 200), (8, 95, 183, 270), (0, 50, 110, 185, 265)])
def test_each_volume_is_drawn_on_its_leg_on_the_side_that_traffic_arrives(bearings, side):
    site = junction(bearings=bearings)
    found = build_report(
        [site], [numbered_bin(site, quarter(0))], quarter(0), quarter(1), BERLIN, side=side
    ).sites[0]
    labels = re.findall(
        r"translate\(([-\d.]+),([-\d.]+)\)[^>]*>[A-Z]{3}\d? (\d)(\d)<",
        diagram(found, found.seen, "UTC", False),
    )
    assert len(labels) == len(bearings) * (len(bearings) - 1)
    lanes = {}
    for x, y, first, last in labels:
        own_deg = bearings[int(first) - 1]
        clockwise_deg = (math.degrees(math.atan2(float(x), -float(y))) - own_deg + 180) % 360 - 180
        # Driving on the right, traffic from the south keeps to the east of its leg.
        assert 0 < (-clockwise_deg if side == "right" else clockwise_deg) < 35
        lanes.setdefault(first, []).append(((bearings[int(last)] - own_deg) % 360, clockwise_deg))
    for own in lanes.values():  # From the leftmost turn to the rightmost, the lanes run from left to right.
        assert sorted(own) == sorted(own, key=lambda lane: -lane[1])
