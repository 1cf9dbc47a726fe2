"""Counts that are not a plain number for each interval: daily ones, single vehicles, movements and more."""

import gzip
import json
import tomllib
from datetime import date, datetime, time

import openpyxl
import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.movements import read_movements
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.reader import read_counts
from cgrdqn_cli.main import app

DAY = date(2021, 6, 15)
VEHICLES = [f"6/15/2021,7:{3 * n:02}:{7 * n % 60:02} AM" for n in range(20)]
UTDF = (
    "Turning Movement Count,\r\n15 Minute Counts,\r\nDATE,TIME,INTID,NBL,NBT,NEL,EBR2\r\n"
    '11/05/2025,="0000",1,4,10,*,1,\r\n11/05/2025,="0015",1,*,20,*,1,\r\n11/05/2025,="0015",2,0,5,1,*,\r\n'
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "counts.csv"


@pytest.fixture
def read(path):
    def read(*rows, **options):
        path.write_text("\n".join(rows))
        return read_counts(path, CountOptions(**options))

    return read


def means(counts):
    return {site.id: pytest.approx(site.mean_vph) for site in counts.sites}


def day(counts):
    return {
        hour: pytest.approx(vph) for hour, vph in enumerate(counts.sites[0].hourly_vph) if vph is not None
    }


@pytest.mark.parametrize(
    "text",
    [
        "site,date,volume A,2004-05-11,4800 B,2024-04-23,2400",
        "site,date,volume A,2004-05-11,4000 A,2009-05-12,5600 B,2024-04-23T00:00Z,2400",
        "site,dir,date,count A,N,2004-05-11,2400 A,S,2004-05-11,2400 A,N,2004-05-12,2400 B,N,2024-04-23,2400",
        "site,dir,date,count A,NB,2004-05-11,2400 A,SB,2004-05-18,2400 B,NB,2024-04-23,2400",
        "site,time,daily_total A,2004-05-11T08:00,4800 B,2024-04-23T10:30,2400",
        "site,date,24h_volume,am_peak_volume A,2004-05-11,4800,500 B,2024-04-23,2400,300",
        "year,id,AADT 2021.0,A,4800 2022.0,B,2400",
        "Jahr;Zählstelle;DTV 2021;A;4000 2022;A;5600 2022;B;2400",
        "station,year,month,MADT A,2021,3,4800 B,2022,4,2400",
        "site,date,weekly_volume A,2024-04-01,33600 B,2024-04-08,16800",
        "site,date,vph A,2004-05-11,200 B,2024-04-23,100",
    ],
)
def test_a_daily_count_is_its_own_sites_day(read, text):
    counts = read(*text.split())
    assert (means(counts), day(counts)) == ({"A": 200, "B": 100}, {})


def test_a_daily_site_among_hourly_ones(read):
    rows = (
        "A,2024-03-14 07:00,50",
        "A,2024-03-14 08:00,70",
        "B,2024-03-14 0:00,2400",
        "B,2024-03-15 0:00,2400",
    )
    assert means(read("site,time,count", *rows)) == {"A": 60, "B": 100}


def test_a_scenario_has_each_daily_mean_and_keeps_namesakes_apart(path):
    path.write_text(
        "_id,count_date_start,count_date_end,count_duration,location_name,lon,lat,avg_daily_vol,am_peak_vol\n"
        "1,2024-04-23,2024-04-25,72,Cedar Ave,-75.221,45.121,2400,210\n"
        "2,2004-05-11,2004-05-13,72,Alder Rd,-75.201,45.101,48000,3900\n"
        "3,2009-06-09,2009-06-11,72,Alder Rd,-75.201,45.151,36000,2900\n"
    )
    out = path.with_suffix(".toml")
    CliRunner().invoke(
        app, ["scenario", f"--counts={path}", "--drones=3", f"--out={out}"], catch_exceptions=False
    )
    assert [
        (site["id"], site["lat"], site["traffic_vph"]) for site in tomllib.loads(out.read_text())["sites"]
    ] == [
        ("Alder Rd", 45.101, 2000),
        ("Alder Rd (45.1510,-75.2010)", 45.151, 1500),
        ("Cedar Ave", 45.121, 100),
    ]


@pytest.mark.parametrize(
    ("text", "interval_min"),
    [
        ("date,volume 2024-04-01,16800 2024-04-08,16800 2024-04-15,16800", 10_080),
        ("date,volume 2024-04-01,73050 2024-05-01,73050 2024-06-01,73050", 43_830),
        ("start_date,end_date,volume 2024-04-01,2024-04-03,7200", 4_320),
        ("date,duration_hours,volume 2024-04-01,8,800", 480),
        ("date,am_peak_volume 2024-04-01,100", 60),
        ("year,all_motor_vehicles 2024,2400", 1_440),
    ],
)
def test_a_dated_count_that_may_not_be_a_days_needs_its_length(read, text, interval_min):
    with pytest.raises(InputError, match="--interval-min"):
        read(*text.split())
    counts = read(*text.split(), interval_min=interval_min)
    assert (means(counts), day(counts)) == ({"site": 100}, {})


@pytest.mark.parametrize(("name", "late"), [("time", 0), ("end time", 1)])
def test_a_count_whose_length_changes_keeps_its_flow(read, name, late):
    quarters = [f"2024-03-14 {7 + n // 4}:{n % 4 * 15:02},25" for n in range(late, 12 + late)]
    hours = [f"2024-03-18 {hour + late}:00,300" for hour in (7, 8, 9)]
    counts = read(f"{name},count", *quarters, *hours)
    assert (counts.sites[0].vehicles, day(counts)) == (1200, {7: 200, 8: 200, 9: 200})


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Veh. No., Date, Time, Channel, Class, Speed", "{n},{time},1,2,31.5"),
        ("Vehicle,Date,Time,Length", "{n},{time},4.2"),
        ("Date,Time,Direction,Speed (mph)", "{time},N,31"),
        ("Date,Time,Vehicle", "{time},car"),
        ("Date,Time,Count", "{time},1"),
    ],
)
def test_a_row_for_each_vehicle(read, header, row):
    counts = read(header, *(row.format(n=n, time=time) for n, time in enumerate(VEHICLES, 1)))
    assert (counts.sites[0].vehicles, day(counts)) == (20, {7: 20})


def test_single_vehicles_in_one_second_both_count_and_an_empty_hour_is_zero(read):
    rows = ("7:20,car", "7:20,car", "7:21,bicycle", "7:22,Tram", "9:05,van")
    counts = read("time,class", *rows, columns={Role.VEHICLE: ("class",)}, date=DAY)
    assert day(counts) == {7: 2, 8: 0, 9: 1}


def test_a_busy_road_without_vehicles_was_not_being_counted(read):
    times = [f"{hour}:{minute}:00" for hour in (7, 16) for minute in range(30, 60)]
    counts = read("veh id,time", *(f"{n},{time}" for n, time in enumerate(times)), date=DAY)
    assert day(counts) == {7: 60, 16: 60}


def test_a_stray_impossible_count_is_left_out(read):
    counts = read(
        "time,count", *(f"2024-03-14 {hour}:00,{99_999 if hour == 3 else 10}" for hour in range(24))
    )
    assert (counts.sites[0].vehicles, means(counts)) == (230, {"site": 10})
    assert "from row 5" in counts.reading.notes[0]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (["time,count", "2024-03-14 07:00,90000"], {}, "row 2 gives 90,000 vehicles an hour"),
        (
            ["time,nb,sb", "2024-03-14 07:00,30000,", "2024-03-15 07:00,,9", "2024-03-16 07:00,9,90000"],
            {},
            "row 4",
        ),
        (
            ["Veh. No.,date,time", *(f"{n},{time}" for n, time in enumerate(VEHICLES))],
            {"columns": {Role.COUNT: ("Veh. No.",)}},
            "numbers the rows",
        ),
        (
            ["time,speed", "2024-03-14 07:00:00,50", "2024-03-14 07:05:00,51"],
            {},
            "no column of vehicle counts",
        ),
        (["vehicle_id,date,time", *(f"a,{time}" for time in VEHICLES)], {}, "no column of vehicle counts"),
        (["time,veh no", "2024-03-14 07:00,50", "2024-03-14 08:00,70"], {}, "--column count=NAME"),
        (["date,veh no", *(f"2024-03-14,{n}" for n in range(9))], {}, "no time of day"),
        (["site,lat,lon,date,count", ",1,1,2024-03-14,5", ",2,2,2024-03-14,5"], {}, "row 2: no site"),
        (["time,Lane 1,x7", "2024-03-14 07:00,5,6"], {}, "give --column 'count=Lane 1'"),
        (["Counted June 15th, 2021", "time,count", "07:00,5"], {}, "give --date 2021-06-15"),
        (["Counted 01/02/2021", "time,count", "07:00,5"], {}, "--date YYYY-MM-DD"),
        (["time,count", "2024-03-14 07:00,5"], {"date": DAY}, "has its own"),
        (["time,count", "07:00,5", "08:00,5", "07:00,6"], {"date": DAY}, "row 4 .* another day"),
        (["year,road,from,AADT", "2021,A1,x,100", "2021,A1,y,200"], {}, "'from'; give --column site="),
        (
            ["[Network]", "RECORDNAME,DATA", "UTDFVERSION,8"],
            {},
            "Synchro's network file.*export its volume file",
        ),
        (["[Lanes]", "RECORDNAME;INTID;NBL", "Volume;1;50"], {}, "Synchro's network file"),
    ],
)
def test_refusals(read, rows, options, message):
    with pytest.raises(InputError, match=message):
        read(*rows, **options)


@pytest.mark.parametrize("corner", ["Name  /  Date: 2021_06_15", "Detector 2021-06-15", "Stand 15.06.2021"])
def test_a_date_in_the_header_is_offered_and_then_taken(read, path, corner):
    with pytest.raises(InputError, match="give --date 2021-06-15"):
        read(f"{corner};7:00;8:00;9:00", "MQ_1;10;10;", "MQ_2;20;20;")
    result = CliRunner().invoke(app, ["inspect", "counts", str(path), "--date=2021-06-15", "--json"])
    document = json.loads(result.stdout)
    assert {site["id"]: site["vehicles"] for site in document["sites"]} == {"MQ_1": 20, "MQ_2": 40}
    assert document["start"] == "2021-06-15T07:00:00"


def test_a_workbooks_volume_sheet_under_two_header_rows(path):
    book = openpyxl.Workbook()
    book.active.title = "Speed-1"
    for row in (("Time", 25, "Total"), (time(7), 90, 90)):
        book.active.append(row)
    volume = book.create_sheet("Volume")
    volume.append((None, "Date:", datetime(2021, 6, 15)))
    volume.append((None, "NB", None, "Total"))
    volume.append(("Time Intervals", "15-min", "Hour", "15-min", "Hour"))
    for minute in (0, 15, 30, 45):
        volume.append((time(7, minute), 20, None, 25, 100 if minute == 45 else None))
    book.save(path)
    with pytest.raises(InputError, match="give --date 2021-06-15"):
        read_counts(path)
    assert day(read_counts(path, CountOptions(date=DAY))) == {7: 100}


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("Lane 1 Flow (Veh/5 Minutes),# Lane Points,% Observed", "100,1,100"),
        ("Number,Channel 1,Channel 2", "1,40,60"),
        ("Ch1,Ch2,AADT", "40,60,9000"),
        ("cars,trucks,trams", "90,10,6"),
    ],
)
def test_lanes_and_channels_add_up(read, names, cells):
    assert day(read(f"time,{names}", f"2024-03-14 07:00,{cells}")) == {7: 100}


@pytest.mark.parametrize(
    ("title", "name", "hour"),
    [("Time zone: UTC", "time", 14), ("", "time (UTC+1)", 13), ("Times in Europe/Berlin", "time", 12)],
)
def test_a_zone_in_the_header(read, title, name, hour):
    assert day(read(title, f"lat,lon,{name},count", "52.5,13.4,2024-07-01 12:00,5")) == {hour: 5}


@pytest.mark.parametrize(
    ("names", "places"),
    [
        ("road,lat,lon", ["Main,-16.8,179.9999", "Main,-16.8,-179.9997"]),
        ("site,wkt", ['A,"LINESTRING (179.999 -16.8, -179.9988 -16.8)"']),
        ("site,wkt", ['A,"MULTIPOINT (-179.9988 -16.8, 179.999 -16.8)"']),
    ],
)
def test_a_site_across_longitude_180(read, names, places):
    rows = (f"{place},2024-03-14 0{hour}:00,5" for hour, place in enumerate(places, 7))
    (site,) = read(f"{names},time,count", *rows).sites
    assert (site.lat, site.lon) == pytest.approx((-16.8, -179.9999), abs=1e-7)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_synchro_volume_file_by_site_and_by_movement(path, pack):
    path.write_bytes(pack(UTDF.encode()))
    counts = read_counts(path)
    assert {site.id: site.vehicles for site in counts.sites} == {"1": 36, "2": 6}
    assert counts.start == datetime(2025, 11, 5)
    assert day(counts) == {0: 60}  # From the one bin that has every movement of the site.
    movements = read_movements(path).fillna(-1)
    assert movements.index[1] == ("1", datetime(2025, 11, 5, 0, 15), datetime(2025, 11, 5, 0, 30))
    assert movements.to_dict("list") == {
        "NBL": [4, -1, 0],
        "NBT": [10, 20, 5],
        "NEL": [-1, -1, 1],
        "EBR2": [1, 1, -1],
    }


def test_movements_under_their_approaches_get_the_usual_codes(path):
    rows = ("2024-03-14 07:00,car,1,2,3,4", "2024-03-14 07:00,bus,1,0,0,0")
    path.write_text("\n".join([",,Northbound,,Southbound,", "time,class,Left,Thru,Left,Thru", *rows]))
    assert read_movements(path).to_dict("list") == {"NBL": [2], "NBT": [2], "SBL": [3], "SBT": [4]}


@pytest.mark.parametrize("label", ["2-way", "Two Way", "Both ways", "bidirectional", "beide Richtungen"])
def test_a_row_for_both_directions_is_not_added_to_them(read, label):
    rows = [f"A,{label},2019,2400", "A,EB,2019,1000", "A,WB,2019,1400", f"B,{label},2019,4800"]
    assert means(read("site,direction,year,aadt", *rows)) == {"A": 100, "B": 200}


@pytest.mark.parametrize(("summer", "winter"), [("12:00", "12:00"), ("23:59", "23:59"), ("04:00", "05:00")])
def test_one_time_a_day_may_stand_for_the_whole_day(read, summer, winter):
    rows = "site,date,total", f"A,2019-05-01 {summer},2400", f"B,2022-01-01 {winter},4800"
    with pytest.raises(InputError, match="--interval-min 1440"):
        read(*rows)
    assert means(read(*rows, interval_min=1440)) == {"A": 100, "B": 200}


def test_a_running_total_is_not_taken_for_counts(read):
    with pytest.raises(InputError, match="'cumulative_count' is named as a running total"):
        read("site,time,cumulative_count", *(f"A,2021-06-15 {n:02}:00,{100 * n}" for n in range(24)))
