"""A site's movements, under the codes that Synchro gives them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from typing import get_args

from cgrdqn.counting.legs import layout_of
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.count_report import Movement, SiteReport
from cgrdqn.protocol.counting.counts import (
    Direction,
    MovementCount,
    MovementVolume,
    PeriodVolumes,
    Turn,
    Volume,
)

APPROACHES: tuple[Direction, ...] = ("NB", "SB", "EB", "WB", "NE", "NW", "SE", "SW")
_TURNS: tuple[Turn, ...] = ("u-turn", "left", "through", "right")
_COMPASS = get_args(Direction)
_NONE, _UNKNOWN = Volume(basis="counted", vehicles=0), Volume(basis="unknown")


def movements_of(site: WatchedSite, seen: Iterable[MovementCount | MovementVolume]) -> list[Movement]:
    """Return every movement between the site's legs, and any other that was counted before they changed."""
    found, layout = {(each.approach, each.turn, each.exit) for each in seen}, layout_of(site)
    for first, last in product(range(len(site.legs)), repeat=2):
        found.add((layout.directions[first][0], layout.turn(first, last), layout.directions[last][1]))

    def order(movement: tuple[Direction, Turn, Direction]) -> tuple[int, ...]:
        approach, turn, exit = movement
        eighths = (_COMPASS.index(exit) - _COMPASS.index(approach)) % 8
        return APPROACHES.index(approach), _TURNS.index(turn), min(eighths, 8 - eighths), eighths

    movements, alike = [], Counter[str]()
    for approach, turn, exit in sorted(found, key=order):
        alike[code := approach + turn[0].upper()] += 1
        code += str(alike[code]) if alike[code] > 1 else ""
        movements.append(Movement(code=code, approach=approach, turn=turn, exit=exit))
    return movements


def shown_movements(site: SiteReport) -> list[Movement]:
    """Return the site's movements, without the U-turns that no vehicle was seen to make."""
    return [each for each in site.movements if each.turn != "u-turn" or site.seen.movements.get(each.code)]


class Codes:
    def __init__(self, movements: Sequence[Movement]) -> None:
        self.movements = movements
        self.approaches = list(dict.fromkeys(movement.approach for movement in movements))
        self._codes = {(each.approach, each.turn, each.exit): each.code for each in movements}

    def of(self, movement: MovementCount | MovementVolume) -> str:
        return self._codes[movement.approach, movement.turn, movement.exit]

    def volumes(self, period: PeriodVolumes) -> dict[str, Volume]:
        """Return every movement's volume, by code."""
        volumes = dict.fromkeys(self._codes.values(), _never_seen(period))
        return volumes | {self.of(volume): volume for volume in period.movements}

    def approach_volumes(self, period: PeriodVolumes) -> dict[str, Volume]:
        return {
            approach: period.approaches.get(approach, _never_seen(period)) for approach in self.approaches
        }


def _never_seen(period: PeriodVolumes) -> Volume:
    """Return the volume of a movement that no vehicle has been seen to make. It has no estimate."""
    return _NONE if period.total.basis == "counted" else _UNKNOWN
