from math import isnan

import pytest

from cgrdqn.inputs.tables.geometry import middle


@pytest.mark.parametrize(
    "text",
    [
        "MULTILINESTRING((0 0,2 0),(10 0,14 0))",
        '{"type": "MultiLineString", "coordinates": [[[0, 0], [2, 0]], [[10, 0], [14, 0]]]}',
    ],
)
def test_the_middle_of_several_lines_lies_on_one_of_them(text):
    assert middle(text) == (11, 0)  # 3 of their 6 units along: the gap between them has no length.


@pytest.mark.parametrize(
    "text",
    [
        "point(3 1)",
        "SRID=4326;POINT Z (3 1 40)",
        "MULTIPOINT (2 0, 4 2)",
        "LINESTRING (0 1, 1 1, 6 1)",
        "LINESTRING (3 1, 3 1)",
        "POLYGON ((0 0, 6 0, 6 2, 0 2, 0 0))",
        "POLYGON ((0 0, 6 0, 3 3))",
        "{'type': 'Point', 'coordinates': [3, 1]}",
        '{"coordinates": [3, 1], "bbox": [0, 0, 9, 9]}',
        '{"type": "LineString", "coordinates": [[0, 1, 40, null], [6, 1]]}',
        '{"type": "Feature", "geometry": {"type": "Point", "coordinates": [3, 1]}}',
        '{"type": "GeometryCollection", "geometries": [{"type": "Point", "coordinates": [3, 1]}]}',
    ],
)
def test_one_middle_written_many_ways(text):
    assert middle(text) == (3, 1)


@pytest.mark.parametrize(
    "text",
    [
        "High Street",
        "POINT (3)",
        "POINT (3 1",
        '{"type": "Point", "coordinates": [3]}',
        '{"type": "Point", "coordinates": null}',
        '{"type": "Circle", "coordinates": [3, 1]}',
        '{"type": 7, "coordinates": [3, 1]}',
        "MULTIPOLYGON " + "(" * 100_000 + "3 1" + ")" * 100_000,
        "GEOMETRYCOLLECTION (" * 100_000 + "POINT (3 1)" + ")" * 100_000,
        '{"type": "Polygon", "coordinates": ' + "[" * 100_000 + "3, 1" + "]" * 100_000 + "}",
        '{"type": "Polygon", "coordinates": ' + "[" * 100 + "3, 1" + "]" * 100 + "}",
    ],
    ids=lambda text: text[:40],
)
def test_a_malformed_or_deeply_nested_shape_has_no_middle(text):
    assert all(map(isnan, middle(text)))
