"""Junctions built and driven by SUMO, with the true counts taken from its route output."""

import math
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

ORIGIN = (52.5, 13.4)
CROSS = {"SB": 0, "WB": 90, "NB": 180, "EB": 270}
TYPES = """<vTypeDistribution id="mix"><vType id="car" probability="0.86"/>
<vType id="truck" vClass="truck" probability="0.08"/><vType id="bus" vClass="bus" probability="0.03"/>
<vType id="motorcycle" vClass="motorcycle" probability="0.03"/></vTypeDistribution>"""
Key = tuple[int, str, str]
"""A bin, and the approaches of the legs by which a vehicle came and left."""


@dataclass(frozen=True)
class Junction:
    legs: dict[str, float] = field(default_factory=CROSS.copy)
    """Bearings, by the name of the approach."""
    vph: float = 300
    """On each approach."""
    lanes: int = 1
    control: str = "priority"
    ring_m: float = 0
    median_m: float = 0
    speed_m_s: float = 13.9
    exit_speed_m_s: float | None = None
    """A bottleneck, 120 m along each exit."""
    no_entry: tuple[str, ...] = ()
    no_exit: tuple[str, ...] = ()
    lefthand: bool = False
    u_turns: bool = False


def simulate(
    junction: Junction, folder: Path, seed: int, duration_s: int, step_s: float = 0.5
) -> Counter[Key]:
    """Write `fcd.xml` in metres from the centre, and return the vehicles that entered the junction."""
    folder.mkdir(parents=True, exist_ok=True)
    _network(junction, folder)
    (folder / "flows.xml").write_text(f"<routes>{TYPES}{''.join(_flows(junction, duration_s))}</routes>")
    _run(
        f"sumo -n net.xml -r flows.xml --seed {seed} --end {duration_s} --step-length {step_s} "
        "--fcd-output fcd.xml --fcd-output.attributes x,y,type --time-to-teleport -1 --collision.action none "
        "--vehroute-output routes.xml --vehroute-output.exit-times --vehroute-output.write-unfinished",
        folder,
    )
    truth = Counter[Key]()
    for route in ElementTree.parse(folder / "routes.xml").iter("route"):
        edges, left_s = route.attrib["edges"].split(), route.attrib["exitTimes"].split()
        if left_s and float(left_s[0]) >= 0:
            truth[int(float(left_s[0]) // 900), edges[0].split("_")[0], edges[-1].split("_")[0]] += 1
    return truth


def _network(junction: Junction, folder: Path) -> None:
    def point(bearing_deg: float, out_m: float, right_m: float = 0) -> str:
        at = complex(out_m, -right_m) * math.e ** (1j * math.radians(90 - bearing_deg))
        return f"{at.real:.2f},{at.imag:.2f}"

    def node(name: str, at: str, control: str = "priority") -> None:
        nodes.append('<node id="{}" x="{}" y="{}" type="{}"/>'.format(name, *at.split(","), control))

    def edge(name: str, ends: tuple[str, str], speed_m_s: float, *shape: str, priority: int = 1) -> None:
        edges.append(
            f'<edge id="{name}" from="{ends[0]}" to="{ends[1]}" numLanes="{junction.lanes}" '
            f'speed="{speed_m_s}" priority="{priority}"'
            + (f' shape="{" ".join(shape)}"/>' if shape else "/>")
        )

    nodes, edges, ring_m = list[str](), list[str](), junction.ring_m
    side_m, speed_m_s = junction.median_m / 2 * (-1 if junction.lefthand else 1), junction.speed_m_s
    if not ring_m:
        node("centre", "0,0", junction.control)
    for name, bearing in junction.legs.items():
        inner = f"{name}_ring" if ring_m else "centre"
        if ring_m:
            node(inner, point(bearing, ring_m))
        if name not in junction.no_entry:
            node(f"{name}_source", point(bearing, 300, -side_m))
            shape = point(bearing, 300, -side_m), point(bearing, ring_m, -side_m)
            edge(f"{name}_in", (f"{name}_source", inner), speed_m_s, *shape)
        if name not in junction.no_exit:
            node(f"{name}_neck", point(bearing, 120 + ring_m, side_m))
            node(f"{name}_sink", point(bearing, 300, side_m))
            shape = point(bearing, ring_m, side_m), point(bearing, 120 + ring_m, side_m)
            edge(f"{name}_out", (inner, f"{name}_neck"), speed_m_s, *shape)
            edge(f"{name}_away", (f"{name}_neck", f"{name}_sink"), junction.exit_speed_m_s or speed_m_s)
    way = 1 if junction.lefthand else -1
    around = sorted(junction.legs.items(), key=lambda leg: way * leg[1]) if ring_m else []
    for (name, bearing), (following, next_bearing) in zip(around, around[1:] + around[:1], strict=True):
        arc_deg = way * (way * (next_bearing - bearing) % 360)
        arc = (point(bearing + arc_deg * step / 10, ring_m) for step in range(11))
        edge(f"{name}_arc", (f"{name}_ring", f"{following}_ring"), 9, *arc, priority=9)
    (folder / "nodes.xml").write_text(f"<nodes>{''.join(nodes)}</nodes>")
    (folder / "edges.xml").write_text(f"<edges>{''.join(edges)}</edges>")
    _run(
        "netconvert -n nodes.xml -e edges.xml -o net.xml --offset.disable-normalization "
        f"--lefthand {junction.lefthand} --no-turnarounds {not junction.u_turns}",
        folder,
    )


def _flows(junction: Junction, duration_s: int) -> list[str]:
    flows = []
    for name in sorted(junction.legs.keys() - set(junction.no_entry)):
        shares = {
            other: 0.3 if other == name else 3 if abs((bearing - junction.legs[name]) % 360 - 180) < 30 else 1
            for other, bearing in junction.legs.items()
            if other not in junction.no_exit and (other != name or junction.u_turns)
        }
        flows += [
            f'<flow id="{name}{other}" type="mix" from="{name}_in" to="{other}_away" end="{duration_s}" '
            f'probability="{junction.vph / 3600 * share / sum(shares.values())}" departLane="best" '
            'departSpeed="max"/>'
            for other, share in shares.items()
        ]
    return flows


def _run(command: str, folder: Path) -> None:
    done = subprocess.run(
        [*command.split(), "-X", "never"], cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SystemExit(f"{command}\n{done.stderr}")
