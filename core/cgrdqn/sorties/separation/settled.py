"""The transits of sorties that are already filed."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn.sorties.separation.tracks import Move, Track

_LATE_WORD_S, _HASTE = 10, 0.25
"""A drone that leaves early may hear of it this late, and may fly this much faster than it cruises."""


class Passage(NamedTuple):
    set_off_s: float
    track: Track
    moves: list[Move]
    slack_s: float
    """How much earlier or later it may really be."""


def passages(sortie: Sortie, to_metres: Callable[[Floats], Floats], is_cut_short: bool) -> Iterator[Passage]:
    """Yield a sortie's transits. The way home of one that is cut short has only estimated times."""
    starts_s = [each.timestamp() for each in (sortie.launch, *(visit.leave for visit in sortie.visits))]
    ends_s = [each.timestamp() for each in (*(visit.arrive for visit in sortie.visits), sortie.land)]
    for at, transit in enumerate(sortie.transits):
        points = [complex(*point) for point in to_metres(np.array(transit.path))]
        seconds, is_home = ends_s[at] - starts_s[at], at == len(sortie.visits)
        passing_s = transit.passing_s or np.linspace(0, seconds, len(points)).tolist()
        track = Track(points, passing_s, transit.height_m, seconds)
        moves = track.moves(sortie.height_m, None if at else sortie.dock, sortie.dock if is_home else None)
        slack_s = _LATE_WORD_S + _HASTE * passing_s[-1] if is_home and is_cut_short else 0
        yield Passage(starts_s[at], track, list(moves), slack_s)
