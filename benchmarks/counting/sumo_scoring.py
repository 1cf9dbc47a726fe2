"""Counted bins against SUMO's route output."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sumo_junctions import Key

from cgrdqn.protocol.counting.counts import CountBin

_APPROACH_OF_EXIT = {"NB": "SB", "EB": "WB", "NE": "SW", "NW": "SE"}
_APPROACH_OF_EXIT |= {approach: exit for exit, approach in _APPROACH_OF_EXIT.items()}
HEADER = f"{'true':>7}{'counted':>9}{'error %':>9}{'unassigned':>12}{'misplaced':>11}{'bins within':>14}"


@dataclass(frozen=True)
class Score:
    true: int
    counted: int
    unassigned: int
    misplaced: int
    """The absolute errors of the movements' totals, added up."""
    bins: int
    bins_within: int
    """Movement bins within 5 % or 5 vehicles."""

    def __str__(self) -> str:
        error = 100 * (self.counted / self.true - 1)
        within = f"{self.bins_within}/{self.bins}"
        totals = f"{self.true:>7}{self.counted:>9}{error:>+9.1f}"
        return f"{totals}{self.unassigned:>12}{self.misplaced:>11}{within:>14}"


def score(bins: Iterable[CountBin], truth: Counter[Key]) -> Score:
    counted, unassigned = Counter[Key](), 0
    for each in bins:
        unassigned += each.unassigned
        for way in each.movements:
            counted[int(each.start.timestamp() // 900), way.approach, _APPROACH_OF_EXIT[way.exit]] += (
                way.vehicles
            )
    keys, errors = counted.keys() | truth.keys(), Counter[tuple[str, str]]()
    for key in keys:
        errors[key[1:]] += counted[key] - truth[key]
    within = sum(abs(counted[key] - truth[key]) <= max(5, 0.05 * truth[key]) for key in keys)
    misplaced = sum(map(abs, errors.values()))
    return Score(truth.total(), counted.total() + unassigned, unassigned, misplaced, len(keys), within)
