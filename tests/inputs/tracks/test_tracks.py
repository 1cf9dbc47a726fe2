import gzip
import json

import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.inputs.tracks import sumo
from cgrdqn.inputs.tracks.reader import read_tracks
from cgrdqn_cli.main import app
from support import oracle
from support.running import ROOT

EXAMPLE = ROOT / "examples/tracks.xml"
HEADER = "Vehicle_ID,Timestamp,Latitude,Longitude,Vehicle_Class,Vehicle_Speed\n"


def fcd(*steps):
    body = "".join(f'<timestep time="{time}">{vehicles}</timestep>\n' for time, vehicles in steps)
    return f"<fcd-export>\n{body}</fcd-export>"


def car(x, y, name="a", kind="car"):
    return f'<vehicle id="{name}" x="{x}" y="{y}" type="{kind}"/>'


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "tracks").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_tracks(tmp_path / "tracks", **options)

    return read


def test_gzip_is_known_by_its_content_and_bicycles_count_only_if_asked(read):
    packed = gzip.compress(EXAMPLE.read_bytes())
    assert read(packed).position.tolist() == read_tracks(EXAMPLE).position.tolist()
    assert ("bike1" in read(packed).ids, "bike1" in read(packed, bicycles=True).ids) == (False, True)
    kinds = ("motorbike", "DEFAULT_BIKETYPE", "motorcycle", "bike_bicycle")
    found = read(fcd(*((time, "".join(car(13, 52, kind, kind) for kind in kinds)) for time in (0, 1))))
    assert found.ids == ["motorbike", "motorcycle"]


def test_metres_that_look_like_degrees_are_told_by_their_speed(read):
    text = fcd(("00:01:00", car(10, 20)), ("00:01:02", car(10, 44)))
    assert not read(text).is_placed
    found = read(text, origin=(52, 13))
    (lat, lon), (next_lat, next_lon) = found.position
    bearing_deg, _, distance_m = oracle.GEOD.inv(lon, lat, next_lon, next_lat)
    assert (bearing_deg, distance_m, *found.speed_m_s) == pytest.approx((0, 24, 12, 12), abs=0.01)
    assert oracle.GEOD.inv(13, 52, lon, lat)[2] == pytest.approx(500**0.5)


@pytest.mark.parametrize(("day", "separator"), [("2022-10-07 ", ","), ("", ","), ("07/10/2022 ", ";")])
def test_geotrax_keeps_fractions_of_seconds_closes_breaks_and_says_what_it_skipped(read, day, separator):
    rows = [
        f"1,{day}17:52:13.5,37.38,126.66,1,36",
        f"1,{day}17:52:14.0,37.38,126.66005,1,",
        f"1,{day}17:52:14.0,37.38,126.66005,1,",
        f"2,{day}18:30:00.0,37.39,126.66,0,0",
        f"2,{day}18:30:00.5,,,0,0",
        "2,0000-00-00 00:00:00.000,37.39,126.66,0,0",
    ]
    found = read((HEADER + "\n".join(rows)).replace(",", separator))
    assert (found.kinds, found.time_s.tolist(), found.duration_s) == (["bus", "car"], [0, 0.5, 1], 1.5)
    assert found.speed_m_s == pytest.approx([10, 8.86, 0], abs=0.01)
    assert found.following.tolist() == [1, 1, 2]
    assert found.skipped == {
        "no readable time": [7],
        "no position": [6],
        "the vehicle is there already at that time": [4],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("<routes/>", "expected <fcd-export>"),
        (fcd((0, "")), "holds no vehicle"),
        (fcd((0, car(13, 52))), "holds no track"),
        (fcd((0, car(13, 52)))[:-5], "not whole SUMO FCD XML .*line 3"),
        (gzip.compress(EXAMPLE.read_bytes())[:200], "cut short"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><fcd-export/>', "DOCTYPE"),
        (gzip.compress(b"<fcd-export>" + b" " * 21_000_000, 1), "20 MB without a vehicle"),
        (fcd((0, car(390_000, 5_800_000)), (1, car(390_010, 5_800_000))), "--fcd-output.geo"),
        (fcd((0, car(13, 52)), (1e7, car(13, 52))), "limit of 7 days"),
        ("Vehicle_ID,Frame_Number,Latitude,Longitude\n1,0,37,126", "lacks 'Timestamp'"),
        (HEADER + "1,2022-10-07 17:52,37.1,126,0,\n1,2022-10-07 17:52,37.2,126,0,", "lost their seconds"),
    ],
    ids=lambda value: repr(value)[:20] if isinstance(value, str) else "gzip",
)
def test_a_bad_file_names_itself_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=f"tracks: .*{message}"):
        read(content)


@pytest.mark.parametrize(("limit", "message"), [("MAX_SAMPLES", "10 positions"), ("MAX_BYTES", "GB")])
def test_reading_stops_at_a_limit(read, monkeypatch, limit, message):
    monkeypatch.setattr(sumo, limit, 10)
    with pytest.raises(InputError, match=f"over the limit of .*{message}"):
        read(gzip.compress(EXAMPLE.read_bytes()))


def test_inspect():
    words = ["inspect", "tracks", str(EXAMPLE)]
    document = json.loads(CliRunner().invoke(app, [*words, "--json"], catch_exceptions=False).stdout)
    assert (document["vehicles"], document["bicycles_left_out"], document["duration_s"]) == (6, 1, 60)
    assert "1 bicycle; --bicycles counts them" in CliRunner().invoke(app, words).stdout


def test_only_road_traffic_counts(read):
    road = [
        "DEFAULT_VEHTYPE",
        "truck_trailer",
        "rail_replacement_bus",
        "metrobus",
        "container_truck",
        "training",
    ]
    others = [
        "DEFAULT_RAILTYPE",
        "pt_tram",
        "Tram2",
        "rail_urban",
        "LightRail",
        "S-Bahn",
        "ship",
        "cable_car",
    ]
    vehicles = "".join(car(13, 52, kind, kind) for kind in (*road, *others, "DEFAULT_PEDTYPE", "aircraft"))
    found = read(fcd((0, vehicles), (1, vehicles)), bicycles=True)
    assert found.ids == road
    assert "not road traffic: 10 of type" in found.notes[0]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "text",
    [
        "timestep_time;vehicle_id;vehicle_x;vehicle_y;vehicle_type;vehicle_speed;vehicle_lane;vehicle_edge "
        "0.00;;;;;;; 1.00;c;11.2301;48.12;car;9;a_0; "
        "1.00;p;11.2;48.1;adult;1;;a 2.00;c;11.2302;48.12;car;9;a_0;",
        "time,id,x,y,type,speed 00:00:59,c,11.2301,48.12,car,9 00:01:00,c,11.2302,48.12,car,9",
        "timestep_time;vehicle_id;vehicle_speed;vehicle_x;vehicle_y;person_id;person_x;person_y "
        "0,5;c;9;11,2301;48,12;;; 0,5;;;;;p;11,2;48,1 1,5;c;9;11,2302;48,12;;;",
    ],
    ids=["sumo", "plain names", "xml2csv"],
)
def test_sumo_csv(read, text, pack):
    found = read(pack(text.replace(" ", "\n").encode()))
    assert (found.ids, found.time_s.tolist(), found.skipped) == (["c"], [0, 1], {})
    assert found.position.tolist() == [[48.12, 11.2301], [48.12, 11.2302]]
    assert found.speed_m_s.tolist() == [9, 9]


def test_a_simulation_lasts_through_its_empty_steps_wherever_their_rows_are(read):
    rows = ["s;;;", "5;a;0;0", "6;a;9;0", "7;a;18;0", "0;;;", "60;;;", "59;;;"]
    assert read("\n".join(["timestep_time;vehicle_id;vehicle_x;vehicle_y", *rows])).span_s == (0, 61)


def test_a_track_across_longitude_180(read):
    found = read(fcd((0, car(179.99995, 0.5)), (1, car(-179.99995, 0.5))))
    assert found.area == {"south": 0.5, "west": 179.99995, "north": 0.5, "east": -179.99995}
    assert found.speed_m_s == pytest.approx([11.13, 11.13], abs=0.01)
