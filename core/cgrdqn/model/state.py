"""A fleet at one slot, as arrays: what a scheduler sees, or what is true in the simulation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.geodesy import pairs_within
from cgrdqn.model.record import TrackRecord
from cgrdqn.model.settings import MODALITIES, ROUNDING, TOP_LEVEL, Modality, Rules, Sensing

OUTLYING_POWER = 5
"""As a multiple of the fleet's median unit power."""
_TRAFFIC_FLOOR = 0.05
_NO_RECORD = TrackRecord.blank(0)


@dataclass(frozen=True)
class Drones:
    """N drones, sorted by id. That order breaks ties."""

    ids: tuple[str, ...]
    position: Floats
    """(N, 2) latitude and longitude; NaN if unknown."""
    velocity_m_s: Floats
    """(N, 2) north and east."""
    sensors: Bools
    """(N, 2) has RGB, has LiDAR."""
    unit_power_w: Floats
    battery_pct: Floats
    """NaN if unknown."""
    load: Floats
    load_trend: Floats
    """The change in load per slot, over the recent history."""
    delivery: Floats
    delivery_evidence: Floats
    """The number of uploads that `delivery` was estimated from."""
    level: Ints
    """The level in the previous slot; 0 is off."""
    silent: Bools
    record: TrackRecord = _NO_RECORD
    """Blank if left out."""

    def __post_init__(self) -> None:
        if self.record is _NO_RECORD:
            object.__setattr__(self, "record", TrackRecord.blank(len(self.ids)))


@dataclass(frozen=True)
class Sites:
    ids: tuple[str, ...]
    position: Floats
    """(S, 2) latitude and longitude."""
    weight: Floats
    """Sums to 1."""
    unmet_s: Floats
    """How long each site has gone unmet."""


@dataclass(frozen=True)
class Coverage:
    """The P drone-site pairs in reach, ordered by drone. A drone reaches few sites, so P is about N."""

    drone: Ints
    site: Ints
    distance_m: Floats
    quality: Floats
    """(P, 4, 2) the sensing quality q, by level (0 is off) and modality."""

    def at(self, levels: Ints) -> Floats:
        """Return (P, 2) each pair's quality q under a schedule."""
        return self.quality[np.arange(len(self.drone)), levels[self.drone]]


@dataclass(frozen=True)
class FleetState:
    drones: Drones
    sites: Sites
    confidence: Floats
    """(2,) RGB and LiDAR."""
    rules: Rules

    @cached_property
    def max_active(self) -> int:
        return self.rules.limits.for_fleet_of(len(self.drones.ids))[0]

    @cached_property
    def max_power_w(self) -> float:
        return self.rules.limits.for_fleet_of(len(self.drones.ids))[1]

    @cached_property
    def low_battery(self) -> Bools:
        """(N,) drones under the battery reserve. An unknown (NaN) battery does not count as low."""
        return self.drones.battery_pct < self.rules.limits.battery_reserve_pct

    @cached_property
    def available(self) -> Bools:
        """(N,) drones that may be switched on: heard, with a position, and above the battery reserve."""
        available: Bools = ~(self.low_battery | self.drones.silent | np.isnan(self.drones.position[:, 0]))
        return available

    @cached_property
    def eligible(self) -> Bools:
        """(N,) drones that a scheduler may count on: available, and not benched for a fault."""
        return self.available & ~self.drones.record.benched

    @cached_property
    def resource(self) -> Ints:
        """(4,) uploads per slot and multiples of unit power, by level."""
        return np.array(self.rules.sensing.resource_by_level)

    @cached_property
    def power_w(self) -> Floats:
        """(N, 4) sensing power, by drone and level."""
        return self.drones.unit_power_w[:, None] * self.resource

    @cached_property
    def mean_unit_power_w(self) -> float:
        """Outliers are left out, so that one wild claim cannot reprice the fleet."""
        power_w = self.drones.unit_power_w
        usual_w = power_w[power_w <= OUTLYING_POWER * median_power_w(power_w)]
        return float(usual_w.sum() / len(usual_w))

    @cached_property
    def omega(self) -> Floats:
        """(2,) the modalities' shares in fusion."""
        return omega_of(self.confidence, self.rules.sensing)

    @cached_property
    def fitness(self) -> Floats:
        """(N,) the factor by which load and warm-up scale each drone's quality."""
        sensing, drones = self.rules.sensing, self.drones
        return load_factor(drones.load, sensing) * np.where(drones.level > 0, 1, sensing.warmup_factor)

    @cached_property
    def sigma_m(self) -> Floats:
        return np.array([self.rules.sensing.sigma_rgb_m, self.rules.sensing.sigma_lidar_m])

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints, Floats]:
        position, reach_m = self.drones.position, 3 * float(self.sigma_m.max())
        try:
            return pairs_within(position, self.sites.position, reach_m)
        except InputError:  # Too many pairs. Drones that cannot be used must not count against that limit.
            return pairs_within(
                np.where(self.eligible[:, None], position, np.nan), self.sites.position, reach_m
            )

    @cached_property
    def _full_quality(self) -> Floats:
        """(P, 4, 2) each pair's quality if its drone were warm and had no load."""
        sensing, drones = self.rules.sensing, self.drones
        drone, _, distance_m = self._pairs
        sigmas_away = distance_m[:, None] / self.sigma_m
        view = self.confidence * np.exp(-(sigmas_away**2) / 2) * (sigmas_away <= 3)
        view = np.where(drones.sensors[drone], view, view[:, ::-1])  # A lone sensor fills both channels.
        arrival = 1 - (1 - drones.delivery * ~drones.record.benched)[:, None] ** self.resource
        quality: Floats = (arrival * (0, *sensing.fidelity))[drone, :, None] * view[:, None, :]
        return quality

    @cached_property
    def coverage(self) -> Coverage:
        drone, site, distance_m = self._pairs
        return Coverage(drone, site, distance_m, self._full_quality * self.fitness[drone, None, None])

    def total_power_w(self, levels: Ints) -> float:
        return float(self.drones.unit_power_w @ self.resource[levels])

    def allows(self, levels: Ints) -> bool:
        return bool(
            levels.shape == self.eligible.shape
            and ((levels >= 0) & (levels <= TOP_LEVEL * self.available)).all()
            and np.count_nonzero(levels) <= self.max_active
            and self.total_power_w(levels) <= self.max_power_w + ROUNDING
        )

    def cut_to_allowed(self, levels: Ints, order: Ints) -> Ints:
        """Return `levels` cut to fit K and the power cap, serving the drones in `order`."""
        allowed, places, spare_w = np.zeros_like(self.drones.level), self.max_active, self.max_power_w
        for drone in order[(levels * self.eligible)[order] > 0].tolist():
            affordable = np.searchsorted(self.power_w[drone], spare_w + ROUNDING / 2, side="right") - 1
            if places and affordable > 0:
                allowed[drone] = min(levels[drone], affordable)
                places, spare_w = places - 1, spare_w - self.power_w[drone, allowed[drone]]
        return allowed

    def with_drones(self, **changes: Any) -> "FleetState":
        return replace(self, drones=replace(self.drones, **changes))

    @cached_property
    def warmed_up(self) -> "FleetState":
        """This state as if every drone had been on in the previous slot."""
        warm = self.with_drones(level=np.ones(len(self.drones.ids), np.int64))
        for same in ("_pairs", "_full_quality", "eligible", "omega"):
            warm.__dict__[same] = getattr(self, same)
        return warm


def median_power_w(unit_power_w: Floats) -> float:
    """Return the lower median, so that of two drones the one that claims more is the outlier."""
    return float(np.sort(unit_power_w)[(len(unit_power_w) - 1) // 2])


def load_factor(load: Floats, sensing: Sensing) -> Floats:
    """Return the share of its quality that a drone keeps under `load`."""
    return 1 - sensing.load_penalty * load**2


def omega_of(confidence: Floats, sensing: Sensing) -> Floats:
    """Return (2,) the modalities' shares in fusion, softmax(alpha * confidence)."""
    odds = np.exp(sensing.alpha * confidence)
    return odds / float(odds.sum())


def sensor_table(carried: Iterable[Sequence[Modality]]) -> Bools:
    """Return the (N, 2) `Drones.sensors` from the sensors that each drone carries."""
    return np.array([[m in sensors for m in MODALITIES] for sensors in carried], np.bool_).reshape(-1, 2)


def shares(weights: Floats) -> Floats:
    """Return the weights scaled to sum to 1; equal if all are 0."""
    total = float(weights.sum())
    return weights / total if total > 0 else np.full(len(weights), 1 / len(weights))


def site_weights(priority: Floats, traffic: Floats) -> Floats:
    """Return shares of priority times traffic. Traffic has a floor, so an empty road still counts."""
    traffic = shares(traffic)
    return shares(priority * np.maximum(traffic, _TRAFFIC_FLOOR * traffic.mean()))
