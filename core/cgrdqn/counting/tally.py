"""What was counted in a window of time, in a form that adds up to bins."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import get_args

import numpy as np
from pydantic import BaseModel

from cgrdqn.model.vehicles import VEHICLE_CLASSES
from cgrdqn.protocol.counting.counts import ApproachFigures, CountBin, Direction, MovementCount, Turn

APPROACH_ORDER: tuple[Direction, ...] = ("NB", "SB", "EB", "WB", "NE", "NW", "SE", "SW")


class ApproachTally(BaseModel):
    speeds_m_s: list[float] = []
    longest_queue_vehicles: int = 0
    longest_queue_m: float = 0

    def __add__(self, other: "ApproachTally") -> "ApproachTally":
        return ApproachTally(
            speeds_m_s=sorted(self.speeds_m_s + other.speeds_m_s),
            longest_queue_vehicles=max(self.longest_queue_vehicles, other.longest_queue_vehicles),
            longest_queue_m=max(self.longest_queue_m, other.longest_queue_m),
        )


class Tally(BaseModel):
    """The sum of two windows' tallies is the tally of both."""

    watched_s: float = 0
    movements: list[MovementCount] = []
    unassigned: int = 0
    approaches: dict[Direction, ApproachTally] = {}

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            watched_s=round(self.watched_s + other.watched_s, 3),
            movements=added_up(self.movements + other.movements),
            unassigned=self.unassigned + other.unassigned,
            approaches={
                name: self.approaches.get(name, ApproachTally()) + other.approaches.get(name, ApproachTally())
                for name in APPROACH_ORDER
                if name in self.approaches or name in other.approaches
            },
        )


def added_up(movements: Iterable[MovementCount]) -> list[MovementCount]:
    """Return one count for each movement and class, in the order of a turning-count table."""
    vehicles, example = Counter[tuple[int, ...]](), dict[tuple[int, ...], MovementCount]()
    for each in movements:
        key = (
            APPROACH_ORDER.index(each.approach),
            get_args(Turn).index(each.turn),
            APPROACH_ORDER.index(each.exit),
            VEHICLE_CLASSES.index(each.vehicle_class),
        )
        vehicles[key] += each.vehicles
        example[key] = each
    return [example[key].model_copy(update={"vehicles": vehicles[key]}) for key in sorted(vehicles)]


def bin_of(site_id: str, start: datetime, tallies: Iterable[Tally]) -> CountBin:
    """Return the bin made of the tallies of its windows."""
    total = sum(tallies, Tally())
    return CountBin(
        site=site_id,
        start=start,
        watched_s=total.watched_s,
        movements=total.movements,
        unassigned=total.unassigned,
        approaches=[_figures(name, each) for name, each in total.approaches.items()],
    )


def _figures(approach: Direction, tally: ApproachTally) -> ApproachFigures:
    speeds = tally.speeds_m_s
    return ApproachFigures(
        approach=approach,
        speeds=len(speeds),
        mean_speed_m_s=round(float(np.mean(speeds)), 2) if speeds else None,
        speed_85_m_s=round(float(np.percentile(speeds, 85)), 2) if speeds else None,
        longest_queue_vehicles=tally.longest_queue_vehicles,
        longest_queue_m=tally.longest_queue_m,
    )
