"""The network's input features: one row per drone, for a fleet of any size and order."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.outcome import site_accuracy
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.model.state import Drones, FleetState
from cgrdqn.scheduling.estimation import MOST_POOLED_UPLOADS, pooled_delivery

Scalar = TypeVar("Scalar", bound=np.generic)
Singles = NDArray[np.float32]

BASIC_FEATURES = {
    "eligible": (0, 1),
    "was_on": (0, 1),
    "level_before": (0, 3),
    "load": (0, 1),
    "load_trend": (-0.1, 0.1),
    "delivery": (0.5, 1),
    "delivery_doubt": (0, 1),
    "fleet_delivery": (0.7, 1),
    "fleet_delivery_doubt": (0, 0.5),
    "delivery_over_fleet": (-0.2, 0.2),
    "battery_to_spare_pct": (0, 80),
    "last_battery_to_spare_pct": (0, 0.6),
    "relative_unit_power": (0.5, 1.5),
    "has_rgb": (0, 1),
    "has_lidar": (0, 1),
    "confidence_rgb": (0.3, 1),
    "confidence_lidar": (0.6, 1),
    "speed_m_s": (0, 5),
    "closing_m_s": (-4, 4),
    "home_distance_sigmas": (0, 2),
    "cover_level_1": (0, 1.2),
    "cover_level_2": (0, 1.2),
    "cover_level_3": (0, 1.5),
    "cover_elsewhere": (0, 1),
    "cover_per_power": (0, 0.8),
    "home_relative_weight": (0.5, 2),
    "home_unmet_s": (0, 60),
    "home_margin_before": (-0.15, 0.1),
}
"""What the model-free baselines and the Gymnasium environment observe, and policy format 1 knew."""
STATE_FEATURES = BASIC_FEATURES | {
    "loss": (0, 0.7),
    "latest_loss": (0, 1),
    "unheard_share": (0, 0.2),
    "unheard_streak": (0, 3),
    "lease_miss_share": (0, 0.5),
    "dark_streak": (0, 3),
    "fleet_loss": (0, 0.5),
    "fleet_loss_spread": (0, 0.2),
    "fleet_unheard_share": (0, 0.08),
    "fleet_lease_miss_share": (0, 0.3),
}
PLAN_FEATURES = {
    "planned_on": (0, 1),
    "planned_level": (0, 3),
    "home_planned_margin": (-0.15, 0.1),
    "home_planned_power": (0, 9),
    "home_planned_but_cold": (0, 2),
    "home_power_to_save": (-3, 3),
    "spare_drones_a_site": (0, 2),
    "spare_power_a_site": (0, 4),
}
"""Each feature's name, in the network's order, and the range that is scaled to -1..1."""
NEIGHBOURS = 6


@dataclass(frozen=True)
class Features:
    state: Singles
    """(N, len(STATE_FEATURES))."""
    plan: Singles
    """(N, len(PLAN_FEATURES)) features of the plan: the best schedule if every drone were warm."""
    neighbours: Ints
    """(N, NEIGHBOURS): the strongest drones at a drone's home site, padded with the drone itself."""


class Scaling:
    """An ordered choice of features, each min-max scaled from its own range to -1..1."""

    def __init__(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        self.ranges = dict(ranges)
        self._low, high = np.array(list(ranges.values()), np.float32).reshape(-1, 2).T
        self._span = high - self._low

    def table(self, columns: Mapping[str, ArrayLike], count: int) -> Singles:
        """Return (count, features)."""
        table = np.empty((count, len(self.ranges)), np.float32)
        for column, name in zip(table.T, self.ranges, strict=True):
            column[:] = columns[name]
        scaled: Singles = np.minimum(np.maximum((table - self._low) / self._span, 0), 1) * 2 - 1
        return scaled


BASIC, STATE, PLAN = map(Scaling, (BASIC_FEATURES, STATE_FEATURES, PLAN_FEATURES))


class Encoder:
    """Computes `Features` from a fleet's state.

    A drone's home is the site that it sees best. Its cover is log(its miss chance) / log(the miss chance
    allowed), so a site is met at about the point where its drones' covers sum to 1.
    """

    def __init__(self, state: FleetState) -> None:
        self._state, self._warm = state, state.warmed_up
        coverage, allowed = self._warm.coverage, min(max(1 - state.rules.limits.min_accuracy, 1e-3), 0.999)
        self._pair_cover = np.log(np.maximum(1 - coverage.quality @ state.omega, 1e-3)) / math.log(allowed)
        self._ranked = (-self._pair_cover[:, TOP_LEVEL]).argsort(kind="stable")
        by_drone = self._ranked[coverage.drone[self._ranked].argsort(kind="stable")]
        self.placed = np.bincount(coverage.drone).nonzero()[0]
        """The drones that reach a site."""
        self.home_pair = by_drone[coverage.drone.searchsorted(self.placed)]
        self._home = self._spread(coverage.site[self.home_pair], len(state.drones.ids))
        self._unit_w = state.mean_unit_power_w

    def state_features(self, scaling: Scaling = STATE) -> Singles:
        state, drones, home = self._state, self._state.drones, self._home
        coverage, count = self._warm.coverage, len(home)
        cover = self._spread(self._pair_cover[self.home_pair], count)
        evidence = np.minimum(drones.delivery_evidence, MOST_POOLED_UPLOADS)
        fleet_delivery = pooled_delivery(drones.delivery, evidence)
        to_spare_pct = np.fmin(drones.battery_pct, 100) - state.rules.limits.battery_reserve_pct
        relative_power = drones.unit_power_w / self._unit_w
        columns: dict[str, ArrayLike] = {
            "eligible": state.eligible,
            "was_on": drones.level > 0,
            "level_before": drones.level,
            "load": drones.load,
            "load_trend": drones.load_trend,
            "delivery": drones.delivery,
            "delivery_doubt": (1 + evidence) ** -0.5,
            "fleet_delivery": fleet_delivery,
            "fleet_delivery_doubt": (1 + evidence.sum()) ** -0.5,
            "delivery_over_fleet": drones.delivery - fleet_delivery,
            "battery_to_spare_pct": to_spare_pct,
            "last_battery_to_spare_pct": to_spare_pct,
            "relative_unit_power": relative_power,
            "has_rgb": drones.sensors[:, 0],
            "has_lidar": drones.sensors[:, 1],
            "confidence_rgb": state.confidence[0],
            "confidence_lidar": state.confidence[1],
            "speed_m_s": np.hypot(*drones.velocity_m_s.T),
            "closing_m_s": self._closing_m_s(),
            "home_distance_sigmas": self._spread(coverage.distance_m[self.home_pair], count)
            / (state.sigma_m.sum() / 2),
            "cover_level_1": cover[:, 1],
            "cover_level_2": cover[:, 2],
            "cover_level_3": cover[:, 3],
            "cover_elsewhere": np.bincount(coverage.drone, self._pair_cover[:, 3], count) - cover[:, 3],
            "cover_per_power": cover[:, 1] / relative_power,
            "home_relative_weight": state.sites.weight[home] * len(state.sites.ids),
            "home_unmet_s": state.sites.unmet_s[home],
            "home_margin_before": self._home_margin(drones.level),
        }
        return scaling.table(columns | _record_columns(drones, evidence, fleet_delivery), count)

    def plan_features(self, planned: Ints, scaling: Scaling = PLAN) -> Singles:
        state, home, sites = self._state, self._home, len(self._state.sites.ids)
        units = state.power_w / self._unit_w
        power, power_before = (
            units[np.arange(len(home)), levels] for levels in (planned, state.drones.level)
        )
        cold = (planned > 0) & (state.drones.level == 0)
        at_home = [np.bincount(home, each, sites)[home] for each in (power, cold, power_before - power)]
        columns: dict[str, ArrayLike] = {
            "planned_on": planned > 0,
            "planned_level": planned,
            "home_planned_margin": self._home_margin(planned),
            "home_planned_power": at_home[0],
            "home_planned_but_cold": at_home[1],
            "home_power_to_save": at_home[2],
            "spare_drones_a_site": (state.max_active - np.count_nonzero(planned)) / sites,
            "spare_power_a_site": (state.max_power_w / self._unit_w - power.sum()) / sites,
        }
        return scaling.table(columns, len(home))

    def neighbours(self) -> Ints:
        coverage = self._warm.coverage
        pairs = self._ranked[self._state.eligible[coverage.drone[self._ranked]]]
        pairs = pairs[coverage.site[pairs].argsort(kind="stable")]
        site = coverage.site[pairs]
        rank = np.arange(len(pairs)) - site.searchsorted(site)
        near = rank < NEIGHBOURS
        strongest = np.full((len(self._state.sites.ids), NEIGHBOURS), -1)
        strongest[site[near], rank[near]] = coverage.drone[pairs[near]]
        table = strongest[self._home]
        return np.where(table >= 0, table, np.arange(len(table))[:, None])

    def _home_margin(self, levels: Ints) -> Floats:
        return site_accuracy(self._warm, levels)[self._home] - self._state.rules.limits.min_accuracy

    def _closing_m_s(self) -> Floats:
        drones = self._state.drones
        home = self._state.sites.position[self._home]
        north, east = ((home - drones.position + 180) % 360 - 180).T
        east = east * np.cos(np.radians(home[:, 0]))
        along = north * drones.velocity_m_s[:, 0] + east * drones.velocity_m_s[:, 1]
        closing: Floats = np.where(np.isnan(along), 0, along / np.maximum(np.hypot(north, east), 1e-9))
        return closing

    def _spread(self, values: NDArray[Scalar], count: int) -> NDArray[Scalar]:
        """Return a row for every drone: `values` for those that reach a site, zeros for the rest."""
        spread = np.zeros((count, *values.shape[1:]), values.dtype)
        spread[self.placed] = values
        return spread


def _record_columns(drones: Drones, evidence: Floats, fleet_delivery: float) -> dict[str, ArrayLike]:
    """Return the features of the track records. A silent or faulty drone says nothing about the others."""
    record = drones.record
    sound = ~drones.silent & (record.fault == 0)
    return {
        "loss": 1 - drones.delivery,
        "latest_loss": record.latest_uploads_lost / (record.latest_uploads + 1),
        "unheard_share": record.unheard / (record.slots + 1),
        "unheard_streak": record.unheard_streak,
        "lease_miss_share": record.leases_missed / (record.leases + 1),
        "dark_streak": record.dark_streak,
        "fleet_loss": 1 - fleet_delivery,
        "fleet_loss_spread": np.sqrt(
            (drones.delivery - fleet_delivery) ** 2 @ evidence / (evidence.sum() + 1)
        ),
        "fleet_unheard_share": record.unheard @ sound / (record.slots @ sound + 1),
        "fleet_lease_miss_share": record.leases_missed @ sound / (record.leases @ sound + 1),
    }
