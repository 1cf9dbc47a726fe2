"""Scheduling around operators' orders, with any scheduler. The limits outrank every order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.outcome import is_met, reachable_accuracy
from cgrdqn.model.settings import ROUNDING
from cgrdqn.model.state import Coverage, FleetState
from cgrdqn.protocol.schedule import Order, Schedule
from cgrdqn.scheduling.causes import fault_in_words
from cgrdqn.scheduling.delivery import with_trials
from cgrdqn.scheduling.explain import explain
from cgrdqn.scheduling.scheduler import Scheduler

Orders = Mapping[str, Order]
"""Orders by drone id. If not all can be obeyed, the earlier ones win."""
_FREE = -1
_NEGLIGIBLE_W = 1e-14
"""Stands in for 0 W, as the search divides by power. A whole fleet's total stays under `ROUNDING`."""


def obstacles(state: FleetState, orders: Orders) -> dict[str, str]:
    """Return, by drone id, why an order to switch on cannot be obeyed."""
    index = {name: drone for drone, name in enumerate(state.drones.ids)}
    found, active, power_w = {}, 0, 0.0
    for name, order in orders.items():
        if not order.level:
            continue
        if (drone := index.get(name)) is None:
            found[name] = "it is not in the fleet"
        elif state.low_battery[drone]:
            found[name] = (
                f"its battery, at {state.drones.battery_pct[drone]:g} %, is under the reserve of "
                f"{state.rules.limits.battery_reserve_pct:g} %"
            )
        elif not state.available[drone]:
            found[name] = "it is silent" if state.drones.silent[drone] else "its position is unknown"
        elif active >= state.max_active:
            found[name] = f"that makes {active + 1} forced on, and the drone limit is {state.max_active}"
        elif (needed_w := power_w + state.power_w[drone, order.level]) > state.max_power_w + ROUNDING / 2:
            found[name] = (
                f"forced drones would draw {needed_w:g} W, over the power cap of {state.max_power_w:g} W"
            )
        else:
            active, power_w = active + 1, needed_w
    return found


def decide_under(scheduler: Scheduler, state: FleetState, orders: Orders) -> Ints:
    """Return levels that obey the feasible orders, with faulty drones' trials in any places left spare."""
    forced = _forced_levels(state, orders)
    return with_trials(state, _decide_around(scheduler, state, forced), barred=forced != _FREE)


def _decide_around(scheduler: Scheduler, state: FleetState, forced: Ints) -> Ints:
    """Return the forced levels, and the scheduler's choice within the rest of K and the power cap."""
    if (forced == _FREE).all():
        return scheduler.decide(state)
    pinned, free = np.maximum(forced, 0), forced == _FREE
    if not (free & state.eligible).any():
        return pinned
    shown = pinned > 0
    while True:
        chosen = scheduler.decide(_scheduler_view(state, forced, shown))
        levels: Ints = np.where(free, chosen, pinned)
        ignored = shown & (chosen == 0)
        if np.count_nonzero(levels) <= state.max_active or not ignored.any():
            return levels
        shown = shown & ~ignored  # It gave their places away: hide them, lower K and retry.


def explain_under(state: FleetState, levels: Ints, scheduler: str, orders: Orders) -> Schedule:
    """Return the explained schedule, naming the orders behind its commands and unmet sites."""
    if not orders:
        return explain(state, levels, scheduler)
    forced, blocked = _forced_levels(state, orders), obstacles(state, orders)
    notes = {name: order.detail for name, order in orders.items() if not order.level}
    schedule = explain(_silenced(state, forced == 0), levels, scheduler, notes)
    for command, fault in zip(schedule.commands, state.drones.record.fault, strict=True):
        if command.drone in blocked:
            command.detail += f". Its override cannot be obeyed: {blocked[command.drone]}"
        elif order := orders.get(command.drone):
            command.reason, command.detail = order.reason, order.detail
            if order.level and fault:
                command.detail += f", though {fault_in_words(fault)}"
    warm = state.warmed_up
    obeying = _Pinned(_silenced(warm, forced == 0).drones, warm.sites, warm.confidence, warm.rules, forced)
    for site in np.flatnonzero(
        is_met(warm, reachable_accuracy(warm)) & ~is_met(warm, reachable_accuracy(obeying))
    ):
        schedule.sites[site].cause, schedule.sites[site].detail = "override", None
    return schedule


@dataclass(frozen=True)
class _Pinned(FleetState):
    """A state in which a forced-on drone costs no power, and has its forced quality at every level."""

    forced: Ints

    @cached_property
    def power_w(self) -> Floats:
        return np.where(self.forced[:, None] > 0, _NEGLIGIBLE_W * self.resource, super().power_w)

    @cached_property
    def coverage(self) -> Coverage:
        coverage = super().coverage
        quality, pairs = coverage.quality.copy(), self.forced[coverage.drone] > 0
        quality[pairs, 1:] = coverage.at(np.maximum(self.forced, 0))[pairs, None]
        return replace(coverage, quality=quality)

    def total_power_w(self, levels: Ints) -> float:
        return super().total_power_w(levels * (self.forced <= 0))


def _forced_levels(state: FleetState, orders: Orders) -> Ints:
    """Return (N,) the level that each drone must run, or _FREE."""
    blocked = obstacles(state, orders) if orders else {}
    obeyed = {name: order.level for name, order in orders.items() if name not in blocked}
    return np.array([obeyed.get(name, _FREE) for name in state.drones.ids], np.int64)


def _silenced(state: FleetState, drones: Bools) -> FleetState:
    return state.with_drones(silent=state.drones.silent | drones)


def _scheduler_view(state: FleetState, forced: Ints, shown: Bools) -> FleetState:
    """Return the state that the scheduler sees. A forced drone not `shown` is hidden and lowers K."""
    unseen = (forced > 0) & ~shown
    rules = state.rules.with_limits(
        max_active=state.max_active - int(unseen.sum()),
        max_power_w=max(0.0, state.max_power_w - state.total_power_w(np.maximum(forced, 0))),
    )
    return _Pinned(
        _silenced(state, unseen | (forced == 0)).drones, state.sites, state.confidence, rules, forced
    )
