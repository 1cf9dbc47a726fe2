"""A site's volumes by bin or hour: counted where it was watched throughout, else estimated, or unknown."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import TypeAdapter

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import BIN_S, CountBin, Direction, PeriodVolumes, Turn
from cgrdqn.traffic.flow_model import infer
from cgrdqn.traffic.gaussian import one_thread
from cgrdqn.traffic.series import HISTORY_BINS, HISTORY_S, HOUR_BINS, Series, bin_number, by_index, totals
from cgrdqn.traffic.shares import parts_of, split
from cgrdqn.traffic.typical_day import expected_vehicles
from cgrdqn.traffic.unwatched import Missed, by_day, missed, period_sums, unwatched_share, with_counted
from cgrdqn.traffic.window import Window

__all__ = ["HISTORY_S", "volumes"]

_Movement = tuple[Direction, Turn, Direction]
_PERIODS = TypeAdapter(list[PeriodVolumes])


def volumes(
    site: WatchedSite,
    bins: Sequence[CountBin],
    since: datetime,
    until: datetime,
    zone: ZoneInfo,
    period_s: int = BIN_S,
    now: datetime | None = None,
) -> list[PeriodVolumes]:
    """Return the volumes in each bin, or each hour of the local clock, that overlaps [since, until).

    Bins up to `HISTORY_S` either side inform the estimates. A period that holds `now` is not counted, and a
    later one is unknown. Movements add up to their approach, and approaches, with the vehicles that could
    not be assigned to one, to the total. Starts are in UTC.
    """
    if period_s not in (BIN_S, HOUR_BINS * BIN_S):
        raise ValueError(f"a period lasts {BIN_S} or {HOUR_BINS * BIN_S} seconds, not {period_s}")
    if until.timestamp() <= since.timestamp():
        return []
    numbers = range(bin_number(since) - HISTORY_BINS, math.ceil(until.timestamp() / BIN_S) + HISTORY_BINS)
    own = by_index(site.id, bins, numbers)
    total = totals(own, numbers, zone, now)
    edges = _edges(total.clock, period_s // BIN_S)
    streams = _Streams(site, own, total)

    with one_thread():
        rest = Missed(*np.hstack([streams.missed(*day) for day in by_day(total, edges)]))
    found = np.array(with_counted(period_sums(streams.vehicles, edges), rest))
    if now is not None:
        found[:, numbers.start + edges[:-1] > bin_number(now)] = np.nan
    is_counted = period_sums(total.is_whole.astype(np.float64), edges) == np.diff(edges)
    periods = zip(
        (numbers.start + edges[:-1]).tolist(),
        period_sums(total.watched_s, edges).tolist(),
        is_counted.tolist(),
        found.swapaxes(0, 1).tolist(),
        strict=True,
    )
    return _PERIODS.validate_python(streams.period(*each) for each in periods)


class _Streams:
    """A site's counts in K columns: the total, then each approach, then each movement."""

    def __init__(self, site: WatchedSite, bins: dict[int, CountBin], total: Series) -> None:
        counts: dict[_Movement, list[int]] = {}
        for index, each in bins.items():
            for count in each.movements:
                if (movement := (count.approach, count.turn, count.exit)) not in counts:
                    counts[movement] = [0] * len(total.clock)
                counts[movement][index] += count.vehicles
        self._site, self._total, self._movements = site, total, sorted(counts)
        self._approaches = sorted({approach for approach, _, _ in counts})
        self._turns = [
            np.array([counts[each] for each in self._movements if each[0] == approach], np.float64).T
            for approach in self._approaches
        ]
        self._arrivals = [turns.sum(axis=1) for turns in self._turns]
        assigned = sum(self._arrivals, np.zeros_like(total.vehicles))
        self._assignment = np.column_stack([assigned, total.vehicles - assigned])
        self._prior = expected_vehicles(total.clock, site.hourly_vph)
        self.vehicles: Floats = np.column_stack([total.vehicles, *self._arrivals, *self._turns])
        """(T, K)"""

    def missed(self, window: Window, periods: Floats) -> Floats:
        """Return (3, P, K) the fields of `Missed`, for one day's `periods` (P, n)."""
        total, is_typical = self._total, self._site.hourly_vph is not None
        unwatched = unwatched_share(total, window)
        if not (periods @ unwatched).any():
            return np.zeros((3, len(periods), self.vehicles.shape[1]))
        belief = infer(total, window, self._prior, is_typical)
        whole = missed(total, window, belief, periods, is_typical)
        assigned = belief.vehicles
        if self._assignment[:, 1].any():
            assigned = assigned * split(self._assignment, window)[0][:, 0]

        beliefs = [
            infer(
                total._replace(vehicles=arrivals),
                window,
                self._prior * (arrivals.sum() + 1) / (total.vehicles.sum() + len(self._arrivals)),
                is_typical,
            )
            for arrivals in self._arrivals
        ]
        approaches, movements = [], []
        for each, turns in zip(beliefs, self._turns, strict=True):
            scaled = each.vehicles * assigned / sum(other.vehicles for other in beliefs)
            approach = missed(total, window, each._replace(vehicles=scaled), periods, is_typical)
            approaches.append(approach)
            movements.append(parts_of(approach, periods * scaled * unwatched, *split(turns, window)))
        return np.dstack([np.array(each) for each in (whole, *approaches, *movements)])

    def period(
        self, number: int, watched_s: float, is_counted: bool, found: list[list[float]]
    ) -> dict[str, Any]:
        """Return the fields of a `PeriodVolumes`, from (3, K) the columns' vehicles, lows and highs."""
        columns: list[dict[str, Any]]
        if math.isnan(found[0][0]):
            columns = [{"basis": "unknown"} for _ in found[0]]
        elif is_counted:
            columns = [{"basis": "counted", "vehicles": vehicles} for vehicles in found[0]]
        else:
            columns = [
                {"basis": "estimated", "vehicles": v, "low": low, "high": high}
                for v, low, high in zip(*found, strict=True)
            ]
        movements = columns[1 + len(self._approaches) :]
        for column, movement in zip(movements, self._movements, strict=True):
            column["approach"], column["turn"], column["exit"] = movement
        return {
            "site": self._site.id,
            "start": datetime.fromtimestamp(number * BIN_S, UTC),
            "watched_s": watched_s,
            "total": columns[0],
            "approaches": dict(zip(self._approaches, columns[1:], strict=False)),
            "movements": movements,
        }


def _edges(clock: Ints, period_bins: int) -> Ints:
    """Return (P + 1,) the indices that bound the periods, which cover all but the history at each end."""
    starts = np.flatnonzero(clock % period_bins == 0)
    first = np.searchsorted(starts, HISTORY_BINS, side="right") - 1
    return starts[first : np.searchsorted(starts, len(clock) - HISTORY_BINS) + 1]
