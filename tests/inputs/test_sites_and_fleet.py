import json
from pathlib import Path
from typing import Any

import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.reader import read_counts
from cgrdqn.inputs.fleet import FleetDrone, read_fleet
from cgrdqn.inputs.sites import ListedSite, read_sites
from cgrdqn.inputs.tables.options import ListOptions
from cgrdqn_cli.inspect import app
from support.running import ROOT

EXAMPLES = ROOT / "examples"


def saved(folder: Path, text: str) -> Path:
    (path := folder / "list").write_text(text, encoding="utf-8")
    return path


def feature(coordinates: Any, shape: str = "Point", **properties: Any) -> dict:
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": shape, "coordinates": coordinates},
    }


def collection(*features: Any, crs: str = "") -> str:
    named = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    return json.dumps({"type": "FeatureCollection", "features": features, **named})


@pytest.mark.parametrize(
    "text",
    [
        "id,lat,lon,priority,traffic_vph,radius_m\n007,52.5,13.25,1.125,1200,60",
        "Sites in May\n\nName;Longitude;Latitude;Weight;Flow (veh/h);Radius\n"
        "007;13,25;52,5;1,125;1.200;60 m\nTotal;;;;1.200;",
        'site,WKT,priority,AADT,radius\n007,POINT (13.25 52.5),1.125,"28,800",60',
        "X,Y,site_id,name,priority,vph,radius\n13.250,52.500,007,High St,1.125,1200,60",
        collection(
            feature([13.25, 52.5, 34], id="007", name="High St", priority=1.125, vph="1200", radius=60)
        ),
        collection(
            feature([13.25, 52.5], name="High St", priority=1.125, traffic_vph=1200, radius_m=60)
            | {"id": "007"},
            crs="urn:ogc:def:crs:EPSG::4326",
        ),
        collection(
            feature([[13, 52.5], [13.5, 52.5]], "LineString", id="007", weight=1.125, vph=1200, radius=60)
        ),
    ],
    ids=["plain", "german", "wkt", "qgis", "geojson", "feature id", "line"],
)
def test_one_site_written_many_ways(tmp_path: Path, text: str) -> None:
    name = "High St" if "High St" in text else None
    assert read_sites(saved(tmp_path, text)).sites == [
        ListedSite(id="007", lat=52.5, lon=13.25, priority=1.125, traffic_vph=1200, radius_m=60, name=name)
    ]


def test_only_the_sites_are_taken_from_a_map(tmp_path: Path) -> None:
    text = collection(
        feature([13.1, 52.1], kind="drone", id="d1", site="A"),
        feature([13.2, 52.2], kind="site", id="A"),
        feature([[[13, 52], [14, 52], [14, 53], [13, 52]]], "Polygon", id="border"),
        {"type": "Feature", "properties": {"id": "B"}, "geometry": None},
        feature([13.2, 52.2], kind="site", id="A"),
    )
    found = read_sites(saved(tmp_path, text))
    assert found.sites == [ListedSite(id="A", lat=52.2, lon=13.2)]
    assert found.reading.skipped == {
        "a drone": [1],
        "not a point": [3],
        "no position": [4],
        "a repeat of an earlier site": [5],
    }


def test_a_stated_coordinate_system_is_converted(tmp_path: Path) -> None:
    # Zone 33's central meridian is 15 degrees east, and web maps put 45 degrees north at this y.
    (site,) = read_sites(saved(tmp_path, collection(feature([0, 5621521.486]), crs="EPSG:3857"))).sites
    assert (site.id, site.lat, site.lon) == ("site-1", pytest.approx(45), 0)
    (site,) = read_sites(
        saved(tmp_path, "id,easting,northing\nA,500000,5800000"), ListOptions(crs="EPSG:25833")
    ).sites
    assert (site.lat, site.lon) == (pytest.approx(52.35, abs=0.01), 15)
    in_degrees = read_sites(saved(tmp_path, "id,lat,lon\nA,52.5,13.4"), ListOptions(crs="EPSG:25833"))
    assert in_degrees.sites == [ListedSite(id="A", lat=52.5, lon=13.4)]


@pytest.mark.parametrize(
    ("text", "crs", "message"),
    [
        ("id,x,y\nA,500000,5800000", None, "row 2, 'y', 'x': '5800000', '500000' is not a latitude.*--crs"),
        (collection(feature([500000, 5800000])), None, "feature 1.*--crs"),
        (
            collection(feature([1, 2]), crs="EPSG:99999"),
            None,
            "'EPSG:99999' is not a known coordinate system",
        ),
        ("id,x,y\nA,500000,5800000", "EPSG:27700", "outside the area of 'EPSG:27700'"),
        ("id,x,y\nA,10,20", None, "found no positions.*--column lat="),
        ("id,lat,lon\nA,52.5,\nB,1,1", None, "row 2, 'lat', 'lon'"),
        ("id,lat,lon\nA,0,0", None, "no row can be used .no position"),
        ("id,lat,lon\nA,1,1\nA,1,2", None, "row 3, 'id': 'A' is also the id in row 2"),
        ("id,lat,lon\n,1,1\nB,1,2", None, "row 2, 'id': '' is not an id"),
        ("id,lat,lon\n" + "x" * 101 + ",1,1", None, "row 2, 'id': .* is not an id"),
        (collection(feature([1, 2], id="a\ud800")), None, "feature 1, 'id': .* is not an id"),
        ("id,wkt\nA,POINT (1 2)\nB,POLYGON ((1 2)", None, "row 3, 'wkt': .* is not a latitude"),
        ("id,lat,lon,priority\nA,1,1,high", None, "row 2, 'priority': 'high' is not a number"),
        (
            "id,lat,lon,priority,weight\nA,1,1,1,2",
            None,
            "'priority', 'weight'; choose with --column priority=",
        ),
        ('{"features": [\n{,', None, "line 2 is not valid JSON"),
        ('{"type": "Topology"}', None, "expected a GeoJSON FeatureCollection"),
        (collection(3), None, "feature 1: expected an object"),
        (collection(feature(["east", None])), None, "feature 1.*is not a latitude"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_refused_sites(tmp_path: Path, text: str, crs: str | None, message: str) -> None:
    with pytest.raises(InputError, match=f"list: .*{message}"):
        read_sites(saved(tmp_path, text), ListOptions(crs=crs))


def test_a_fleet_mixes_kinds_of_station_and_leaves_out_what_it_does_not_know(tmp_path: Path) -> None:
    rows = (
        "Drone ID,Station,Station Lat,Station Lon,Sensors,Battery (%),Unit Power (W),Hover Power (W)",
        "Möwe 1,007,,,LiDAR / Camera,80%,12.5 W,200",
        "2,,52.5,13.25,LiDAR,0,8,200",
        "3,NA,,,,n/a,,200",
    )
    assert read_fleet(saved(tmp_path, "\n".join(rows))).drones == [
        FleetDrone("Möwe 1", None, None, "007", ("rgb", "lidar"), 12.5, 80),
        FleetDrone("2", 52.5, 13.25, None, ("lidar",), 8, 0),
        FleetDrone("3", site="NA"),
    ]


def test_a_station_can_be_a_pair_of_degrees_beside_site_ids(tmp_path: Path) -> None:
    drones = read_fleet(saved(tmp_path, 'id,station\na,"52.5, 13.25"\nb,market\nc,market')).drones
    assert drones[:2] == [FleetDrone("a", 52.5, 13.25), FleetDrone("b", site="market")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,site\na/b,A", "row 2, 'id': 'a/b' cannot be used"),
        ("id,site\na,A\na,A", "row 3, 'id': 'a' is listed twice"),
        ("id,site\na,A\nb,", "row 3, 'id': 'b' has no station"),
        ("id,sensors\na,rgb", "found no stations.*--column site="),
        ("callme,site,sensors\na,A,rgb", "found no drone ids.*--column id="),
        ("id,site,sensors\na,A,thermal camera", "row 2, 'sensors': 'thermal camera' is not rgb"),
        ("id,site,lidar\na,A,no", "'lidar' is named after a sensor"),
        ("id,site,battery\na,A,5200", "row 2, 'battery': '5200' is not a number from 0 to 100"),
        ("id,site\n" + "a,A\n" * 2001, "2,001 drones; the limit is 2,000"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_refused_fleets(tmp_path: Path, text: str, message: str) -> None:
    with pytest.raises(InputError, match=f"list: .*{message}"):
        read_fleet(saved(tmp_path, text))


def inspect(*words: object) -> str:
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def test_the_examples_describe_one_district() -> None:
    sites = json.loads(inspect("sites", EXAMPLES / "sites.geojson", "--json"))["sites"]
    counted = read_counts(EXAMPLES / "counts.csv").sites
    assert [(s["id"], s["lat"], s["lon"]) for s in sites] == [(s.id, s.lat, s.lon) for s in counted]
    fleet = json.loads(inspect("fleet", EXAMPLES / "fleet.csv", "--json"))
    assert ({drone["site"] for drone in fleet["drones"]}, fleet["skipped_rows"]) == (
        {s.id for s in counted},
        0,
    )


def test_the_report_shows_a_mapping_and_what_was_left_out(tmp_path: Path) -> None:
    path = saved(tmp_path, "wer,wo,akku,farbe\n[red],A,0.5,rot")
    report = " ".join(inspect("fleet", path, "--column=id=wer", "--column=site=Wo").split())
    assert "[red] - - A - - 50" in report
    assert "site from 'wo'" in report
    assert "not used 'farbe'" in report
    assert "read as shares" in report
