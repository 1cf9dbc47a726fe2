"""Counts, sites and fleets saved as xlsx."""

import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest
from openpyxl import Workbook, load_workbook

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.options import CountOptions
from cgrdqn.inputs.counts.reader import read_counts
from cgrdqn.inputs.fleet import FleetDrone, read_fleet
from cgrdqn.inputs.sites import ListedSite, read_sites
from cgrdqn.inputs.tables import workbook

DAY = date(2024, 2, 1)
LONG = [["site", "time", "count"], [41, datetime(2024, 2, 1), 5], [41, datetime(2024, 2, 1, 7), 1200]]


def save(folder: Path, **sheets: list[list]) -> Path:
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path := folder / "book.xlsx")
    return path


@pytest.mark.parametrize(
    "rows",
    [
        LONG,
        [[], [None, "Counts for February"], [], *([None, *row] for row in LONG), [None, "Total", None, 1205]],
        [*LONG[:2], [41, datetime(2024, 2, 1, 6, 59, 59, 998_000), "1 200"]],
        [["site", "date", "time", "count"], [41, DAY, time(0), 5], [41, DAY, time(7), 1200]],
        [
            ["site", "date", "end", "count"],
            [41, DAY, timedelta(hours=1), 5],
            [41, DAY, timedelta(hours=8), 1200],
        ],
        [["site", "date", *map(time, range(8))], [41, DAY, 5, *[None] * 6, 1200]],
    ],
    ids=["timestamps", "title", "drift", "times", "durations", "wide"],
)
def test_date_and_time_cells_need_no_date_order(tmp_path: Path, rows: list[list]) -> None:
    counts = read_counts(save(tmp_path, Counts=rows))
    (site,) = counts.sites
    assert (site.id, site.vehicles, site.hourly_vph[0], site.hourly_vph[7]) == ("41", 1205, 5, 1200)
    assert (counts.start, counts.reading.sheet) == (datetime(2024, 2, 1), "Counts")


def test_a_number_cell_is_never_in_doubt_but_text_can_be(tmp_path: Path) -> None:
    assert read_counts(save(tmp_path, A=[LONG[0], [41, DAY, 1.234]])).sites[0].vehicles == 1
    with pytest.raises(InputError, match=r"row 3, column 'count'.*--decimal"):
        read_counts(save(tmp_path, A=[[], LONG[0], [41, DAY, "1.234"]]))


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path: Path) -> None:
    book = load_workbook(path := save(tmp_path, Counts=LONG))
    book["Counts"].merge_cells("A2:A3")
    book.save(path)
    assert read_counts(path).sites[0].vehicles == 1205


def test_each_reader_finds_its_own_sheet(tmp_path: Path) -> None:
    path = save(
        tmp_path,
        Notes=[["Made by", "the traffic office"], ["Date", DAY]],
        Sites=[["site", "lat", "lon", "priority", "installed"], [41, 52.5, 13.4, 1.125, DAY]],
        Counts=LONG,
        Fleet=[["drone", "station", "battery"], [7, 41, 0.85]],
        Empty=[],
    )
    counts = read_counts(path)
    assert (counts.sites[0].vehicles, counts.reading.notes) == (
        1205,
        ["Sheets not read: 'Notes', 'Sites', 'Fleet'."],
    )
    assert read_sites(path).sites == [ListedSite(id="41", lat=52.5, lon=13.4, priority=1.125)]
    assert read_fleet(path).drones == [FleetDrone("7", site="41", battery_pct=85)]


def test_two_sheets_of_counts_need_a_choice(tmp_path: Path) -> None:
    path = save(tmp_path, Notes=[["Read me"]], North=LONG, South=LONG[:2])
    with pytest.raises(InputError, match="sheets 'North', 'South'; choose with --sheet"):
        read_counts(path)
    with pytest.raises(InputError, match="no sheet 'West' among 'Notes', 'North', 'South'"):
        read_counts(path, CountOptions(sheet="West"))
    assert read_counts(path, CountOptions(sheet="south")).sites[0].vehicles == 5


def test_a_far_off_cell_is_refused_but_not_far_off_formatting(tmp_path: Path) -> None:
    book = load_workbook(path := save(tmp_path, Counts=LONG))
    book["Counts"]["Z500000"].number_format = "0.00"
    book.save(path)
    assert read_counts(path).sites[0].vehicles == 1205
    book["Counts"]["Z500000"] = 1
    book.save(path)
    with pytest.raises(InputError, match="over the limit of 10,000,000 cells"):
        read_counts(path)


def test_what_unpacks_past_the_limit_is_refused(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1_000_000)
    with zipfile.ZipFile(path := save(tmp_path, Counts=LONG), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/filler.xml", bytes(1_000_000))
    with pytest.raises(InputError, match="unpacks to over the limit of 1 MB"):
        read_counts(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.writestr("xl/sharedStrings.xml", f"<si><t>{'x' * 30_000}</t></si>")
        archive.writestr("xl/worksheets/sheet1.xml", '<c t="s"><v>0</v></c>' * 100)
    with pytest.raises(InputError, match="unpacks to over the limit of 1 MB"):
        read_counts(path)


def test_a_damaged_workbook_is_refused(tmp_path: Path) -> None:
    whole = (path := save(tmp_path, Counts=LONG)).read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:900] + bytes(600) + whole[1500:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="not a readable xlsx"):
            read_counts(path)
