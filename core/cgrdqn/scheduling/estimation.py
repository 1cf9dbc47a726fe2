"""From what drones have reported to the state that a scheduler sees.

The service and the offline world both decide through `estimate`, so they cannot drift apart.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.geodesy import displace
from cgrdqn.model.record import TrackRecord
from cgrdqn.model.settings import Rules
from cgrdqn.model.state import OUTLYING_POWER, Drones, FleetState, Sites, median_power_w
from cgrdqn.protocol.reports import REPORT_ATTEMPTS
from cgrdqn.scheduling.delivery import Deliveries, updated_record

_MAX_TREND_SLOTS = 3
_LINK_MEMORY_S = 180
_LINK_PRIOR_UPLOADS = 1
_MOST_NEW_UPLOADS = 20
MOST_POOLED_UPLOADS = 200
_MAX_DEAD_RECKONING_S = 10
_MAX_ACCELERATION_M_S2 = 1
"""Extrapolation is capped at this: a steady turn continues, but a sharp manoeuvre soon ends."""


@dataclass(frozen=True)
class Reports:
    """The latest report of each of N drones, in order of id. NaN is unknown."""

    ids: tuple[str, ...]
    position: Floats
    sensors: Bools
    unit_power_w: Floats
    battery_pct: Floats
    history: Floats
    """(N, 2, 4) the last two history entries, oldest first: slot, load, velocity north, velocity east."""
    uploads: Floats
    """(N, 2) running totals of uploads sent, and of those that never arrived."""
    backlog: Floats
    """The share of its queue that a drone's waiting frames fill. It adds to the load."""
    lost: Bools
    """Its bridge reports that it cannot hear the aircraft."""
    latched_level: Ints
    """The level that a bridged payload keeps when no lease comes. 0 for any other drone."""
    most_granted_w: Floats | float = 0
    """The most power that each drone has been leased in any slot."""


@dataclass(frozen=True)
class Links:
    """What is known of each drone's link and conduct, carried from one decision to the next."""

    totals: Floats
    """(N, 2) `Reports.uploads` as last seen."""
    recent: Floats
    """(N, 2) uploads sent and lost, exponentially decayed."""
    record: TrackRecord

    @staticmethod
    def fresh(drones: int) -> "Links":
        return Links(np.zeros((drones, 2)), np.zeros((drones, 2)), TrackRecord.blank(drones))

    def updated(self, reports: Reports, ended: Deliveries, elapsed_s: float) -> "Links":
        """Return these after the latest slot to have `ended`, `elapsed_s` since the last update."""
        new = reports.uploads - self.totals
        recent = self.recent * np.exp(-elapsed_s / _LINK_MEMORY_S) + new
        # A drone that has hardly uploaded is given the benefit of the fleet's loss.
        delivery = delivery_of(self.recent)
        loss = 1 - np.minimum(delivery, pooled_delivery(delivery, np.maximum(self.recent[:, 0], 0)))
        lease_loss = (1 - (1 - loss) ** 2) ** REPORT_ATTEMPTS
        record = updated_record(
            self.record, ended, new.clip(0, _MOST_NEW_UPLOADS), lease_loss, loss, reports.position, elapsed_s
        )
        return Links(reports.uploads, recent, record)


def delivery_of(recent: Floats) -> Floats:
    """Return (N,) the share of uploads delivered, from `Links.recent`, with a prior of one success."""
    sent, lost = np.maximum(recent, 0).T
    delivery: Floats = (1 - lost / (sent + _LINK_PRIOR_UPLOADS)).clip(0, 1)
    return delivery


def pooled_delivery(delivery: Floats, evidence: Floats) -> float:
    """Return the fleet's mean delivery, weighted by each drone's uploads up to a limit."""
    weight = np.minimum(evidence, MOST_POOLED_UPLOADS)
    return float(1 - (1 - delivery) @ weight / (weight.sum() + 1))


class Situation(NamedTuple):
    """A slot's inputs other than its drones."""

    slot: int
    slot_s: float
    sites: Sites
    confidence: Floats
    rules: Rules


def estimate(reports: Reports, links: Links, commanded: Ints, situation: Situation) -> FleetState:
    """Return the fleet as expected in the situation's slot. `commanded` is the previous slot's levels."""
    drones = _dead_reckoned(reports, links, commanded, situation)
    rules = _rules_less_held(situation.rules, reports, held_levels(reports, drones))
    return FleetState(drones, situation.sites, situation.confidence, rules)


def held_levels(reports: Reports, drones: Drones) -> Ints:
    """Return (N,) the levels at which silent drones may still be sensing. They use up K and power."""
    return reports.latched_level * drones.silent


def overclaiming(reports: Reports, held: Ints, rules: Rules) -> Bools:
    """Return (N,) whose power is not believed: more than it may hold, or an outlier that no cap would fit."""
    if not len(held):
        return np.zeros(0, np.bool_)
    unit_w, resource = reports.unit_power_w, np.array(rules.sensing.resource_by_level)
    usual_w = median_power_w(unit_w)
    outlying: Bools = unit_w > max(OUTLYING_POWER * usual_w, rules.limits.for_fleet_of(len(held))[1])
    if held.any():
        outlying |= unit_w * resource[held] > _held_power_w(reports, held, rules)
    return outlying


def _held_power_w(reports: Reports, held: Ints, rules: Rules) -> Floats:
    """Return (N,) the power set aside for each drone's held level: what it claims, up to one drone's worth.

    That is the most of what it has been leased, an equal share of the cap, and what the fleet's median drone
    draws at that level. The last two cover a payload that its bridge found already on.
    """
    max_active, max_power_w = rules.limits.for_fleet_of(len(held))
    resource, others_w = np.array(rules.sensing.resource_by_level)[held], reports.unit_power_w[held == 0]
    usual_w = resource * median_power_w(others_w) if len(others_w) else 0
    worth_w = np.maximum(np.maximum(reports.most_granted_w, usual_w), max_power_w / max(1, max_active))
    held_w: Floats = np.minimum(reports.unit_power_w * resource, worth_w)
    return held_w


def _rules_less_held(rules: Rules, reports: Reports, held: Ints) -> Rules:
    if not held.any():
        return rules
    max_active, max_power_w = rules.limits.for_fleet_of(len(held))
    held_w = float(_held_power_w(reports, held, rules).sum())
    return rules.with_limits(
        max_active=max(0, max_active - int(np.count_nonzero(held))),
        max_power_w=max(0.0, max_power_w - held_w),
    )


def _dead_reckoned(reports: Reports, links: Links, commanded: Ints, situation: Situation) -> Drones:
    """Return the drones with position and load carried forward from their last two reports."""
    slot, slot_s = situation.slot, situation.slot_s
    age_slots = np.nan_to_num(slot - reports.history[:, 1, 0], nan=np.inf)
    ahead_s = np.minimum(age_slots, _MAX_DEAD_RECKONING_S / slot_s)[:, None] * slot_s
    latest, change = np.nan_to_num(reports.history[:, 1, 1:]), reports.history[:, 1] - reports.history[:, 0]
    trend = np.nan_to_num(change[:, 1:] / change[:, :1]) * (change[:, :1] <= _MAX_TREND_SLOTS)
    acceleration = np.clip(trend[:, 1:] / slot_s, -_MAX_ACCELERATION_M_S2, _MAX_ACCELERATION_M_S2)
    load = np.maximum(0, latest[:, 0] + trend[:, 0] * ahead_s[:, 0] / slot_s)
    return Drones(
        ids=reports.ids,
        position=displace(reports.position, (latest[:, 1:] + acceleration * ahead_s / 2) * ahead_s),
        velocity_m_s=latest[:, 1:] + acceleration * ahead_s,
        sensors=reports.sensors,
        unit_power_w=reports.unit_power_w,
        battery_pct=reports.battery_pct,
        load=np.minimum(1, load + reports.backlog),
        load_trend=trend[:, 0],
        delivery=delivery_of(links.recent),
        delivery_evidence=np.maximum(links.recent[:, 0], 0),
        level=commanded,
        silent=reports.lost | (age_slots - 1 > situation.rules.limits.silent_after_slots),
        record=links.record,
    )
