"""Sums over slots, from which every total is worked out."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

SUMMARY_HOURS = 400 * 24
_BOUNDS = ("first_slot", "last_slot", "unmet_s")


class Tally(BaseModel):
    """The totals of one slot, or the sums over several. `met_share` and `accuracy` are sums, not means."""

    first_slot: int
    last_slot: int
    slots: int = 1
    fallbacks: int
    met_share: float
    accuracy: float
    commanded_wh: float
    sensing_wh: float
    always_on_wh: float
    flight_wh: float
    unmet_s: dict[str, float]


def added(tallies: Sequence[Tally]) -> Tally:
    unmet_s: Counter[str] = Counter()
    for tally in tallies:
        unmet_s.update(tally.unmet_s)
    sums = {
        name: sum(getattr(tally, name) for tally in tallies)
        for name in Tally.model_fields
        if name not in _BOUNDS
    }
    return Tally(
        first_slot=min(tally.first_slot for tally in tallies),
        last_slot=max(tally.last_slot for tally in tallies),
        unmet_s=dict(unmet_s),
        **sums,
    )


class Postings(NamedTuple):
    """The tallies that one commit writes: by ended slot, and by hour since 1970."""

    slots: dict[int, Tally]
    hours: dict[int, Tally]
