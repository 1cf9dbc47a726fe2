"""Counts a recording of any length in bounded memory, from its watches in order of time."""

from datetime import UTC, datetime

from cgrdqn.counting.proposals import ends_of, legs_from
from cgrdqn.counting.tally import bin_of
from cgrdqn.counting.vehicles import vehicles_in
from cgrdqn.counting.watches import TimedWatch, sightings_in
from cgrdqn.counting.windows import CONTEXT_S, count_watches
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import BIN_S, CountBin


class StreamCounter:
    """Holds one bin's watches and their context. `sites` gains legs where they had none."""

    def __init__(self, sites: list[WatchedSite]) -> None:
        self.sites = list(sites)
        self._proposing = [not site.legs for site in sites]
        self._watches: list[TimedWatch] = []
        self._bins: list[CountBin] = []
        self._since_s = -float("inf")

    def add(self, watch: TimedWatch) -> None:
        while self._uncounted() and watch.start_s >= self._next_bin_s() + BIN_S + CONTEXT_S:
            self._count_bin()
        self._watches.append(watch)

    def finish(self) -> list[CountBin]:
        """Count what is left, and return every bin that was watched at all."""
        while self._uncounted():
            self._count_bin()
        return self._bins

    def _uncounted(self) -> TimedWatch | None:
        return next((watch for watch in self._watches if watch.end_s > self._since_s), None)

    def _next_bin_s(self) -> float:
        first = self._uncounted()
        assert first
        return max(self._since_s, first.start_s // BIN_S * BIN_S)

    def _count_bin(self) -> None:
        since_s = self._next_bin_s()
        for number, site in enumerate(self.sites):
            if self._proposing[number]:
                ends = ends_of(site, vehicles_in(sightings_in(site, self._watches)))
                self.sites[number] = site.model_copy(update={"legs": legs_from(site, ends)})
            tally = count_watches(self.sites[number], self._watches, since_s, since_s + BIN_S)
            if tally.watched_s:
                self._bins.append(bin_of(site.id, datetime.fromtimestamp(since_s, UTC), [tally]))
        self._since_s = since_s + BIN_S
        self._watches = [watch for watch in self._watches if watch.end_s > self._since_s - CONTEXT_S]
