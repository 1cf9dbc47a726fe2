"""From sites and a fleet to a scenario file: the busiest sites, with drones stationed over them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tomlkit

from cgrdqn.errors import InputError
from cgrdqn.inputs.fleet import FleetDrone
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.model.geodesy import pairs_within
from cgrdqn.model.outcome import is_met, reachable_accuracy
from cgrdqn.model.settings import MAX_SITES, WEATHERS, Sensing, WeatherName
from cgrdqn.scenario_builder.candidates import Candidate
from cgrdqn.world.placement import numbered
from cgrdqn.world.scenario import FORMAT, Scenario
from cgrdqn.world.world import World

REACH_M = 3 * Sensing().sigma_rgb_m
HEAD = f"""\
# Made by cgrdqn scenario. Edit it freely.
# For every setting, see: cgrdqn scenario --like reference --out reference.toml

format = {FORMAT}

[limits]
# max_active = 10       # K, the most drones sensing at once. Default: every drone.
# max_power_w = 300     # The cap on sensing power. Default: 30 W for each of max_active.
min_accuracy = 0.85

[conditions]            # Each episode draws one weather and one loss.
weather = ["day", "dusk", "night", "fog", "rain"]
loss = [0.0, 0.05, 0.10, 0.15]
# start = 2026-06-01T05:00:00+10:00   # Local time. With it, traffic and sun follow the clock from then on.

"""
_LONE_DRONES = """\
[airframe]
circle_radius_m = 5     # Some sites have one drone, which meets the threshold only from right overhead.

"""
_PLACEMENT_HEAD = """\
# Sites, busiest first. hourly_vph is the typical day from midnight on, in vehicles an hour.
# Each drone circles its station.

"""

_Table = dict[str, Any]


@dataclass(frozen=True)
class Stationing:
    text: str
    """The scenario file."""
    watched: list[str]
    too_few_drones: list[str]
    no_position: list[str]
    has_lone_drones: bool
    idle_drones: list[str]
    """Stationed out of reach of every site."""


def station_fleet(
    sites: Sequence[Candidate], fleet: int | Sequence[FleetDrone], drones_per_site: int, tables: str = ""
) -> Stationing:
    """Choose the sites to watch and station the drones. `tables` is TOML to put before the sites.

    Drones with a station keep it, and the sites in their reach are watched. The others add the busiest
    remaining sites, one per `drones_per_site`, and each goes to the watched site with the fewest drones.
    """
    placed = ranked_with_position(sites)
    if isinstance(fleet, int):
        drones: list[_Table] = [{"id": name} for name in numbered("d", fleet)]
    else:
        drones = [_drone_table(drone, placed) for drone in fleet]
    fixed, free = [d for d in drones if "lat" in d], [d for d in drones if "lat" not in d]
    in_reach, homes = _reach(fixed, placed)
    unwatched = [index for index in range(len(placed)) if index not in in_reach]
    watched = sorted([*in_reach, *unwatched[: len(free) // drones_per_site]])[:MAX_SITES]
    if not watched and fixed:
        raise InputError(f"no drone's station is within {REACH_M:g} m of a site")
    if not watched:
        raise InputError(f"{len(drones)} drones are too few for one site at {drones_per_site} a site")

    crew = Counter(homes.values())
    for drone in free:
        home = min(watched, key=crew.__getitem__)
        crew[home] += 1
        drone.update(placed[home].position)
    placement = {"sites": tomlkit.aot(), "drones": tomlkit.aot()}
    placement["sites"].extend(site_table(placed[index]) for index in watched)
    placement["drones"].extend(drones)
    has_lone_drones = any(crew[index] == 1 for index in watched)
    return Stationing(
        text=HEAD
        + tables
        + (_LONE_DRONES if has_lone_drones else "")
        + _PLACEMENT_HEAD
        + tomlkit.dumps(placement),
        watched=[placed[index].id for index in watched],
        too_few_drones=[placed[index].id for index in sorted(set(range(len(placed))) - set(watched))],
        no_position=without_position(sites),
        has_lone_drones=has_lone_drones,
        idle_drones=[drone["id"] for index, drone in enumerate(fixed) if index not in homes],
    )


def ranked_with_position(sites: Sequence[Candidate]) -> list[Candidate]:
    """Return the sites that have a position, busiest first. Raise InputError if none has."""
    if placed := sorted((site for site in sites if site.lat is not None), key=lambda site: -site.weight):
        return placed
    raise InputError(
        "no site has a position. Give --position LAT,LON or --sites FILE, or name the columns with --column"
    )


def without_position(sites: Sequence[Candidate]) -> list[str]:
    return [site.id for site in sorted(sites, key=lambda site: -site.weight) if site.lat is None]


def sites_within_reach(scenario: Scenario) -> dict[WeatherName, int]:
    """Return how many sites the fleet can hold in each standard weather, at full load and worst loss."""
    within_reach, standard = {}, scenario.model_copy(update={"weather": None, "tracks": None})
    for weather in WEATHERS:
        state = World(standard.under(weather, max(scenario.conditions.loss)), seed=0).true_state()
        count = len(state.drones.ids)
        steady = state.with_drones(load=np.ones(count)).warmed_up
        within_reach[weather] = int(is_met(steady, reachable_accuracy(steady)).sum())
    return within_reach


def _reach(drones: list[_Table], sites: list[Candidate]) -> tuple[set[int], dict[int, int]]:
    """Return the sites within reach of any of these drones, and each drone's nearest site, as indices."""
    if not drones:
        return set(), {}
    stations = np.array([(drone["lat"], drone["lon"]) for drone in drones])
    drone, site, distance_m = pairs_within(stations, np.array([(s.lat, s.lon) for s in sites]), REACH_M)
    nearest_last = np.argsort(-distance_m)
    nearest = dict(zip(drone[nearest_last].tolist(), site[nearest_last].tolist(), strict=True))
    return set(site.tolist()), nearest


def _drone_table(drone: FleetDrone, sites: list[Candidate]) -> _Table:
    table: _Table = {"id": drone.id}
    if drone.lat is not None:
        table |= {"lat": drone.lat, "lon": drone.lon}
    elif drone.site is not None:
        home = next((site for site in sites if site.id == drone.site), None)
        if not home:
            raise InputError(
                f"drone {quoted(drone.id)} is stationed at {quoted(drone.site)}, but the sites with "
                f"a position are {quoted(*(site.id for site in sites), most=6)}"
            )
        table |= home.position
    given = {"sensors": drone.sensors, "unit_power_w": drone.unit_power_w, "battery_pct": drone.battery_pct}
    return table | {name: value for name, value in given.items() if value is not None}


def site_table(site: Candidate) -> tomlkit.items.Table:
    table = tomlkit.table()
    given = {"name": site.name, "priority": site.priority, "radius_m": site.radius_m}
    table.update({"id": site.id} | site.position | {name: v for name, v in given.items() if v is not None})
    if site.legs:
        legs = tomlkit.array().multiline(True)
        for leg in site.legs:
            legs.append(fields := tomlkit.inline_table())
            fields.update(leg.model_dump(exclude_none=True))
        table["legs"] = legs
    known = [vph for vph in site.hourly_vph if vph is not None]
    if not known:
        table["traffic_vph"] = round(site.mean_vph or 0, 1)
        return table
    table["hourly_vph"] = [round(min(known) if vph is None else vph) for vph in site.hourly_vph]
    if len(known) < len(site.hourly_vph):
        table["hourly_vph"].comment(
            f"{24 - len(known)} hours were never counted: the quietest known one is assumed."
        )
    return table
