"""One episode's sites and drones, drawn from a scenario."""

from dataclasses import dataclass

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.model.geodesy import displace
from cgrdqn.model.state import sensor_table
from cgrdqn.world.scenario import DroneEntry, Grid, Scenario, SiteEntry


@dataclass(frozen=True)
class Placement:
    sites: tuple[SiteEntry, ...]
    site_position: Floats
    drone_ids: tuple[str, ...]
    station: Floats
    """(N, 2) what each drone circles, or else its dock."""
    sensors: Bools
    unit_power_w: Floats
    battery_pct: Floats
    circle_radius_m: float
    turn_rad_s: Floats
    """(N,) signed, so that drones circle both ways."""
    phase_rad: Floats

    def flight(self, time_s: float) -> tuple[Floats, Floats]:
        """Return (N, 2) positions, and (N, 2) velocities north and east."""
        angle = self.phase_rad + self.turn_rad_s * time_s
        north_m, east_m = self.circle_radius_m * np.cos(angle), self.circle_radius_m * np.sin(angle)
        velocity_m_s = np.column_stack([-east_m, north_m]) * self.turn_rad_s[:, None]
        return displace(self.station, np.column_stack([north_m, east_m])), velocity_m_s


def draw_sites(scenario: Scenario, rng: np.random.Generator) -> tuple[SiteEntry, ...]:
    """Return the sites that `draw_placement` would lay out from the same generator."""
    return _draw_grid(scenario.grid, rng)[0] if scenario.grid else scenario.sites


def draw_placement(scenario: Scenario, rng: np.random.Generator) -> Placement:
    sites, unordered = _draw_grid(scenario.grid, rng) if scenario.grid else (scenario.sites, scenario.drones)
    if scenario.docks:
        docked = ((name, dock) for dock in scenario.docks for name in dock.drone_ids)
        unordered = tuple(DroneEntry(id=name, lat=dock.lat, lon=dock.lon) for name, dock in docked)
    if not unordered:
        raise InputError(
            f"{scenario.name}: it has a [survey] but no [[docks]] to fly from. `cgrdqn size` can place them"
        )
    drones, airframe = sorted(unordered, key=lambda drone: drone.id), scenario.airframe

    def given_or_drawn(field: str) -> Floats:
        given = np.array([getattr(drone, field) for drone in drones], dtype=float)
        low, high = getattr(airframe, field)
        return np.where(np.isnan(given), rng.uniform(low, high, len(drones)), given)

    return Placement(
        sites=sites,
        site_position=np.array([(site.lat, site.lon) for site in sites]),
        drone_ids=tuple(drone.id for drone in drones),
        station=np.array([(drone.lat, drone.lon) for drone in drones]),
        sensors=sensor_table(drone.sensors or airframe.sensors for drone in drones),
        unit_power_w=given_or_drawn("unit_power_w"),
        battery_pct=given_or_drawn("battery_pct"),
        circle_radius_m=airframe.circle_radius_m,
        turn_rad_s=rng.choice([-2, 2], len(drones)) * np.pi / rng.uniform(*airframe.circle_s, len(drones)),
        phase_rad=rng.uniform(0, 2 * np.pi, len(drones)),
    )


def within_disc(radius_m: float | Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return (count, 2) offsets north and east, uniform over a disc."""
    distance_m, angle = radius_m * np.sqrt(rng.random(count)), rng.uniform(0, 2 * np.pi, count)
    return np.column_stack([distance_m * np.cos(angle), distance_m * np.sin(angle)])


def numbered(prefix: str, count: int) -> list[str]:
    """Return `count` ids, zero-padded so that they sort in numerical order."""
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]


def _draw_grid(grid: Grid, rng: np.random.Generator) -> tuple[tuple[SiteEntry, ...], tuple[DroneEntry, ...]]:
    columns = int(np.ceil(np.sqrt(grid.sites)))
    offsets_m = np.column_stack(np.divmod(np.arange(grid.sites), columns)) * grid.spacing_m
    offsets_m = offsets_m + rng.uniform(-grid.jitter_m, grid.jitter_m, offsets_m.shape)
    sites = displace(np.tile([grid.lat, grid.lon], (grid.sites, 1)), offsets_m)
    homes = sites[np.arange(grid.drones) % grid.sites]
    stations = displace(homes, within_disc(grid.station_radius_m, grid.drones, rng))
    return (
        tuple(
            SiteEntry(id=name, lat=lat, lon=lon, traffic_vph=grid.traffic_vph)
            for name, (lat, lon) in zip(numbered("s", grid.sites), sites, strict=True)
        ),
        tuple(
            DroneEntry(id=name, lat=lat, lon=lon)
            for name, (lat, lon) in zip(numbered("d", grid.drones), stations, strict=True)
        ),
    )
