"""States of any size for the benchmarks, laid out as `district` is."""

import numpy as np

from cgrdqn.model.geodesy import displace
from cgrdqn.model.settings import Limits, WeatherName
from cgrdqn.world.placement import numbered, within_disc
from cgrdqn.world.scenario import DroneEntry, Grid, Scenario, SiteEntry


def grid(drones: int, weather: WeatherName, k_share: float = 0.5) -> Scenario:
    grid = Grid(sites=drones // 4, drones=drones)
    limits = Limits(max_active=round(drones * k_share))
    return Scenario(format=1, name="grid", grid=grid, limits=limits).under(weather, 0.1)


def chain(drones: int, weather: WeatherName) -> Scenario:
    """Sites 100 m apart on one line, so that all overlap and no part can be solved alone."""
    count = drones // 4
    sites = displace(np.tile([52.0, 13.0], (count, 1)), np.outer(np.arange(count), [0, 100.0]))
    stations = displace(sites[np.arange(drones) % count], within_disc(60, drones, np.random.default_rng(0)))
    return Scenario(
        format=1,
        name="chain",
        limits=Limits(max_active=drones // 2),
        sites=[SiteEntry(id=i, lat=a, lon=o) for i, (a, o) in zip(numbered("s", count), sites, strict=True)],
        drones=[
            DroneEntry(id=i, lat=a, lon=o) for i, (a, o) in zip(numbered("d", drones), stations, strict=True)
        ],
    ).under(weather, 0.1)
