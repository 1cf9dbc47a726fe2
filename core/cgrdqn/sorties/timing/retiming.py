"""Retiming drafts: for the most worth, and to take turns at docks and in the air."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from cgrdqn.sorties.drafts import DOCK_SPACING_S, Block, Draft
from cgrdqn.sorties.timing.timetable import Moment, Spacing, Timed, Timetable

_CROWDING_COST = 1e4
"""Of each second by which a spacing is missed. It outweighs any watching."""
_BUSY_DOCK = 24
"""With more drones than this, a dock's queues are long enough to decide which drafts are best."""


def retime(block: Block, drafts: Sequence[Draft]) -> Timed | None:
    """Return the drafts at their best times, or None if no times suit them."""
    if not drafts:
        return Timed([], 0, not block.wanted.needs)
    at_busy_docks = [
        turn
        for turn in dock_turns(drafts)
        if turn.later and len(block.docks[drafts[turn.later.draft].dock]) > _BUSY_DOCK
    ]
    timetable = Timetable(block, drafts, may_linger=bool(at_busy_docks))
    for turn in at_busy_docks:
        timetable.prefer(turn, _CROWDING_COST)
    return timetable.solve()


def spread(block: Block, drafts: Sequence[Draft], spacings: Iterable[Spacing], stagger: bool) -> list[Draft]:
    """Return the drafts moved as little as meets the spacings. Reliefs are staggered only at no cost."""
    timetable = Timetable(block, drafts, may_linger=True)
    timetable.hold_still()
    if stagger:
        timetable.stagger_reliefs()
    for spacing in spacings:
        timetable.prefer(spacing, _CROWDING_COST)
    timed = timetable.solve()
    return timed.drafts if timed else list(drafts)


def dock_turns(drafts: Sequence[Draft]) -> Iterator[Spacing]:
    """Yield the spacings that make each dock's launches take turns, and its landings too."""
    queues = defaultdict(list)
    for at, draft in enumerate(drafts):
        # Ties go by station, so that reliefs launch in the order in which those that they relieve land.
        first, last = draft.stops[0].need.station, draft.stops[-1].need.station
        queues[draft.dock, "launch"].append((round(draft.launch_s), first, Moment(at, 0), 0))
        queues[draft.dock, "landing"].append((round(draft.land_s), last, Moment(at, -1), draft.home.seconds))
    for queue in queues.values():
        for (*_, earlier, earlier_s), (*_, later, later_s) in pairwise(sorted(queue)):
            # A second more, as times are then rounded.
            yield Spacing(earlier, later, earlier_s - later_s + DOCK_SPACING_S + 1)
