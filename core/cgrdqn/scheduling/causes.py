"""Why each unmet site is unmet, and why a drone cannot be used."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.outcome import is_met, reachable_accuracy, site_accuracy
from cgrdqn.model.record import Fault, TrackRecord
from cgrdqn.model.settings import TOP_LEVEL, Confidence
from cgrdqn.model.state import FleetState
from cgrdqn.model.weather import as_array
from cgrdqn.protocol.faults import FAULT_WORDS, FaultKind
from cgrdqn.protocol.schedule import Cause, Reason

_MOST_NAMED = 3
FAULT_KINDS: dict[int, FaultKind] = {Fault.NOT_RUNNING: "not_running", Fault.NO_UPLOADS: "no_uploads"}


class Diagnosis(NamedTuple):
    cause: Cause | None = None
    detail: str | None = None


def fault_in_words(fault: float) -> str:
    return FAULT_WORDS[FAULT_KINDS[int(fault)]]


def why_unusable(state: FleetState, drone: int) -> tuple[Reason, str]:
    """Return why a drone is not eligible."""
    drones = state.drones
    if drones.silent[drone]:
        return "silent", "it has not reported lately"
    if state.low_battery[drone]:
        return "low_battery", f"its battery, at {drones.battery_pct[drone]:.1f} %, is under the reserve"
    if not state.available[drone]:
        return "no_position", "its position is unknown"
    wait_s = drones.record.retry_in_s[drone]
    when = f"in {wait_s:.0f} s" if wait_s > 0 else "when a place is spare"
    return "faulty", f"{fault_in_words(drones.record.fault[drone])}. It will be tried again {when}"


def diagnose(
    warm: FleetState, levels: Ints, best: Floats, unmet: Bools, held_off: Mapping[str, str]
) -> dict[int, Diagnosis]:
    """Return each unmet site's cause: the handicap that must be lifted for the site to be met."""
    if not unmet.any():
        return {}
    out_of_reach = ~is_met(warm, best)
    found = _for_want_of_drones(warm, unmet & out_of_reach, held_off)
    healthy = warm.with_drones(load=np.zeros(len(levels)), delivery=np.ones(len(levels)))
    clear_day = replace(healthy, confidence=np.maximum(warm.confidence, as_array(Confidence())))
    ladder: list[tuple[Cause, Bools]] = [
        ("no_drone_in_reach", ~is_met(warm, reachable_accuracy(clear_day))),
        ("weather", ~is_met(warm, reachable_accuracy(healthy))),
        ("link_or_load", out_of_reach),
        ("warming_up", is_met(warm, site_accuracy(warm, levels))),
    ]
    for site in set(np.flatnonzero(unmet).tolist()) - found.keys():
        handicaps = [cause for cause, holds in ladder if holds[site]]
        found[site] = Diagnosis(handicaps[0] if handicaps else _binding_limit(warm, levels, site))
    return found


def _for_want_of_drones(warm: FleetState, sites: Bools, held_off: Mapping[str, str]) -> dict[int, Diagnosis]:
    """Diagnose those of `sites` that could be met if the unusable drones were back at their posts."""
    drones, missing = warm.drones, ~warm.eligible
    if not (sites.any() and missing.any()):
        return {}
    whole = warm.with_drones(
        position=np.where(
            missing[:, None] & ~np.isnan(drones.record.post), drones.record.post, drones.position
        ),
        battery_pct=np.full(len(missing), np.nan),
        delivery=np.where(missing, 1, drones.delivery),
        silent=np.zeros_like(missing),
        record=TrackRecord.blank(len(missing)),
    )
    try:
        coverage = whole.coverage
    except InputError:  # Too crowded to work out, which must not cost the slot its schedule.
        return {}
    strength, found = coverage.quality[:, TOP_LEVEL] @ whole.omega, {}
    for site in np.flatnonzero(sites & is_met(whole, reachable_accuracy(whole))).tolist():
        pairs = np.flatnonzero((coverage.site == site) & missing[coverage.drone])
        pairs = pairs[np.argsort(-strength[pairs], kind="stable")[:_MOST_NAMED]]
        named = coverage.drone[pairs[strength[pairs] >= strength[pairs[0]] / 4]]
        words = (_absence(warm, drone, held_off) for drone in named)
        found[site] = Diagnosis("drone_unavailable", "; ".join(words))
    return found


def _absence(state: FleetState, drone: int, held_off: Mapping[str, str]) -> str:
    """Say why a site lacks a drone. One that has left for its dock or to recharge is away, not missing."""
    name, (reason, why) = state.drones.ids[drone], why_unusable(state, drone)
    has_cause = reason == "low_battery" or (name in held_off and not state.drones.silent[drone])
    is_away = has_cause and np.isnan(state.drones.position[drone, 0])
    return f"{name} is {'away' if is_away else 'missing'}: {held_off.get(name, why)}"


def _binding_limit(warm: FleetState, levels: Ints, site: int) -> Cause:
    """Return the limit broken by raising the site's drones, active ones first, until it is met."""
    coverage = warm.coverage
    pairs = np.flatnonzero((coverage.site == site) & warm.eligible[coverage.drone])
    top = coverage.quality[pairs, TOP_LEVEL]
    drones, raised = coverage.drone[pairs], levels.copy()
    for drone in drones[np.lexsort((-top @ warm.omega, levels[drones] == 0))]:
        for level in range(levels[drone] + 1, TOP_LEVEL + 1):
            raised[drone] = level
            accuracy = (1 - (1 - coverage.quality[pairs, raised[drones]]).prod(axis=0)) @ warm.omega
            if np.count_nonzero(raised) > warm.max_active:
                return "max_active"
            if is_met(warm, accuracy):
                return "scheduler" if warm.allows(raised) else "power_cap"
    return "scheduler"
