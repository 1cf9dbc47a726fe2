"""Any scheduler's levels as a schedule that says why each drone is on or off."""

from collections.abc import Mapping

import numpy as np

from cgrdqn.model.arrays import Bools, Ints
from cgrdqn.model.outcome import Outcome, contributions, evaluate, is_met, reachable_accuracy
from cgrdqn.model.settings import ROUNDING, TOP_LEVEL
from cgrdqn.model.state import FleetState
from cgrdqn.protocol.schedule import Command, Reason, Schedule, SiteResult
from cgrdqn.scheduling.causes import Diagnosis, diagnose, fault_in_words, why_unusable
from cgrdqn.scheduling.search.problem import wanted_weights

_NOTICEABLE_GAIN = 0.01
"""The least gain at an unmet site for which an explanation says that a drone could help there."""


def explain(state: FleetState, levels: Ints, scheduler: str, held_off: Mapping[str, str] = {}) -> Schedule:
    """`held_off` gives, by id, the words for each drone that is silent only because of an order."""
    outcome = evaluate(state, levels)
    warm = state.warmed_up
    best = reachable_accuracy(warm)
    causes = diagnose(warm, levels, best, ~outcome.met, held_off)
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
                best_accuracy=best[site],
                **causes.get(site, Diagnosis())._asdict(),
            )
            for site, name in enumerate(state.sites.ids)
        ],
        commands=_commands(state, levels, outcome),
    )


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
        if not state.eligible[drone]:
            return "trial", f"it is being tried again, as {fault_in_words(drones.record.fault[drone])}"
        if drone in needed_at:
            return "needed", f"{needed_at[drone]} would be unmet without it"
        if drone in helps:
            return "best_effort", f"it brings {helps[drone]} nearer the threshold"
        return "spare", f"it is a backup at {nearest.get(drone, 'no site')}, or is warming up to take over"

    def why_off(drone: int) -> tuple[Reason, str]:
        if not state.eligible[drone]:
            return why_unusable(state, drone)
        if drone not in nearest:
            return "no_site_in_reach", "no site is within its sensors' reach"
        if drone in helps and full:
            return (
                "max_active",
                f"{helps[drone]} is unmet, but the drone limit of {state.max_active} is reached",
            )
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
