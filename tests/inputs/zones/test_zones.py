import gzip
import json
from datetime import datetime

import pytest
import shapely
from pyproj import Geod

from cgrdqn.errors import InputError
from cgrdqn.inputs.zones.reader import read_zones
from support.needs import real_data

SQUARE = [[[13.5, 52.4], [13.6, 52.4], [13.6, 52.5], [13.5, 52.5], [13.5, 52.4]]]
POLYGON = {"type": "Polygon", "coordinates": SQUARE}


def ed269(volume=None, **fields):
    volume = {"uomDimensions": "M", "horizontalProjection": POLYGON} | (volume or {})
    return {"features": [{"identifier": "z", "restriction": "PROHIBITED", "geometry": [volume]} | fields]}


def ed318(geometry=POLYGON, **properties):
    feature = {"type": "Feature", "geometry": geometry, "properties": {"identifier": "z"} | properties}
    return {"type": "FeatureCollection", "features": [feature]}


@pytest.fixture
def read(tmp_path):
    def read(document, *options):
        (tmp_path / "zones.json").write_text(json.dumps(document))
        return read_zones(tmp_path / "zones.json", *options)

    return read


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize("document", [ed269(), ed318(), ed318()["features"][0], POLYGON])
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda t: t.encode("utf-8-sig"),
        lambda t: t.encode("utf-16"),
        lambda t: gzip.compress(t.encode()),
    ],
)
def test_a_bare_polygon_is_closed_at_every_height_and_time(tmp_path, document, save):
    (tmp_path / "z").write_bytes(save(json.dumps(document)))
    (zone,) = read_zones(tmp_path / "z").zones
    assert [list(map(list, ring)) for ring in zone.rings] == SQUARE
    assert (zone.floor_m, zone.ceiling_m, zone.in_force(0, 10)) == (0, None, [(0, 10)])


def test_feet_are_turned_into_metres(read):
    layer = {"lower": 100, "upper": 400, "uom": "ft"}
    for document in (
        ed269({"lowerLimit": 100, "upperLimit": 400, "uomDimensions": "FT"}),
        ed318(POLYGON | {"layer": layer}),
    ):
        (zone,) = read(document).zones
        assert (zone.floor_m, zone.ceiling_m) == pytest.approx((30.48, 121.92))


def test_limits_above_the_sea_are_left_open_until_the_elevation_is_given(read):
    above_sea = {"lowerVerticalReference": "AMSL", "upperVerticalReference": "AMSL"}
    document = ed269({"lowerLimit": 500, "upperLimit": 560} | above_sea)
    unplaced, placed = read(document), read(document, 450)
    assert (unplaced.zones[0].floor_m, unplaced.zones[0].ceiling_m) == (0, None)
    assert "survey.elevation_m" in unplaced.notes[0]
    assert (placed.zones[0].floor_m, placed.zones[0].ceiling_m, placed.notes) == (50, 110, [])


@pytest.mark.parametrize(
    "document",
    [
        ed269({"horizontalProjection": {"type": "Circle", "center": [13.5, 52.4], "radius": 500}}),
        ed318({"type": "Point", "coordinates": [13.5, 52.4], "extent": {"subType": "Circle", "radius": 500}}),
    ],
)
def test_a_circle_is_held_whole(read, document):
    shape = shapely.Polygon(read(document).zones[0].rings[0])
    for bearing in range(0, 360, 7):
        inside, outside = (Geod(ellps="WGS84").fwd(13.5, 52.4, bearing, m)[:2] for m in (499.9, 502))
        assert shape.contains(shapely.Point(inside))
        assert not shape.contains(shapely.Point(outside))


def test_a_weekly_schedule_holds_between_its_dates_and_overnight(read):
    nights = {"day": ["SAT"], "startTime": "22:00:00.00+02:00", "endTime": "02:00:00.00+02:00"}
    when = [
        {
            "startDateTime": "2027-05-02T00:00:00+02:00",
            "endDateTime": "2027-05-12T00:00:00Z",
            "schedule": [nights],
        }
    ]
    for document in (ed269(applicability=when), ed318(limitedApplicability=when)):
        assert read(document).zones[0].in_force(at("2027-04-01T00:00Z"), at("2027-06-01T00:00Z")) == [
            (at("2027-05-02T00:00+02:00"), at("2027-05-02T02:00+02:00")),
            (at("2027-05-08T22:00+02:00"), at("2027-05-09T02:00+02:00")),
        ]


def test_only_unrestricted_and_permitted_zones_are_left_out(read):
    for kind in ("REQ_AUTHORISATION", "REQ_AUTHORIZATION", "CONDITIONAL", "something new"):
        assert read(ed269(restriction=kind)).zones
        assert read(ed318(type=kind)).zones
    assert not read(ed269(restriction="NO_RESTRICTION")).zones
    assert not read(ed318(type="NO_RESTRICTION")).zones
    assert not read(ed269(), None, ["z"]).zones
    with pytest.raises(InputError, match="names 'y', but it has no such zone"):
        read(ed269(), None, ["y"])


@pytest.mark.parametrize(
    ("document", "named"),
    [
        (ed269({"uomDimensions": "yards"}), "uomdimensions"),
        (ed269({"lowerLimit": 200, "upperLimit": 100}), "lower limit is above"),
        (ed269(applicability=[{"startDateTime": "soon"}]), "startdatetime"),
        (ed318({"type": "Point", "coordinates": [13.5, 52.4]}), "extent"),
        (ed318({"type": "LineString", "coordinates": SQUARE[0]}), "geometry"),
        (ed318({"type": "Polygon", "coordinates": [[[4e5, 5e6]] * 4]}), "coordinates"),
        (ed318(None), "geometry"),
        ({"zones": 3}, "features"),
    ],
)
def test_a_zone_that_cannot_be_read_is_refused_and_never_skipped(read, document, named):
    with pytest.raises(InputError, match=named):
        read(document)


@pytest.mark.parametrize(
    ("name", "volumes", "lowest_ceiling_m"),
    [
        ("ch_foca_ed318.json", 3, 99_999),
        ("ch_test_ed269.json", 9, 76.2),
        ("lu_shape_ed269_bom.json", 2, 120),
        ("riga_centre.geojson.gz", 51, 50),
    ],
)
def test_real_files(name, volumes, lowest_ceiling_m):
    zones = read_zones(real_data(f"uas-zones/{name}")).zones
    assert len(zones) == volumes
    assert min(zone.ceiling_m for zone in zones if zone.ceiling_m) == pytest.approx(lowest_ceiling_m)
