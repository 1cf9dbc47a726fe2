"""The sites that a new scenario could watch, gathered from counts, a site file and tracks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.reader import CountFile, SiteCounts
from cgrdqn.inputs.sites import ListedSite
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.inputs.tracks.reader import Tracks
from cgrdqn.model.site import DEFAULT_RADIUS_M, DEFAULT_TRAFFIC_VPH, Leg
from cgrdqn.scenario_builder.hotspots import densest_places
from cgrdqn.world.placement import numbered
from cgrdqn.world.scenario import SiteEntry
from cgrdqn.world.track_replay import TrackReplay

_SHORT_S = 60


@dataclass(frozen=True)
class Candidate:
    id: str
    lat: float | None
    lon: float | None
    mean_vph: float | None = None
    hourly_vph: tuple[float | None, ...] = ()
    """None for an hour that was never counted. Empty without a typical day."""
    priority: float | None = None
    radius_m: float | None = None
    name: str | None = None
    legs: tuple[Leg, ...] = ()

    @property
    def weight(self) -> float:
        return (1 if self.priority is None else self.priority) * (self.mean_vph or 0)

    @property
    def position(self) -> dict[str, float]:
        assert self.lat is not None
        assert self.lon is not None
        return {"lat": round(self.lat, 6), "lon": round(self.lon, 6)}


def gather_candidates(
    counts: CountFile | None, listed: Sequence[ListedSite], tracks: Tracks | None, most_proposed: int
) -> tuple[list[Candidate], list[str]]:
    """Return the sites, each with its traffic, and notes on what was assumed."""
    notes: list[str] = []
    sites = [
        Candidate(s.id, s.lat, s.lon, s.traffic_vph, (), s.priority, s.radius_m, s.name, s.legs)
        for s in listed
    ]
    if counts:
        counted = [_from_counts(site) for site in counts.sites]
        sites = _joined(counted, sites, notes) if sites else counted
    if tracks and not sites:
        places = densest_places(tracks, most_proposed).tolist()
        ids = numbered("s", len(places))
        sites = [Candidate(name, *place) for name, place in zip(ids, places, strict=True)]
        notes.append("The sites are proposed where the tracks' traffic is densest.")
    if tracks:
        sites = _with_tracked_flows(sites, tracks, notes, must_meet=bool(counts or listed))
    if unknown := [site.id for site in sites if site.mean_vph is None]:
        known_vph = [site.mean_vph for site in sites if site.mean_vph is not None]
        usual_vph = median(known_vph or [DEFAULT_TRAFFIC_VPH])
        notes.append(
            f"No traffic is known at {quoted(*unknown, most=6)}: {usual_vph:,.0f} an hour is assumed."
        )
        sites = [replace(site, mean_vph=usual_vph) if site.mean_vph is None else site for site in sites]
    return sites, notes


def _from_counts(site: SiteCounts) -> Candidate:
    has_typical_day = any(vph is not None for vph in site.hourly_vph)
    return Candidate(
        site.id, site.lat, site.lon, site.mean_vph, site.hourly_vph if has_typical_day else (), name=site.name
    )


def _joined(counts: list[Candidate], listed: list[Candidate], notes: list[str]) -> list[Candidate]:
    """Join the two by id. The site file describes the place, and the counts give its traffic."""
    by_id = {site.id: site for site in counts}
    # A spreadsheet turns 0970 into 970. Such spellings match only where just one site could be meant.
    spellings = [Counter(_loose_id(site.id) for site in sites) for sites in (counts, listed)]
    loosely = {
        _loose_id(site.id): site
        for site in counts
        if all(each[_loose_id(site.id)] == 1 for each in spellings)
    }
    pairs = [(site, by_id.get(site.id) or loosely.get(_loose_id(site.id))) for site in listed]
    if len(counts) == len(listed) == 1 and counts[0].lat is None:
        pairs = [(listed[0], counts[0])]
    matched = {match.id for _, match in pairs if match}
    if not matched:
        raise InputError(
            f"the counts and the sites share no id: the counts have {quoted(*by_id, most=4)}, "
            f"and the sites {quoted(*(site.id for site in listed), most=4)}"
        )
    if others := [site for site in counts if site.id not in matched]:
        notes.append(f"Counted, but not in the site file: {quoted(*(site.id for site in others), most=6)}.")
    return [
        *(
            replace(site, mean_vph=m.mean_vph, hourly_vph=m.hourly_vph, name=site.name or m.name)
            if m
            else site
            for site, m in pairs
        ),
        *others,
    ]


def _loose_id(name: str) -> str:
    return name.casefold().lstrip("0")


def _with_tracked_flows(
    sites: list[Candidate], tracks: Tracks, notes: list[str], must_meet: bool
) -> list[Candidate]:
    """Return the sites with their flows measured from the tracks, except those that have a typical day."""
    placed = tuple(
        SiteEntry(id=f"{number}", radius_m=site.radius_m or DEFAULT_RADIUS_M, **site.position)
        for number, site in enumerate(sites)
        if site.lat is not None
    )
    if not placed:
        return sites
    flows_vph = TrackReplay(tracks, placed).mean_flow_vph.tolist()
    flow_vph = {sites[int(entry.id)].id: flow for entry, flow in zip(placed, flows_vph, strict=True)}
    if must_meet and not any(flow_vph.values()):
        lat, lon = tracks.position[len(tracks.position) // 2]
        raise InputError(
            f"no tracked vehicle comes to any site or leaves it. The tracks are near {lat:.4f},{lon:.4f}"
        )
    if tracks.duration_s < _SHORT_S:
        notes.append("The tracks are shorter than a cycle of traffic lights, so their flows are rough.")
    if empty := [name for name, flow in flow_vph.items() if not flow]:
        notes.append(f"No tracked vehicle passes {quoted(*empty, most=6)}.")
    return [
        site if site.hourly_vph else replace(site, mean_vph=flow_vph.get(site.id, site.mean_vph))
        for site in sites
    ]
