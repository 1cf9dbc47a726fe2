"""Counts one site in one window of time."""

from collections.abc import Sequence

import numpy as np

from cgrdqn.counting.coverage import watched_spans
from cgrdqn.counting.legs import layout_of
from cgrdqn.counting.passages import passages
from cgrdqn.counting.queues import longest_queues
from cgrdqn.counting.tally import ApproachTally, Tally, added_up
from cgrdqn.counting.vehicles import Vehicle, vehicles_in
from cgrdqn.counting.visits import island_m
from cgrdqn.counting.watches import TimedWatch, sightings_in
from cgrdqn.model.arrays import Floats
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import MovementCount

CONTEXT_S = 60
"""A window's count depends on the watches this long before and after it."""


def count_watches(site: WatchedSite, watches: Sequence[TimedWatch], since_s: float, until_s: float) -> Tally:
    """Return the tally of the vehicles that passed in [since_s, until_s). Without legs nothing is watched.

    Windows that tile a period add up to the count of that period.
    """
    watches = [w for w in watches if w.end_s > since_s - CONTEXT_S and w.start_s < until_s + CONTEXT_S]
    if not site.legs:
        return Tally()
    vehicles, layout = vehicles_in(sightings_in(site, watches)), layout_of(site)
    spans_s = watched_spans(site, layout, island_m(vehicles, layout.centre), watches)
    return count_vehicles(site, vehicles, spans_s, since_s, until_s)


def count_vehicles(
    site: WatchedSite, vehicles: Sequence[Vehicle], watched_s: Floats, since_s: float, until_s: float
) -> Tally:
    """Return a window's tally. `watched_s` (n, 2) is the watched spans, outside which nothing counts."""
    layout, (start_s, end_s) = layout_of(site), np.clip(watched_s, since_s, until_s).T
    tally = Tally(watched_s=round(float((end_s - start_s).sum()), 3))
    if not tally.watched_s or not site.legs:
        return tally
    island, names = island_m(vehicles, layout.centre), layout.directions
    for leg, (queued, queue_m) in longest_queues(vehicles, layout, island, since_s, until_s).items():
        tally.approaches[names[leg][0]] = ApproachTally(
            longest_queue_vehicles=queued, longest_queue_m=queue_m
        )
    movements = []
    for passage in passages(vehicles, layout, island, site.radius_m, since_s, until_s):
        if not ((start_s <= passage.time_s) & (passage.time_s < end_s)).any():
            continue
        if passage.entry is None or passage.exit is None:
            tally.unassigned += 1
            continue
        approach = names[passage.entry][0]
        movements.append(
            MovementCount(
                approach=approach,
                turn=layout.turn(passage.entry, passage.exit),
                exit=names[passage.exit][1],
                vehicle_class=passage.vehicle_class,
                vehicles=1,
            )
        )
        speeds_m_s = tally.approaches.setdefault(approach, ApproachTally()).speeds_m_s
        if passage.speed_m_s is not None:
            speeds_m_s.append(round(passage.speed_m_s, 2))
    tally.movements = added_up(movements)
    return tally
