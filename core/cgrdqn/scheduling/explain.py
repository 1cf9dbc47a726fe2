"""Why each drone is on or off and why each unmet site is unmet, for any scheduler's levels."""

from dataclasses import replace

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.outcome import Outcome, contributions, evaluate, is_met, reachable_accuracy, site_accuracy
from cgrdqn.model.settings import ROUNDING, TOP_LEVEL, Confidence
from cgrdqn.model.state import FleetState
from cgrdqn.model.weather import as_array
from cgrdqn.protocol.schedule import Cause, Command, Reason, Schedule, SiteResult
from cgrdqn.scheduling.search.problem import wanted_weights

_NOTICEABLE_GAIN = 0.01
"""The least gain at an unmet site for which an explanation says that a drone could help there."""


def explain(state: FleetState, levels: Ints, scheduler: str) -> Schedule:
    outcome = evaluate(state, levels)
    warm = state.warmed_up
    best = reachable_accuracy(warm)
    causes = _causes(warm, levels, best, ~outcome.met)
    return Schedule(
        scheduler=scheduler,
        accuracy=outcome.accuracy,
        power_w=outcome.power_w,
        reward=outcome.reward,
        max_active=state.max_active,
        max_power_w=state.max_power_w,
        sites=[
            SiteResult(
                id=name,
                accuracy=outcome.site_accuracy[site],
                met=bool(outcome.met[site]),
                cause=causes.get(site),
                best_accuracy=best[site],
            )
            for site, name in enumerate(state.sites.ids)
        ],
        commands=_commands(state, levels, outcome),
    )


def _causes(warm: FleetState, levels: Ints, best: Floats, unmet: Bools) -> dict[int, Cause]:
    """Return each unmet site's cause: the handicap that must be lifted for the site to be met."""
    if not unmet.any():
        return {}
    healthy = warm.with_drones(load=np.zeros(len(levels)), delivery=np.ones(len(levels)))
    clear_day = replace(healthy, confidence=np.maximum(warm.confidence, as_array(Confidence())))
    ladder: list[tuple[Cause, Bools]] = [
        ("no_drone_in_reach", ~is_met(warm, reachable_accuracy(clear_day))),
        ("weather", ~is_met(warm, reachable_accuracy(healthy))),
        ("link_or_load", ~is_met(warm, best)),
        ("warming_up", is_met(warm, site_accuracy(warm, levels))),
    ]
    causes: dict[int, Cause] = {}
    for site in np.flatnonzero(unmet).tolist():
        handicaps = [cause for cause, holds in ladder if holds[site]]
        causes[site] = handicaps[0] if handicaps else _binding_limit(warm, levels, site)
    return causes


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


def _commands(state: FleetState, levels: Ints, outcome: Outcome) -> list[Command]:
    coverage, drones, names = state.coverage, state.drones, state.sites.ids
    own_level = np.where(levels > 0, levels, TOP_LEVEL)[coverage.drone]
    gives = contributions(state, levels)[np.arange(len(own_level)), own_level]
    met, wanted = outcome.met[coverage.site], wanted_weights(state)[coverage.site] > 0
    noticeable = gives >= _NOTICEABLE_GAIN

    def site_where(pairs: Bools) -> dict[int, str]:
        """Return, by drone, the site to which it adds most among these pairs."""
        ranked = np.flatnonzero(pairs)[np.argsort(gives[pairs], kind="stable")]
        return dict(
            zip(coverage.drone[ranked].tolist(), (names[j] for j in coverage.site[ranked]), strict=True)
        )

    needed_at = site_where(met & ~is_met(state, outcome.site_accuracy[coverage.site] - gives))
    helps, left_dark = site_where(~met & wanted & noticeable), site_where(~met & ~wanted)
    nearest, nearest_met = site_where(np.ones_like(met)), site_where(met)
    full = np.count_nonzero(levels) >= state.max_active
    spare_w = state.max_power_w - outcome.power_w + ROUNDING

    def why_on(drone: int) -> tuple[Reason, str]:
        if drone in needed_at:
            return "needed", f"{needed_at[drone]} would be unmet without it"
        if drone in helps:
            return "best_effort", f"it brings {helps[drone]} nearer the threshold"
        return "spare", f"it adds margin at {nearest.get(drone, 'no site')}, or is warming up to take over"

    def why_off(drone: int) -> tuple[Reason, str]:
        if drones.silent[drone]:
            return "silent", "it has not reported lately"
        if state.low_battery[drone]:
            return "low_battery", f"its battery, at {drones.battery_pct[drone]:.1f} %, is under the reserve"
        if not state.eligible[drone]:
            return "no_position", "its position is unknown"
        if drone not in nearest:
            return "no_site_in_reach", "no site is within its sensors' reach"
        if drone in helps and full:
            return "max_active", f"{helps[drone]} is unmet, but K = {state.max_active} is used up"
        if drone in helps and state.power_w[drone, 1] > spare_w:
            return "power_cap", f"{helps[drone]} is unmet, but the {state.max_power_w:g} W cap is used up"
        if drone in left_dark and drone not in helps:
            return "left_dark", f"{left_dark[drone]} cannot be met, and best effort is off"
        if drone in nearest_met and drone not in helps:
            return "not_needed", f"{nearest_met[drone]} is met without it"
        site = helps.get(drone, nearest[drone])
        return "too_little_gain", f"it would add too little at {site} for its power"

    commands = []
    for drone, (name, level) in enumerate(zip(drones.ids, levels.tolist(), strict=True)):
        reason, detail = why_on(drone) if level else why_off(drone)
        gain = outcome.marginal_gain[drone]
        commands.append(
            Command(
                drone=name, active=level > 0, level=level, marginal_gain=gain, reason=reason, detail=detail
            )
        )
    return commands
