"""Invented rows under the kinds of header that cities publish, and times that name a zone."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import pytest

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.reader import CountFile, read_counts

BERLIN, NEW_YORK = "52.5,13.4", "40.7,-74.0"


def read(folder: Path, *rows: str, **options: Any) -> CountFile:
    (path := folder / "counts.csv").write_text("\n".join(rows), encoding="utf-8")
    return read_counts(path, CountOptions(**options))


def day(counts: CountFile, site: int = 0) -> dict[int, float]:
    return {hour: vph for hour, vph in enumerate(counts.sites[site].hourly_vph) if vph is not None}


MOVES = [f"{arm}_appr_{kind}_{turn}" for arm in "ns" for kind in ("cars", "truck") for turn in "rtl"]

# Each gives site 41 with 100 vehicles in the hour from 07:00, and this position.
CITIES = {
    "new york": (
        None,
        "RequestID,Boro,Yr,M,D,HH,MM,Vol,SegmentID,WktGeom,street,fromSt,toSt,Direction",
        *(
            f"9,Queens,2019,3,4,7,{m},25,41,POINT (1010000.5 210000.5),A ST,B ST,C ST,NB"
            for m in (0, 15, 30, 45)
        ),
    ),
    "toronto movements": (
        (43.65, -79.38),
        "_id,count_id,count_date,location_id,location,lng,lat,centreline_type,px,time_start,time_end,"
        + ",".join(MOVES)
        + ",n_appr_peds,n_appr_bike",
        *(
            f"{n},8,2022-03-01,41,A AT B,-79.38,43.65,2,77,2022-03-01 {start}:00-05,2022-03-01 {end}:00-05,"
            f"39{',1' * 11},500,70"
            for n, (start, end) in enumerate((("07:00", "07:30"), ("07:30", "08:00")))
        ),
    ),
    "austin": (
        None,
        "Record ID,ATD Device ID,Read Date,Intersection Name,Direction,Movement,Heavy Vehicle,Volume,"
        "Speed Average (Miles Per Hour),Month,Day,Year,Hour,Minute,Day of Week,Bin Duration (Seconds)",
        *(
            f"x{m}{heavy},41,03/14/2020 07:{m}:00 AM,A / B,NORTHBOUND,THRU,{heavy},{n},"
            f"31.5,3,14,2020,7,{m},6,1800"
            for m in ("00", "30")
            for heavy, n in (("false", 47), ("true", 3))
        ),
    ),
    "madrid": (
        None,
        "id;fecha;tipo_elem;intensidad;ocupacion;carga;vmed;error;periodo_integracion",
        *(
            f"41;2024-01-01 07:{m:02}:00;URB;{vph};3;9;NaN;N;15"
            for m, vph in ((0, 40), (15, 80), (30, 120), (45, 160))
        ),
    ),
    "paris": (
        (48.85, 2.35),
        "Identifiant arc;Libelle;Date et heure de comptage;Débit horaire;Taux d'occupation;"
        "Identifiant noeud amont;Date debut dispo data;geo_point_2d;geo_shape",
        *(
            f'41;Quai;2024-07-01T0{hour}:00:00+00:00;{vph};1.5;7;2005-01-01;48.85, 2.35;"{{""coordinates"": '
            '[[2.3, 48.8], [2.5, 48.9]], ""type"": ""LineString""}"'
            for hour, vph in ((5, "100.0"), (6, ""))
        ),
    ),
    "berlin": (
        None,
        "mq_name;tag;stunde;qualitaet;q_kfz_mq_hr;v_kfz_mq_hr;q_pkw_mq_hr;v_pkw_mq_hr;q_lkw_mq_hr;v_lkw_mq_hr",
        "41;14.03.2024;7;1.0;100;48;90;49;10;40",
        "41;14.03.2024;8;0.0;-1;-1;-1;-1;-1;-1",
    ),
    "zurich": (
        None,
        "MSID,MSName,ZSID,ZSName,EKoord,NKoord,Richtung,AnzDetektoren,D1ID,MessungDatZeit,LieferDat,"
        "AnzFahrzeuge,AnzFahrzeugeStatus",
        "41a,?,41,Weg,2683000.5,1247000.5,einwärts,1,2,2024-03-14T07:00:00,2024-03-15,50,Gemessen",
        "41b,?,41,Weg,2683000.5,1247000.5,auswärts,1,3,2024-03-14T07:00:00,2024-03-15,50,Gemessen",
        "41b,?,41,Weg,2683000.5,1247000.5,auswärts,1,3,2024-03-14T08:00:00,2024-03-15,,Fehlend",
    ),
    "dublin": (
        None,
        "End_Time,Region,Site,Detector,Sum_Volume,Avg_Volume,Weighted_Avg,Weighted_Var",
        "20240314080000,CCITY,41,1,60,5,,",
        "20240314080000,CCITY,41,2,40,3,,",
    ),
    "english motorways": (
        None,
        "Site Name,Report Date,Time Period Ending,Time Interval,0 - 520 cm,521 - 660 cm,0 - 10 mph,"
        "11 - 15 mph,Avg mph,Total Volume",
        *(f"41,14/03/2024 00:00:00,07:{14 + 15 * n}:00,{28 + n},20,5,,,61,25" for n in range(4)),
    ),
    "california": (
        None,
        "5 Minutes,Station,Lane 1 Flow (Veh/5 Minutes),Lane 2 Flow (Veh/5 Minutes),Flow (Veh/5 Minutes),"
        "# Lane Points,% Observed",
        *(
            f"03/14/2024 7:{m:02},41,{n},0,{n},2,100.0"
            for m, n in zip(range(0, 60, 5), [8] * 11 + [12], strict=True)
        ),
    ),
    "signal timing": (
        None,
        "DATE,TIME,INTID,NBL,NBT,NBR,SBL,SBT,SBR",
        "3/14/2024,0700,41,5,20,5,5,10,5",
        "3/14/2024,0730,41,5,20,5,5,10,5",
    ),
    **{
        point: ((41.9, -87.6), "site,time,count,where", f'41,2024-03-14 07:00,100,"{point}"')
        for point in (
            "POINT (-87.6 41.9)",
            "(41.9, -87.6)",
            "LINESTRING (-87.7 41.9, -87.65 41.9, -87.5 41.9)",
        )
    },
    "degrees and minutes": (
        (-33.5, -70.75),
        "site,time,count,lat,lon",
        "41,2024-03-14 7:00,100,33°30'S,70.75 W",
    ),
}


@pytest.mark.parametrize("city", CITIES)
def test_a_citys_file_needs_no_option(tmp_path: Path, city: str) -> None:
    position, *rows = CITIES[city]
    counts = read(tmp_path, *rows)
    (site,) = counts.sites
    assert (site.id, site.vehicles, day(counts)) == ("41", 100, {7: 100})
    assert (site.lat, site.lon) == (pytest.approx(position) if position else (None, None))


@pytest.mark.parametrize(
    ("city", "crs", "position"),
    [("new york", "EPSG:2263", (40.74, -73.91)), ("zurich", "EPSG:2056", (47.37, 8.54))],
)
def test_projected_positions_need_their_system(tmp_path: Path, city: str, crs: str, position: tuple) -> None:
    assert "--crs" in " ".join(read(tmp_path, *CITIES[city][1:]).reading.notes)
    (site,) = read(tmp_path, *CITIES[city][1:], crs=crs).sites
    assert (site.lat, site.lon) == pytest.approx(position, abs=0.01)


def test_a_numbered_class_that_is_the_sum_of_the_others_is_a_total(tmp_path: Path) -> None:
    header = "station_key,classification_seq,date,daily_total," + ",".join(f"hour_{h:02}" for h in range(24))
    classes = [(date, code, n) for date in range(10, 16) for code, n in ((1, date + 2), (2, date), (3, 2))]
    rows = (f"41,{code},2024-03-{date}T00:00:00Z,{24 * n}" + f",{n}" * 24 for date, code, n in classes)
    counts = read(tmp_path, header, *rows)
    assert (day(counts)[0], counts.reading.skipped_rows, counts.start) == (14.5, 6, datetime(2024, 3, 10))


def test_counts_far_apart_on_one_street_are_different_sites(tmp_path: Path) -> None:
    header = "ID,Street,Date of Count,Total Passing Vehicle Volume,Latitude,Longitude,Location"
    rows = (f'{n},Long St,03/14/2006,{n}00,41.{n},-87.6,"(41.{n}, -87.6)"' for n in (7, 9))
    assert [(site.lat, site.vehicles) for site in read(tmp_path, header, *rows).sites] == [
        (41.7, 700),
        (41.9, 900),
    ]


def test_a_pair_in_square_brackets_needs_its_order(tmp_path: Path) -> None:
    rows = ("site,time,count,geo", 'A,2024-03-14 07:00,1,"[13.4, 52.5]"')
    with pytest.raises(InputError, match="--column latlon=NAME or --column lonlat=NAME"):
        read(tmp_path, *rows)
    assert read(tmp_path, *rows, columns={Role.LONLAT: ("geo",)}).sites[0].lat == 52.5


@pytest.mark.parametrize(
    ("position", "name", "form", "hour"),
    [
        (BERLIN, "time", "2024-07-01T{}:00Z", 14),
        (BERLIN, "time", "2024-01-01 {}:00.000 UTC", 13),
        (BERLIN, "time", "2024-07-01T{}+02:00", 12),
        (BERLIN, "time", "2024-07-01T{}:00+0100", 13),  # A logger kept on winter time.
        (BERLIN, "time", "2024-07-01 {} CEST", 12),
        (BERLIN, "time_utc", "2024-07-01 {}", 14),
        (BERLIN, "time", "2024-07-01 {}", 12),
        (NEW_YORK, "time", "2024-07-01T{}-04:00", 12),
        (NEW_YORK, "time", "2024-07-01T{}-05:00", 13),
        (NEW_YORK, "time", "07/14/2024 {}:00 PM +0000", 8),
        (",", "time", "2024-07-01T{}:00-07:00", 12),
    ],
)
def test_times_become_local(tmp_path: Path, position: str, name: str, form: str, hour: int) -> None:
    rows = (f"A,{position},{form.format(clock)},5" for clock in ("12:00", "12:30"))
    counts = read(tmp_path, f"site,lat,lon,{name},count", *rows)
    assert (day(counts), counts.start.hour) == ({hour: 10}, hour)


def test_each_site_keeps_its_own_zone_unless_one_is_named(tmp_path: Path) -> None:
    header = "site,lat,lon,2024-01-15T12:00Z,2024-01-15T13:00Z"
    rows = (header, f"A,{BERLIN},5,6", f"B,{NEW_YORK},7,")
    counts = read(tmp_path, *rows)
    assert (day(counts, 0), day(counts, 1)) == ({13: 5, 14: 6}, {7: 7})
    assert day(read(tmp_path, *rows, timezone="Asia/Tokyo")) == {21: 5, 22: 6}


def test_utc_with_no_position_needs_the_zone(tmp_path: Path) -> None:
    rows = ("time,count", "2024-01-15T12:00Z,5")
    with pytest.raises(InputError, match=r"in UTC.*--timezone"):
        read(tmp_path, *rows)
    with pytest.raises(InputError, match="--timezone: expected a name"):
        read(tmp_path, *rows, timezone="Mars/Olympus")
    assert day(read(tmp_path, *rows, position=(52.5, 13.4))) == {13: 5}


def test_both_passes_of_a_repeated_hour_count_even_where_equal(tmp_path: Path) -> None:
    times = ("01:00+02:00", "02:00+02:00", "02:00+01:00", "03:00+01:00")
    counts = read(tmp_path, "lat,lon,time,count", *(f"{BERLIN},2024-10-27T{time},10" for time in times))
    assert (counts.sites[0].vehicles, day(counts)) == (40, {1: 10, 2: 10, 3: 10})


@pytest.mark.parametrize("time", ["1719835200", "1719835200000", "20240701T120000Z"])
def test_a_machines_timestamps_are_utc(tmp_path: Path, time: str) -> None:
    assert read(tmp_path, "lat,lon,timestamp,count", f"{BERLIN},{time},5").start == datetime(2024, 7, 1, 14)


def test_local_midnights_written_in_utc_are_daily_totals(tmp_path: Path) -> None:
    counts = read(tmp_path, "lat,lon,date,count", *(f"{BERLIN},2024-01-1{n}T23:00Z,900" for n in (3, 4)))
    assert (day(counts), counts.start) == ({}, datetime(2024, 1, 14))


def test_ids_that_look_the_same_are_one_site_and_near_ones_are_pointed_out(tmp_path: Path) -> None:
    rows = (f"{site},2024-03-14 0{n}:00,1" for n, site in enumerate(("Süd", "Su\u0308d", "SÜD")))
    counts = read(tmp_path, "site,time,count", *rows)
    assert {site.id: site.vehicles for site in counts.sites} == {"Süd": 2, "SÜD": 1}
    assert counts.reading.notes == ["Ids so alike are still different sites: 'Süd', 'SÜD'."]


def test_the_end_of_a_span_is_no_offset(tmp_path: Path) -> None:
    rows = (f"{BERLIN},2024-03-14,{span},5" for span in ("07:00-08:00", "07:30-08:00"))
    assert day(read(tmp_path, "lat,lon,date,time,count", *rows)) == {7: 10}


def test_a_zone_on_a_bare_date_does_not_move_the_hours(tmp_path: Path) -> None:
    rows = (f"{NEW_YORK},2024-03-14T00:00:00Z,{hour},5" for hour in (0, 7))
    assert day(read(tmp_path, "lat,lon,date,hour,count", *rows)) == {0: 5, 7: 5}


def test_a_long_file_keeps_every_character_and_reports_its_progress(tmp_path: Path) -> None:
    times = [f"{datetime(2024, 1, 1) + timedelta(hours=hour):%Y-%m-%d %H:%M}" for hour in range(2400)]
    rows = [f"{site},{time},{time[11:13]}" for site in ("007", "7") for time in times]
    late = [f"Süd {'x' * 30}{end},{times[0]},1" for end in "ab"]
    (path := tmp_path / "long.csv").write_text(
        "\n".join(["site,time,count", *rows, " ,,", *late, "7,soon,1"]), "utf-8"
    )
    shares: list[float] = []
    counts = read_counts(path, progress=shares.append)
    assert [(site.id[-3:], site.vehicles) for site in counts.sites] == [
        ("007", 27600),
        ("7", 27600),
        ("xxa", 1),
        ("xxb", 1),
    ]
    assert day(counts) == {hour: hour for hour in range(24)}
    assert counts.reading.skipped == {"no readable date and time": [4805]}
    assert (shares, shares[-1]) == (sorted(shares), 1)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("A,1/2/2024 7:00,1", "'1/2/2024 7:00' in row 2 may be day first"),
        ("A,2024-01-02 7:00,1.234", "row 2, column 'count': '1.234' may hold"),
        ("A,2024-01-02 7:99,1", "row 2, 'time': '2024-01-02 7:99' is not a date"),
    ],
)
def test_a_long_files_refusals_quote_it(tmp_path: Path, row: str, message: str) -> None:
    with pytest.raises(InputError, match=message):
        read(tmp_path, "site,time,count", *[row] * 4000)


@pytest.mark.parametrize(
    ("approaches", "name"),
    [
        (
            ["WARRIGAL_RD N of HIGH STREET_RD", "High Street_Rd SE OF WARRIGAL_RD"],
            "WARRIGAL RD / HIGH STREET RD",
        ),
        (["Main St NB", "Main St (southbound)", "Rue Émile - east approach"], "Main St / Rue Émile"),
        (["sunny", "wet"], None),
    ],
)
def test_a_site_is_named_for_the_roads_of_its_approaches(tmp_path: Path, approaches, name) -> None:
    rows = [f"7,2024-03-14 07:{15 * n:02},{approach},5" for n, approach in enumerate(approaches)]
    assert [site.name for site in read(tmp_path, "site,time,description,count", *rows).sites] == [name]
