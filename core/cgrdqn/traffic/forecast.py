"""A site's flow in the quarter-hours around now and ahead, each with a 90 % interval."""

from collections.abc import Sequence
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import BIN_S, Basis, CountBin
from cgrdqn.protocol.traffic import QuarterFlow
from cgrdqn.traffic.flow_model import infer
from cgrdqn.traffic.gaussian import one_thread
from cgrdqn.traffic.series import DAY_BINS, HISTORY_BINS, HOUR_BINS, Series, bin_number, by_index, totals
from cgrdqn.traffic.typical_day import expected_vehicles
from cgrdqn.traffic.unwatched import Estimates, missed, with_counted
from cgrdqn.traffic.window import Window


def forecast(
    site: WatchedSite, bins: Sequence[CountBin], now: datetime, zone: ZoneInfo, steps: int, before: int = 0
) -> list[QuarterFlow]:
    """Return the flows in the `steps` quarter-hours after the one that holds `now`.

    They follow the `before` quarter-hours up to and including that one: with 2, the last whole one and the
    one under way. Bins up to `HISTORY_S` old inform them.
    """
    running = bin_number(now)
    numbers = range(running - HISTORY_BINS, running + 1 + steps)
    series = totals(by_index(site.id, bins, range(numbers.start, running + 1)), numbers, zone, now)
    found = last_bins(series, before + steps, site.hourly_vph)
    flows = []
    for index, (vehicles, low, high) in enumerate(HOUR_BINS * np.transpose(found), -before - steps):
        is_known = not np.isnan(vehicles)
        basis: Basis = "counted" if series.is_whole[index] else "estimated" if is_known else "unknown"
        flows.append(
            QuarterFlow(
                start=datetime.fromtimestamp(numbers[index] * BIN_S, UTC),
                basis=basis,
                flow_vph=round(vehicles) if is_known else None,
                low_vph=round(low) if basis == "estimated" else None,
                high_vph=round(high) if basis == "estimated" else None,
                counted=int(series.vehicles[index]),
                watched_s=series.watched_s[index],
            )
        )
    return flows


def last_bins(series: Series, count: int, hourly_vph: Sequence[float] | None = None) -> Estimates:
    """Return the vehicles in each of the series' last `count` bins. Those still to come are unwatched."""
    end = len(series.clock)
    window = Window(series, slice(max(0, end - max(DAY_BINS, count + DAY_BINS // 2)), end))
    periods = np.eye(len(window.clock))[len(window.clock) - count :]
    with one_thread():
        belief = infer(series, window, expected_vehicles(series.clock, hourly_vph), hourly_vph is not None)
        rest = missed(series, window, belief, periods, hourly_vph is not None)
    return with_counted(series.vehicles[end - count :], rest)
