"""Networks made by SUMO's netconvert, and the vehicles that its routeSampler makes from turn counts."""

import subprocess
import sys
from collections import Counter
from itertools import product
from xml.etree import ElementTree

import numpy as np

from cgrdqn.model.plane import on_earth, towards
from support.needs import program, sumo_tool


def network(folder, site, bearings, roundabout=False, options=()):
    """Leg i has edges `in{i}` and `out{i}`. They run through a node 20 m from the centre to 200 m."""
    places, edges, legs = {}, [], range(len(bearings))
    for i, bearing in enumerate(bearings):
        places |= {f"end{i}": 200 * towards(bearing), f"near{i}": 20 * towards(bearing)}
        edges += [(f"in{i}", f"end{i}", f"near{i}"), (f"out{i}", f"near{i}", f"end{i}")]
        if roundabout:
            edges.append((f"ring{i}", f"near{i}", f"near{(i - 1) % len(legs)}"))
        else:
            places["centre"] = 0j
            edges += [(f"stop{i}", f"near{i}", "centre"), (f"start{i}", "centre", f"near{i}")]
    positions = on_earth(site, np.array(list(places.values())))
    nodes = (
        f'<node id="{id}" x="{lon}" y="{lat}"/>' for id, (lat, lon) in zip(places, positions, strict=True)
    )
    (folder / "n.nod.xml").write_text(f"<nodes>{''.join(nodes)}</nodes>")
    lines = (f'<edge id="{id}" from="{start}" to="{end}" numLanes="2"/>' for id, start, end in edges)
    (folder / "n.edg.xml").write_text(f"<edges>{''.join(lines)}</edges>")
    files = ["-n", "n.nod.xml", "-e", "n.edg.xml", "-o", "city.net.xml"]
    run(folder, program("netconvert"), *files, "--proj.utm", "--xml-validation", "never", *options)
    return folder / "city.net.xml"


def sampled(folder, counts, legs):
    """Vehicles by quarter-hour, first leg and last, from SUMO's own routes between all the legs."""
    trips = (
        f'<trip id="{i}-{j}" depart="0" from="in{i}" to="out{j}"/>' for i, j in product(range(legs), repeat=2)
    )
    (folder / "trips.xml").write_text(f"<routes>{''.join(trips)}</routes>")
    files = ["-n", "city.net.xml", "-r", "trips.xml", "-o", "all.rou.xml"]
    run(folder, program("duarouter"), *files, "--xml-validation", "never", "--ignore-errors")
    (folder / "turns.xml").write_bytes(counts)
    run(folder, sys.executable, sumo_tool("routeSampler.py"), "-r", "all.rou.xml", "-t", "turns.xml")
    vehicles = Counter()
    for vehicle in ElementTree.parse(folder / "out.rou.xml").iter("vehicle"):
        first, *_, last = vehicle.find("route").get("edges").split()
        vehicles[float(vehicle.get("depart")) // 900, int(first[2:]), int(last[3:])] += 1
    return vehicles


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
