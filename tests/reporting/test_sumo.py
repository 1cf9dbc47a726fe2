from itertools import permutations
from xml.etree import ElementTree

import pytest

from cgrdqn.errors import InputError
from cgrdqn.reporting import build_report, write
from cgrdqn.reporting.forms import WriteOptions
from support.counted import BERLIN, junction, numbered_bin, quarter
from support.sumo_routes import network, sampled

CROSSROADS = (8, 95, 183, 270)


def report_on(site):
    """The second of its three quarter-hours was not watched."""
    bins = [numbered_bin(site, quarter(28)), numbered_bin(site, quarter(30), times=2)]
    return build_report([site], bins, quarter(28), quarter(31), BERLIN)


@pytest.mark.parametrize(
    ("bearings", "roundabout", "options", "is_named"),
    [
        (CROSSROADS, False, (), True),
        ((0, 70, 130, 200, 280), False, ("--lefthand",), False),
        ((20, 110, 200), True, (), False),
    ],
    ids=["named edges", "five legs on the left, by position", "roundabout, by position"],
)
def test_route_sampler_reproduces_the_counts(tmp_path, bearings, roundabout, options, is_named):
    legs = range(len(bearings))
    edges = [{"sumo_in": f"stop{i}", "sumo_out": f"start{i}"} for i in legs]
    site = junction(bearings=bearings, legs=edges if is_named else None)
    net = network(tmp_path, site, bearings, roundabout, options)
    counts = write(report_on(site), "sumo", WriteOptions(network=None if is_named else net)).content
    assert sampled(tmp_path, counts, len(legs)) == {
        (number, i, j): times * (10 * (i + 1) + j)
        for number, times in ((0, 1), (2, 2))
        for i, j in permutations(legs, 2)
    }


def test_a_plain_road_on_one_edge_is_edge_data():
    legs = [{"sumo_in": "south", "sumo_out": "north"}, {"sumo_in": "north", "sumo_out": "south"}]
    content, notes = write(report_on(junction(bearings=(0, 180), legs=legs)), "sumo")
    edges = ElementTree.fromstring(content)[0].iter("edge")
    assert {edge.get("id"): edge.get("entered") for edge in edges} == {"south": "11", "north": "20"}
    assert "as edge data too" in notes[-1]


def test_a_leg_that_the_network_lacks_is_left_out_and_named(tmp_path):
    site = junction(bearings=CROSSROADS)
    options = WriteOptions(network=network(tmp_path, site, CROSSROADS[:3]))
    assert "576 vehicles of NBL, SBR, EBL, EBT, EBR, WBT" in write(report_on(site), "sumo", options).notes[-1]
    with pytest.raises(InputError, match="no site's legs lie on"):
        write(report_on(junction(lat=52.5)), "sumo", options)
    with pytest.raises(InputError, match="has no edge 'gone'"):
        write(report_on(junction(legs=[{"sumo_in": "gone"}] * 4)), "sumo", options)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "add them, or give the SUMO network"),
        ("", "not a whole SUMO network"),
        ("<routes/>", "expected <net>"),
        ('<net><location projParameter="!"/></net>', "no geographic projection"),
        ('<net><location projParameter="+proj=x" netOffset="0,0"/></net>', "not as netconvert writes"),
        ('<net><edge id="a"><lane shape="1,nan"/></edge></net>', "not as netconvert writes"),
        ('<!DOCTYPE net [<!ENTITY a "b">]><net/>', "DOCTYPE"),
        ("<net>" * 30, "nested too deeply"),
    ],
)
def test_without_edges_the_cause_is_named(tmp_path, text, cause):
    (path := tmp_path / "city.net.xml").write_text(text or "")
    with pytest.raises(InputError, match=cause):
        write(report_on(junction()), "sumo", WriteOptions(network=None if text is None else path))
