"""Separating a block's sorties: clear them, and retime them all to win back what clearing had to trim."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cgrdqn.sorties.drafts import Block, Draft
from cgrdqn.sorties.separation.clearance import Cleared, Controller, spacings
from cgrdqn.sorties.timing.retiming import dock_turns, spread
from cgrdqn.sorties.timing.timetable import Spacing

_FREE_DELAY_S = 5
"""A launch that is this late only shortens its handover."""


class Separated(NamedTuple):
    cleared: list[Cleared]
    untrimmed: list[Draft]
    """Every draft as it came to be cleared."""


def separate(
    block: Block, drafts: list[Draft], controller: Callable[[], Controller], rounds: int
) -> Separated:
    """Return the drafts that can be kept apart, after retiming them at most `rounds` times."""
    turns, near_misses = list(dock_turns(drafts)), list[Spacing]()
    cleared, attempts = dict[int, Cleared](), list[tuple[float, Separated]]()
    for _ in range(max(1, rounds)):
        if rounds and drafts:
            drafts = spread(block, drafts, turns + near_misses, stagger=not attempts)
        cleared = _clear_all(controller(), drafts, cleared)
        lost_s = sum(_lost_s(draft, cleared.get(at)) for at, draft in enumerate(drafts))
        attempts.append((lost_s, Separated(list(cleared.values()), drafts)))
        if not lost_s:
            break
        near_misses = [spacing for at, each in cleared.items() for spacing in spacings(each, at)]
        turns = list(dock_turns([cleared[at].draft if at in cleared else d for at, d in enumerate(drafts)]))
    return min(attempts, key=lambda attempt: attempt[0])[1]


def _clear_all(
    controller: Controller, drafts: Sequence[Draft], tried: dict[int, Cleared]
) -> dict[int, Cleared]:
    order = sorted(range(len(drafts)), key=lambda at: drafts[at].launch_s)
    return {at: each for at in order if (each := controller.clear(drafts[at], at, tried.get(at)))}


def _lost_s(draft: Draft, cleared: Cleared | None) -> float:
    if cleared is None:
        return draft.land_s - draft.launch_s
    late_s = max(0, cleared.draft.launch_s - draft.launch_s - _FREE_DELAY_S)
    stops = zip(draft.stops, cleared.draft.stops, strict=True)
    return late_s + sum(int(drafted.leave_s - trimmed.leave_s) for drafted, trimmed in stops)
