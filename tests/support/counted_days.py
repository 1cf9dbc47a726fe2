"""Days of turning counts whose truth is known, for the estimates and the forecast."""

from datetime import UTC, datetime, timedelta

import numpy as np

from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import CountBin, MovementCount

SITE = WatchedSite(id="market", lat=0, lon=0)
MONDAY = datetime(2026, 6, 1, tzinfo=UTC)
BIN, HOUR, DAY = timedelta(minutes=15), timedelta(hours=1), timedelta(days=1)
SHARES = {("NB", "through", "NB"): 0.5, ("NB", "left", "WB"): 0.1, ("EB", "through", "EB"): 0.4}


def workday_vph(local):
    return 200 + 1500 * np.exp(-(((local.hour * 4 + local.minute / 15 - 32) / 10) ** 2))


def week_vph(local):
    weekend_vph = 200 + 600 * np.exp(-(((local.hour * 4 + local.minute / 15 - 52) / 14) ** 2))
    return workday_vph(local) if local.weekday() < 5 else weekend_vph


TYPICAL_DAY = tuple(np.mean([workday_vph(MONDAY + h * HOUR + q * BIN) for q in range(4)]) for h in range(24))


def counted(start, vehicles, watched_s=900, unassigned=0):
    """A bin with `vehicles` for each movement of `SHARES`, or that many in all, shared out."""
    if np.isscalar(vehicles):
        vehicles = np.diff(np.round(np.cumsum([0, *SHARES.values()]) * vehicles))
    movements = [
        MovementCount(approach=approach, turn=turn, exit=leaves, vehicle_class="car", vehicles=count)
        for (approach, turn, leaves), count in zip(SHARES, vehicles, strict=True)
    ]
    return CountBin(
        site=SITE.id,
        start=start,
        watched_s=watched_s,
        movements=movements,
        unassigned=unassigned,
        approaches=[],
    )


def watch(since, until, zone=UTC, flow_vph=week_vph):
    """Whole bins of exactly `flow_vph`, a function of the local time."""
    first = since.astimezone(UTC)
    starts = [first + index * BIN for index in range((until.astimezone(UTC) - first) // BIN)]
    return [counted(start, flow_vph(start.astimezone(zone)) / 4) for start in starts]
