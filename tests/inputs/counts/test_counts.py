"""Small invented count files, each with a result worked out by hand or by the test's own arithmetic."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import pytest

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.reader import CountFile, read_counts
from cgrdqn.inputs.tables import loading
from cgrdqn.inputs.tables.options import DateOrder, DecimalMark

Read = Callable[..., CountFile]

CLEAN = """\
site,direction,lat,lon,date,time,count
007,N,52.5,13.25,2024-03-14,07:00,1200
007,S,52.75,13.75,2024-03-14,07:00,1200
007,N,52.5,13.25,2024-03-14,13:00,30
007,S,52.75,13.75,2024-03-14,13:00,50
NA,N,0,0,2024-03-14,07:00,9
"""
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path: Path) -> Read:
    def read(content: str | bytes, **options: Any) -> CountFile:
        path = tmp_path / "counts.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_counts(path, CountOptions(**options))

    return read


def day(counts: CountFile) -> dict[int, float]:
    return {hour: vph for hour, vph in enumerate(counts.sites[0].hourly_vph) if vph is not None}


def totals(counts: CountFile) -> dict[str, int]:
    return {site.id: site.vehicles for site in counts.sites}


def lines(*rows: str) -> str:
    return "\n".join(rows)


SAVED_AS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": f"{HEADER.upper()}\n{BODY}",
    "title": f"Traffic counts, March\nSite:,all,Date:,today\n\n{CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "totals row": f"{CLEAN}Total,,,,,,2489\n",
    "decimal commas": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands spaces": SEMICOLONS.replace("1200", "1\u00a0200,0"),
    "twelve hours": CLEAN.replace("07:00", "7:00 AM").replace("13:00", "1 pm"),
    "spans": CLEAN.replace("07:00", "07:00-08:00").replace("13:00", "1-2 PM"),
    "military": CLEAN.replace("07:00", "700").replace("13:00", "1300"),
    "timestamp": CLEAN.replace("date,time", "Measured At").replace("14,", "14T"),
    "split date": CLEAN.replace("date", "Yr,M,D").replace("2024-03-14", "2024,3,14"),
} | {
    date: CLEAN.replace("2024-03-14", date)
    for date in ("14.03.2024", "3/14/24", "14-Mar-24", '"Thursday, March 14th, 2024"', "20240314", "45365")
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_however_a_file_is_saved_it_gives_the_same_result(read: Read, text: str) -> None:
    counts = read(text)
    assert [(site.id, site.lat, site.lon, site.vehicles) for site in counts.sites] == [
        ("007", 52.625, 13.5, 2480),
        ("NA", None, None, 9),
    ]
    assert day(counts) == {7: 2400, 13: 80}
    assert (counts.start, counts.end) == (datetime(2024, 3, 14, 7), datetime(2024, 3, 14, 13))


@pytest.mark.parametrize(
    "header",
    [
        [f"{hour}:00" for hour in range(24)],
        [f"{hour + 1:02}:00" for hour in range(24)],
        [f"{hour:02}00" for hour in range(24)],
        [f"hour_{hour + 1}" for hour in range(24)],
        [str(hour) for hour in range(24)],
        [f"{h % 12 or 12}:00-{h % 12 + 1}:00{'PM' if 11 <= h < 23 else 'AM'}" for h in range(24)],
        [f"2024-03-14 {hour:02}:00" for hour in range(24)],
        [f"V{quarter:02}" for quarter in range(96)],
    ],
    ids=lambda header: header[-1],
)
def test_wide_headers(read: Read, header: list[str]) -> None:
    per_hour = len(header) // 24
    cells = ",".join(str(100 + place // per_hour) for place in range(len(header)))
    counts = read(f"Station ID,Date,{','.join(header)},Total\nA,2024-03-14,{cells},9999")
    assert day(counts) == {hour: (100 + hour) * per_hour for hour in range(24)}
    assert totals(counts) == {"A": 2676 * per_hour}
    assert counts.start == datetime(2024, 3, 14)


def test_missing_approaches_and_intervals_do_not_lower_the_typical_day(read: Read) -> None:
    counts = read(
        lines(
            "site,approach,date,7:00,7:15,7:30,7:45",
            "A,north,2024-03-14,10,20,30,40",
            "A,south,2024-03-14,1,1,1,1",
            "A,north,2024-03-15,20,30,,-1",
        )
    )
    assert day(counts) == {7: 15 + 25 + 30 + 40 + 4}
    assert totals(counts) == {"A": 154}


def test_renamed_directions_do_not_raise_the_typical_day(read: Read) -> None:
    rows = ("A,N,2023-05-01,7,10", "A,S,2023-05-01,7,20", "A,E,2024-05-01,7,30", "A,W,2024-05-01,7,40")
    assert day(read(lines("site,direction,date,hour,count", *rows))) == {7: 50}


def test_repeats_count_once_and_an_hour_repeated_by_the_clocks_counts_twice(read: Read) -> None:
    rows = [f"dry,2024-11-03 {hour:02}:00,100" for hour in range(24)]
    counts = read(lines("sky,time,volume", *rows, "mist,2024-11-03 05:00,100", "rain,2024-11-03 01:00,50"))
    assert totals(counts) == {"site": 2450}
    assert (day(counts)[1], day(counts)[5]) == (75, 100)
    assert list(counts.reading.skipped.values()) == [[26]]


def test_parts_under_an_unknown_name_add_up_even_where_equal(read: Read) -> None:
    rows = ("1,A,x,2024-03-14 07:00,5", "2,A,y,2024-03-14 07:00,5", "3,A,x,2024-03-14 08:00,7")
    counts = read(lines("id,site,spur,time,count", *rows, "4,A,y,2024-03-14 08:00,9"))
    assert day(counts) == {7: 10, 8: 16}
    assert counts.reading.columns[Role.PART] == ["spur"]


def test_parts_without_any_label_add_up(read: Read) -> None:
    assert day(read(lines("site,time,count", "A,2024-03-14 07:00,5", "A,2024-03-14 07:00,6"))) == {7: 11}


def test_totals_and_bicycles_among_class_rows_are_skipped(read: Read) -> None:
    rows = (f"A,2024-03-14 07:00,{each}" for each in ("car,50", "truck,5", "Bicycle,20", "Total,75"))
    counts = read(lines("site,time,vehicle_class,count", *rows))
    assert (totals(counts), counts.reading.skipped_rows) == ({"A": 55}, 2)


@pytest.mark.parametrize(
    ("names", "cells", "vehicles"),
    [
        ("cars,trucks,total", "50,5,56", 56),
        ("cars,trucks,bikes,speed", "50,5,7,48", 55),
        ("Northbound,Southbound", "50,5", 55),
        ("count_id,count_type,volume", "81,2,50", 50),
    ],
)
def test_the_count_column(read: Read, names: str, cells: str, vehicles: int) -> None:
    assert totals(read(f"site,time,{names}\nA,2024-03-14 07:00,{cells}")) == {"A": vehicles}


@pytest.mark.parametrize(
    ("names", "first", "second", "expected", "vehicles"),
    [
        ("time,count", "07:00,10", "07:15,20", {7: 60}, 30),
        ("HH,MM,Vol", "7,0,10", "7,30,20", {7: 30}, 30),
        ("time,flow (veh/h)", "07:00,40", "07:15,80", {7: 60}, 30),
        ("Time Period Ending,count", "07:45,10", "08:00,20", {7: 60}, 30),
        ("start time,end time,count", "07:00,07:15,10", "07:15,07:30,20", {7: 60}, 30),
        ("hour,count", "23,10", "24,20", {22: 10, 23: 20}, 30),
        ("time,count", "08:00,10", "17:00,20", {8: 10, 17: 20}, 30),
        ("time,count", "00:00,12", "12:00,24", {hour: 1 + hour // 12 for hour in range(24)}, 36),
        ("time,nb,sb", "07:00,10,1", "07:30,20,", {7: 22}, 31),
    ],
)
def test_intervals(
    read: Read, names: str, first: str, second: str, expected: dict[int, float], vehicles: int
) -> None:
    counts = read(lines(f"site,date,{names}", f"A,2024-03-14,{first}", f"A,2024-03-14,{second}"))
    assert (day(counts), totals(counts)) == (expected, {"A": vehicles})


def test_daily_totals_give_no_typical_day(read: Read) -> None:
    counts = read("site,date,count\nA,2024-03-14,900\nA,2024-03-15,800")
    assert (day(counts), totals(counts)) == ({}, {"A": 1700})


def test_sites_without_ids_are_told_apart_by_position(read: Read) -> None:
    counts = read("lat,lon,time,count\n1.5,2,2024-03-14 07:00,5\n1.5,3,2024-03-14 07:00,5")
    assert totals(counts) == {"1.5,2.0": 5, "1.5,3.0": 5}


def test_unusable_rows_are_skipped_by_number_and_reason(read: Read) -> None:
    bad = ("", "007,N,1,1,soon,07:00,5", ",N,1,1,2024-03-14,09:00,5", "007,N,1,1,2024-03-14,09:00,#N/A")
    counts = read(CLEAN + lines(*bad, "007,N,1,1,2024-03-14,10:00,-1", "007,N,1"))
    assert counts.sites == read(CLEAN).sites
    assert counts.reading.skipped == {
        "no readable date and time": [8, 12],
        "no site": [9],
        "no count from 0 to 10,000,000": [10, 11],
    }


def test_options_settle_what_the_file_does_not(read: Read) -> None:
    counts = read(
        "Straße;wann;a;b\nSüd;01/02/2024 07:00;1.200;3".encode("cp1252"),
        columns={Role.SITE: ("Straße",), Role.COUNT: ("A", "b")},
        date_order=DateOrder.MONTH_FIRST,
        position=(-37.8, 145.0),
        decimal=DecimalMark.COMMA,
        interval_min=30,
        encoding="cp1252",
    )
    (site,) = counts.sites
    assert (site.id, site.lat, site.lon, site.vehicles) == ("Süd", -37.8, 145.0, 1203)
    assert (counts.start, day(counts)) == (datetime(2024, 1, 2, 7), {7: 2406})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2024-03-14", "01/02/2024"), "'date': '01/02/2024' in row 2 may be .*--date-order"),
        ("time,count\n13/1/2024 7:00,1\n1/14/2024 7:00,1", "row 2 is day first.*row 3 month first"),
        ("time,count,volume\n2024-03-14 07:00,1,2", "'count', 'volume'; choose with --column count="),
        ("time,cars,wagons\n2024-03-14 07:00,1,2", "no column of vehicle counts"),
        ("time;count\n2024-03-14 07:00;1.234", "row 2, column 'count': '1.234' .*--decimal"),
        ("plek,time,count\na,2024-03-14 07:00,1\nb,2024-03-14 07:00,2", "'plek'; give --column site="),
        ("site,time,count\nA,07:00,1", "found no dates"),
        (CLEAN.replace("07:00", "61"), "row 2, 'date', 'time': '2024-03-14', '61' is not a date and time"),
        (CLEAN.replace("1200", "1,200"), "row 2 has more cells than the header"),
        (CLEAN.replace("NA", '"NA'), "row 6: a quote is opened"),
        ("time,count\n2024-03-14 07:00,many", "no row can be used .row 2: no count"),
        (HEADER, "no rows below the header"),
        ("\n", "empty"),
        (b"PK\x03\x04\x14", "spreadsheet.*save it as CSV"),
        (CLEAN.replace("NA", "Süd").encode("cp1252"), "line 6 is not utf-8.*--encoding"),
        ("a," * 10_001, "10,002 columns; the limit is 10,000"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_refusals_name_the_file_and_the_cause(read: Read, content: str | bytes, message: str) -> None:
    with pytest.raises(InputError, match=rf"counts\.csv: .*{message}"):
        read(content)


def test_an_oversized_file_is_refused_unread(tmp_path: Path) -> None:
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(loading.MAX_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 500 MB"):
        read_counts(path)
