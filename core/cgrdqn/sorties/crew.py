"""How many drones a site calls for in some weather, by the sensing model's marginal gain."""

from datetime import UTC, datetime

import numpy as np

from cgrdqn.model.geodesy import displace
from cgrdqn.model.outcome import is_met, site_accuracy
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.model.state import Drones, FleetState, Sites, sensor_table
from cgrdqn.model.weather import confidence_in, with_sun
from cgrdqn.sorties.problem import Problem

LARGEST_CREW = 6
_LEAST_GAIN = 0.02
_STATION_OFFSET_M = (5, 9, 13, 13, 15, 18)
"""How far from the site each further drone hovers, about."""


def crew_gains(problem: Problem, time_s: float) -> list[float]:
    """Return the accuracy that each drone adds to a site, until it is met or one more would add little."""
    site, limits = problem.sites[0], problem.rules.limits
    weather = with_sun(problem.weather_at(time_s), site.lat, site.lon, datetime.fromtimestamp(time_s, UTC))
    here = np.zeros((LARGEST_CREW, 2))
    ones = np.ones(LARGEST_CREW)
    drones = Drones(
        ids=tuple(map(str, range(LARGEST_CREW))),
        position=displace(here, np.column_stack([_STATION_OFFSET_M, 0 * ones])),
        velocity_m_s=here,
        sensors=sensor_table([problem.airframe.sensors] * LARGEST_CREW),
        unit_power_w=ones,
        battery_pct=100 * ones,
        load=ones,
        load_trend=0 * ones,
        delivery=ones - problem.loss,
        delivery_evidence=np.inf * ones,
        level=np.full(LARGEST_CREW, TOP_LEVEL),
        silent=np.zeros(LARGEST_CREW, np.bool_),
    )
    watched = Sites((site.id,), here[:1], ones[:1], 0 * ones[:1])
    state = FleetState(drones, watched, confidence_in(weather, problem.confidence), problem.rules)
    gains: list[float] = []
    for size in range(1, min(LARGEST_CREW, limits.max_active or LARGEST_CREW) + 1):
        accuracy = site_accuracy(state, TOP_LEVEL * (np.arange(LARGEST_CREW) < size))
        gain = float(accuracy[0]) - sum(gains)
        if gains and gain < _LEAST_GAIN:
            break
        gains.append(gain)
        if is_met(state, accuracy)[0]:
            break
    return gains
