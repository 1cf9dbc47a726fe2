import json
from dataclasses import astuple
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.inputs.weather.metar import Air
from cgrdqn.inputs.weather.options import WeatherOptions
from cgrdqn.inputs.weather.reader import read_weather
from cgrdqn_cli.main import app
from support.running import ROOT

NOW = datetime(2026, 3, 5, 12, tzinfo=UTC)
CLEAR = "18005KT 9999 FEW030 10/05 Q1013"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "wx.txt").write_text(text)
        return read_weather(tmp_path / "wx.txt", WeatherOptions(**options), NOW)

    return read


def times(found):
    return [f"{time:%Y-%m-%d %H:%M}" for time in found.air]


def sight(found):
    """Return the observations without their wind and temperature."""
    return [Air(*astuple(air)[:4]) for air in found.air.values()]


def bare(*stamps):
    return "".join(f"EDDB {stamp}Z {CLEAR}\n" for stamp in stamps)


@pytest.mark.parametrize(
    ("groups", "air"),
    [
        ("18005KT CAVOK 10/05 Q1013", Air(10_000, 0, False, False)),
        ("18005KT 140V220 9999 FEW030 10/05 Q1013 TEMPO 0300 FG +RA", Air(10_000, 0, False, False)),
        ("18005KT 9999 BECMG 0500 FG", Air(10_000, 0, False, False)),
        ("AUTO 0400 R25L/0550N FZFG VV001", Air(400, 0, True, False)),
        ("00000KT 4000 0800NE BCFG", Air(4_000, 0, False, False)),
        ("AUTO 00000KT 0300NDV // VV///", Air(300, 0, True, False)),
        ("18005KT 1 1/2SM -RA BR OVC005 RMK SFC VIS 2 FG", Air(2_414, 1, False, True)),
        ("18005KT M1/4SM FG", Air(402, 0, True, False)),
        ("18005KT 10SM VCFG VCSH 10/05 A2992", Air(16_093, 0, False, False)),
        ("18005KT 1/2SM +SN BLSN", Air(805, 15, False, False)),
        ("18005MPS 3000 TSRA", Air(3_000, 5, False, True)),
        ("18005KT 20KM -DZ", Air(20_000, 0.2, False, True)),
        ("18005KT 9999 SCT020 10/05 Q1013 RERA AMB 2000 RA", Air(10_000, 0, False, False)),
    ],
)
def test_a_report_gives_what_was_observed_and_not_what_is_forecast(read, groups, air):
    assert sight(read(f"METAR EDDB 051150Z {groups}=")) == [air]


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-01 11:50 EDDB 011150Z {}",
        "2024/02/01 11:50\nEDDB 011150Z {}",
        "202402011150 METAR COR EDDB 011150Z {}=",
        "EDDB,2024,02,01,11,50,METAR EDDB 011150Z {}=",
        "2024-02-01T12:50:00+01:00,eddb 011150z {}",
        "01/02/2024 11:50 EDDB 011150Z {}",
        "02/01/2024 11:50 EDDB 011150Z\n     {}",
        "2024-01-31 23:50 EDDB 011150Z {}",
    ],
)
def test_a_leading_time_gives_the_month_and_the_report_the_rest(read, text):
    found = read(text.format(CLEAR))
    assert (times(found), found.notes, found.skipped) == (["2024-02-01 11:50"], [], {})


@pytest.mark.parametrize("order", [1, -1])
def test_bare_reports_cross_a_year_in_either_order(read, order):
    found = read(bare(*["302350", "312350", "010050", "020050"][::order]), month="2024-12")
    assert times(found) == ["2024-12-30 23:50", "2024-12-31 23:50", "2025-01-01 00:50", "2025-01-02 00:50"]
    assert found.notes == []


@pytest.mark.parametrize(
    ("stamp", "time"),
    [("051150", "2026-03-05 11:50"), ("061150", "2026-02-06 11:50"), ("311150", "2026-01-31 11:50")],
)
def test_a_guessed_month_is_the_latest_past_one_and_is_announced(read, stamp, time):
    found = read(bare(stamp))
    assert (times(found), found.month) == ([time], time[:7])
    assert "--month" in found.notes[0]


def test_skipped_rows_say_why(read):
    lines = [
        "Weather at the airport",
        f"2024-02-01 10:20 EDDB 011020Z {CLEAR}",
        "2024-02-01 10:20 EDDB 011020Z COR 18005KT 0500 FG",
        "2024-02-01 10:50 EDDB 011050Z AUTO 18005KT //// // 10/05 Q1013 TEMPO 3000",
        "2024-02-01 11:20 EDDB 011120Z NIL=",
        "TAF EDDB 011100Z 0112/0212 18005KT 0100 FG",
        "     BECMG 0114/0116 9999",
        f"2024-02-01 11:50 EDDB 151150Z {CLEAR}",
    ]
    found = read("\n".join(lines))
    assert [air.visibility_m for air in found.air.values()] == [500]
    assert found.skipped == {
        "not a METAR report": [1],
        "a later report has the same time": [2],
        "no visibility": [4, 5],
        "a forecast, not an observation": [6],
        "its day and time do not fit its date": [8],
    }


def test_several_stations_need_a_choice(read):
    text = bare("051050") + "KJFK 051051Z 18005KT 2SM BR"
    with pytest.raises(InputError, match=r"wx\.txt: .*'EDDB', 'KJFK'; choose one with --station"):
        read(text)
    assert [air.visibility_m for air in read(text, station="jfk").air.values()] == [3_219]
    with pytest.raises(InputError, match="no 'EGLL', only"):
        read(text, station="EGLL")


def test_a_mesonet_table_in_local_time_with_gaps(read):
    found = read(
        "#DEBUG: Format Typ -> comma\n"
        "station,valid,vsby,wxcodes,metar\n"
        "JFK,2019-10-31 20:51,0.25,-DZ FG,KJFK 010051Z 18022KT 1/4SM -DZ FG\n"
        "JFK,2019-10-31 21:51,M,M,KJFK 010151Z 18022KT 3SM RA\n"
        "JFK,2019-10-31 22:51,M,M,M\n"
        "JFK,soon,10.00,M,M\n"
    )
    assert times(found) == ["2019-11-01 00:51", "2019-11-01 01:51"]
    assert list(found.air.values()) == [
        Air(402, 0.2, True, True, 11.32, None, 180),
        Air(4_828, 5, False, True, 11.32, None, 180),
    ]
    assert found.skipped == {"no visibility": [5], "no readable time": [6]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("site,time,count\na,07:00,5", "found no report"),
        ("station,valid,vsby\nJFK,2019-11-01 00:51,10", "both 'vsby' and 'wxcodes'"),
        ("station,valid,vsby,wxcodes\nJFK,01/02/2019 00:51,10,M", "--date-order"),
        pytest.param("x\n" * 500_001, "limit of 500,000 lines", id="long"),
    ],
)
def test_a_bad_file_names_itself_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=f"wx.txt: .*{message}"):
        read(text)


def test_inspect_prints_the_fixed_fields():
    words = ["inspect", "weather", str(ROOT / "examples/weather.txt"), "--json"]
    document = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert (len(document["observations"]), document["skipped_rows"]) == (24, 0)
    calm = {"wind_m_s": 0, "gust_m_s": None, "wind_from_deg": None}
    fog = {"time": "2025-05-14T03:20:00+00:00", "visibility_m": 300, "fog": True, "rain": False}
    assert document["observations"][5] == fog | calm | {"precipitation_mm_h": 0, "temperature_c": 7}


@pytest.mark.parametrize(
    ("groups", "rate_mm_h"),
    [
        ("+VCTSRA BR", 15),
        ("-VCTSRA", 1),
        ("VCTSSN", 5),
        ("VCTS+RA", 15),
        ("VCTS", 0),
        ("VCSHRA", 0),
        ("VCSH -RA", 1),
    ],
)
def test_only_the_thunder_of_a_storm_is_in_the_vicinity(read, groups, rate_mm_h):
    (air,) = read(f"KXAA 051435Z AUTO 21012KT 2SM {groups} BKN018 19/18 A2991").air.values()
    assert air.precipitation_mm_h == rate_mm_h


@pytest.mark.parametrize(
    ("groups", "measures"),
    [
        ("25045G62KT 9999 SQ 12/08 Q0985", (23.15, 31.9, 250, 12)),
        ("36012G20MPS 310V030 CAVOK M05/M07", (12, 20, 360, -5)),
        ("09036KMH 9999 M00/ Q1013", (10, None, 90, 0)),
        ("VRB03KT 9999 Q1013 21///", (1.54, None, None, 21)),
        ("00000KT 9999 ///// Q1013", (0, None, None, None)),
        ("270105GP130KT 1/2SM", (54.02, 66.88, 270, None)),
        ("AUTO /////KT 9999 10/05 TEMPO 25030G45KT", (None, None, None, 10)),
        ("10SM A2992 RMK PK WND 18032/10 20/10", (None, None, None, None)),
    ],
)
def test_wind_and_temperature(read, groups, measures):
    (air,) = read(f"EDDB 051150Z {groups}").air.values()
    assert (air.wind_m_s, air.gust_m_s, air.wind_from_deg, air.temperature_c) == measures


@pytest.mark.parametrize(
    ("names", "cells", "measures"),
    [
        ("sknt,gust,drct,tmpf", "45.00,62.00,250.00,50.00", (23.15, 31.9, 250, 10)),
        ("sknt,gust,drct,tmpf", "M,null,,M", (None, None, None, None)),
        ("sknt,gust,drct,tmpc", "0.00,M,0.00,0.00", (0, None, None, 0)),
        ("sped,gust_mph,drct,tmpf", "10,20,M,-99999", (4.47, 8.94, None, None)),
    ],
)
def test_a_tables_wind_and_temperature(read, names, cells, measures):
    (air,) = read(f"station,valid,vsby,wxcodes,{names}\nXAA,2025-05-05 09:53,3,M,{cells}").air.values()
    assert (air.wind_m_s, air.gust_m_s, air.wind_from_deg, air.temperature_c) == measures


@pytest.mark.parametrize(
    ("title", "name", "stamp"),
    [
        ("#DEBUG: Time Zone     -> America/Chicago", "valid", "2025-05-05 09:53"),
        ("#DEBUG: Time Zone     -> Etc/UTC", "valid", "2025-05-05 14:53"),
        ("# timezone: UTC+05:30", "valid", "2025-05-05 20:23"),
        ("# UTC-05:00", "valid", "2025-05-05 09:53"),
        ("(America/Chicago)", "valid", "2025-05-05 09:53"),
        ("All times are in us/central.", "valid", "2025-05-05 09:53"),
        ("", "valid (America/Chicago timezone)", "2025-05-05 09:53"),
        ("", "valid(UTC-5)", "2025-05-05 09:53"),
        ("", "valid,tz", "2025-05-05 09:53,America/Chicago"),
        ("# Time zone: Asia/Tokyo", "valid", "2025-05-05T14:53Z"),
        ("", "valid", "05/05/2025 09:53:00-05:00"),
    ],
)
def test_a_table_is_in_the_zone_that_it_names(read, title, name, stamp):
    assert times(read(f"{title}\nstation,{name},vsby,wxcodes\nXAA,{stamp},3,M")) == ["2025-05-05 14:53"]


@pytest.mark.parametrize(
    ("title", "name", "suffix"),
    [("# Time Zone: Central", "valid", ""), ("", "valid_cst", ""), ("", "valid", " CDT")],
)
def test_a_zone_that_gives_no_offset_is_refused(read, title, name, suffix):
    with pytest.raises(InputError, match="how far its times are from UTC"):
        read(f"{title}\nstation,{name},vsby,wxcodes\nXAA,2025-05-05 09:53{suffix},3,M")


@pytest.mark.parametrize("order", [1, -1])
def test_both_passes_of_a_repeated_local_hour_are_kept(read, order):
    rows = [f"XAA,2024-11-03 0{hour}:53,{miles},M" for miles, hour in enumerate((0, 1, 1, 2), 1)][::order]
    found = read("\n".join(["# Time Zone: America/Chicago", "station,valid,vsby,wxcodes", *rows]))
    assert [(time.hour, round(air.visibility_m / 1609)) for time, air in found.air.items()] == [
        (5, 1),
        (6, 2),
        (7, 3),
        (8, 4),
    ]
