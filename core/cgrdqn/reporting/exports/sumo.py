"""The report as SUMO's turn counts, which its routeSampler.py reads."""

from collections import Counter, defaultdict
from datetime import datetime
from xml.etree import ElementTree

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.protocol.counting.count_report import CountReport, SiteReport
from cgrdqn.protocol.counting.counts import BIN_S
from cgrdqn.reporting.exports.plain_counts import Written, omissions, plain_counts
from cgrdqn.reporting.exports.sumo_network import Network
from cgrdqn.reporting.words import legible

Edges = tuple[str, ...]


def write_sumo(report: CountReport, with_estimates: bool, network: Network | None) -> Written:
    """Return the turn counts, in seconds from the start of the report."""
    intervals = defaultdict[datetime, Counter[Edges]](Counter)
    notes, lost, has_edges = omissions(report, with_estimates), dict[str, Counter[str]](), False
    for site in report.sites:
        paths = _paths(site, network)
        has_edges |= bool(paths)
        for start, counts in plain_counts(site, with_estimates).items():
            for code, vehicles in counts.items():
                if code in paths:
                    intervals[start][paths[code]] += vehicles
                elif vehicles:
                    lost.setdefault(site.site.id, Counter())[code] += vehicles
    if not has_edges:
        raise InputError(
            "no site's legs lie on the SUMO network's edges"
            if network
            else "no site's legs have sumo_in and sumo_out; add them, or give the SUMO network's file"
        )
    if any(len(edges) == 1 for counts in intervals.values() for edges in counts):
        notes.append("Some counts are of one edge, so give routeSampler this file as edge data too.")
    root = ElementTree.Element("data")
    said = [f"Second 0 is {report.since.isoformat()}.", *notes]
    if lost:
        vehicles = sum(codes.total() for codes in lost.values())
        said.append(f"Left out: {vehicles:,} vehicles whose movements have no edges.")
    root.extend(ElementTree.Comment(f" {note} ") for note in said)
    for start, by_edges in sorted(intervals.items()):
        begin_s = round((start - report.since).total_seconds())
        times = {"id": start.isoformat(), "begin": str(begin_s), "end": str(begin_s + BIN_S)}
        ElementTree.SubElement(root, "interval", times).extend(map(_element, by_edges, by_edges.values()))
    ElementTree.indent(root, "    ")
    notes += [
        f"Left out at {quoted(site)}, for want of edges: {codes.total():,} vehicles of {', '.join(codes)}."
        for site, codes in lost.items()
    ]
    return Written(ElementTree.tostring(root, "UTF-8", xml_declaration=True) + b"\n", notes)


def _element(edges: Edges, vehicles: int) -> ElementTree.Element:
    first, *others = map(legible, edges)
    if not others:
        return ElementTree.Element("edge", id=first, entered=str(vehicles))
    via = {"via": " ".join(others[:-1])} if others[:-1] else {}
    return ElementTree.Element("edgeRelation", {"from": first, "to": others[-1], **via}, count=str(vehicles))


def _paths(site: SiteReport, network: Network | None) -> dict[str, Edges]:
    """Return the edges of each movement that has them, by code."""
    arrivals, departures = {}, {}
    for leg, named in zip(site.site.legs, site.legs, strict=True):
        into, out_of = network.edges_of(site.site, leg) if network else (leg.sumo_in, leg.sumo_out)
        arrivals[named.approach], departures[named.exit] = into, out_of
    paths = {}
    for movement in site.movements:
        if (first := arrivals.get(movement.approach)) and (last := departures.get(movement.exit)):
            path = network.path(site.site, first, last) if network else tuple(dict.fromkeys([first, last]))
            if path:
                paths[movement.code] = path
    return paths
