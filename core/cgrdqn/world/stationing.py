"""From traffic counts to a scenario: the busiest sites, with drones stationed over them."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
import tomlkit

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import Counts, SiteCounts
from cgrdqn.model.outcome import is_met, reachable_accuracy
from cgrdqn.model.settings import WEATHERS, WeatherName
from cgrdqn.world.layout import numbered
from cgrdqn.world.scenario import FORMAT, Scenario
from cgrdqn.world.world import World

_HEAD = f"""\
# Made from traffic counts. Edit it freely.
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
_LAYOUT = """\
# Sites, busiest first. hourly_vph is the typical day from midnight on, in vehicles an hour.
# Each drone circles a station over its site.

"""


@dataclass(frozen=True)
class Stationing:
    text: str
    """The scenario file."""
    watched: list[str]
    too_few_drones: list[str]
    no_position: list[str]


def station(counts: Counts, drones: int, drones_per_site: int) -> Stationing:
    """Watches as many of the busiest sites as can have `drones_per_site`, and deals the drones in turn."""
    mean_vph = {site.id: _mean_vph(site, counts) for site in counts.sites}
    ranked = sorted(counts.sites, key=lambda site: -mean_vph[site.id])
    placed = [site for site in ranked if site.lat is not None]
    if not placed:
        raise InputError("no site has a position. Give --position LAT,LON, or name the columns with --column")
    if drones < drones_per_site:
        raise InputError(f"{drones} drones are too few for one site at {drones_per_site} a site")
    watched = placed[: drones // drones_per_site]

    site_tables, drone_tables = tomlkit.aot(), tomlkit.aot()
    for site in watched:
        site_tables.append(_site_table(site, mean_vph[site.id]))
    for number, name in enumerate(numbered("d", drones)):
        drone_tables.append({"id": name} | _position(watched[number % len(watched)]))
    return Stationing(
        text=_HEAD
        + (_LONE_DRONES if drones < 2 * len(watched) else "")
        + _LAYOUT
        + tomlkit.dumps({"sites": site_tables, "drones": drone_tables}),
        watched=[site.id for site in watched],
        too_few_drones=[site.id for site in placed[len(watched) :]],
        no_position=[site.id for site in ranked if site.lat is None],
    )


def sites_within_reach(scenario: Scenario) -> dict[WeatherName, int]:
    """How many sites the whole fleet can hold at the threshold, at full load and the worst loss."""
    within_reach = {}
    for weather in WEATHERS:
        state = World(scenario.under(weather, max(scenario.conditions.loss)), seed=0).true_state()
        steady = state.with_drones(load=np.ones(len(state.drones.ids))).warmed_up
        within_reach[weather] = int(is_met(steady, reachable_accuracy(steady)).sum())
    return within_reach


def _mean_vph(site: SiteCounts, counts: Counts) -> float:
    """By the typical day, not the total, since sites may have been counted for different periods."""
    known = [vph for vph in site.hourly_vph if vph is not None]
    hours = (counts.end - counts.start).total_seconds() / 3600 + site.interval_min / 60
    return fmean(known) if known else site.vehicles / hours


def _position(site: SiteCounts) -> dict[str, float]:
    assert site.lat is not None
    assert site.lon is not None
    return {"lat": round(site.lat, 6), "lon": round(site.lon, 6)}


def _site_table(site: SiteCounts, mean_vph: float) -> tomlkit.items.Table:
    table = tomlkit.table()
    table.update({"id": site.id} | _position(site))
    known = [vph for vph in site.hourly_vph if vph is not None]
    if not known:
        table["traffic_vph"] = round(mean_vph, 1)
        return table
    table["hourly_vph"] = [round(min(known) if vph is None else vph) for vph in site.hourly_vph]
    if len(known) < len(site.hourly_vph):
        table["hourly_vph"].comment(
            f"{24 - len(known)} hours were never counted: the quietest known one is assumed."
        )
    return table
