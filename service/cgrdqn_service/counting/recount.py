"""One count of one site: its legs, the minutes whose watches changed, and their bins. It touches no store."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from cgrdqn.counting import CONTEXT_S, Tally, bin_of, count_watches, propose_legs
from cgrdqn.counting.watches import TimedWatch
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import BIN_S, CountBin
from cgrdqn.protocol.counting.tracks import MAX_WATCH_AGE_S, MAX_WATCH_S
from cgrdqn.traffic.decay import DecayingMean
from cgrdqn.traffic.recent_flow import counted_flow
from cgrdqn_service.fleet import ProposedLegs
from cgrdqn_service.store.counting.tracks import StoredWatch
from cgrdqn_service.store.counting.work import CounterState, DueSite, Recount

_BIN_MINUTES = BIN_S // 60
_CONTEXT_MINUTES = math.ceil(CONTEXT_S / 60)
_WATCH_MINUTES = math.ceil(MAX_WATCH_S / 60)
_LEGLESS_MINUTES = 60
"""How long tracks wait for the site's first legs."""
_PROPOSAL_BACKOFF, _LONGEST_BACKOFF_MS = 0.25, 300_000
"""Legs are looked for again after this share of the time since the site was first counted."""


@dataclass(frozen=True)
class Job:
    site: WatchedSite
    """With its legs in force."""
    has_given_legs: bool
    due: DueSite

    @cached_property
    def _state(self) -> CounterState:
        return self.due.state()

    @property
    def _minute(self) -> int:
        return self.due.now_ms // 60_000

    @property
    def _open_minutes(self) -> range:
        """Those that a late watch can still change, and whose watches are therefore all kept."""
        return range(self._minute - MAX_WATCH_AGE_S // 60, self._minute + 1)

    @property
    def _proposes(self) -> bool:
        return not self.has_given_legs and self.due.now_ms >= self._state.propose_at_ms

    def minutes_to_read(self) -> list[int]:
        """Return the minutes in which the watches that `run` needs begin."""
        if not (self.site.legs or self._proposes):
            return []
        minutes = self._changed(self._proposes or self.site.legs != self._state.legs)
        return _around(minutes, _CONTEXT_MINUTES + _WATCH_MINUTES, _CONTEXT_MINUTES)

    def run(self, stored: Sequence[StoredWatch]) -> Recount:
        watches = [TimedWatch(f"{w.drone}\t{w.boot}", w.start_ms / 1000, w.watch()) for w in stored]
        site, failures = self.site, list[str]()
        state = self._state.model_copy(update={"version": self._state.version + 1})
        if self._proposes:
            backoff_ms = min(_PROPOSAL_BACKOFF * (self.due.now_ms - state.began_ms), _LONGEST_BACKOFF_MS)
            state.propose_at_ms = self.due.now_ms + round(backoff_ms)
            try:
                site = site.model_copy(update={"legs": propose_legs(site, watches)})
            except Exception as error:  # Whatever some tracks do, the site's later ones must be counted.
                failures.append(f"could not propose legs: {error!r}")
        has_new_legs, state.legs = site.legs != state.legs, site.legs
        if not site.legs:
            given_up = [minute for minute in self.due.marks if minute < self._minute - _LEGLESS_MINUTES]
            return Recount(given_up, state, failures=failures)

        tallies, changed = self.due.tallies(), dict[int, Tally]()
        for minute in self._changed(has_new_legs):
            try:
                tally = count_watches(site, watches, 60 * minute, 60 * minute + 60)
            except Exception as error:
                tally = Tally()
                failures.append(f"could not count a minute, which is left as unwatched: {error!r}")
            if tally.watched_s or minute in tallies:
                tallies[minute] = changed[minute] = tally
        return Recount(
            done=list(self.due.marks),
            state=state,
            tallies=list(changed.items()),
            bins=_bins(site.id, tallies, changed),
            flow=self._flow(tallies),
            proposed=None
            if self.has_given_legs
            else ProposedLegs(lat=site.lat, lon=site.lon, legs=site.legs),
            failures=failures,
        )

    def _changed(self, has_new_legs: bool) -> list[int]:
        """Return the minutes whose counts may have changed."""
        near_marks = _around(self.due.marks, _CONTEXT_MINUTES, _CONTEXT_MINUTES)
        latest = max(self._minute, *self.due.marks, 0)
        minutes = {*near_marks, *(self._open_minutes if has_new_legs else ())}
        return sorted(minute for minute in minutes if minute <= latest)

    def _flow(self, tallies: dict[int, Tally]) -> DecayingMean:
        now_s = self.due.now_ms / 1000
        recent = ((minute, tallies[minute]) for minute in self._open_minutes if minute in tallies)
        return counted_flow(
            (min(60 * minute + 60, now_s), t.unassigned + sum(m.vehicles for m in t.movements), t.watched_s)
            for minute, t in recent
        )


def _around(minutes: Iterable[int], before: int, after: int) -> list[int]:
    return sorted({near for minute in minutes for near in range(minute - before, minute + after + 1)})


def _bins(site: str, tallies: dict[int, Tally], changed: Iterable[int]) -> list[CountBin]:
    return [
        bin_of(
            site,
            datetime.fromtimestamp(number * BIN_S, UTC),
            (tally for minute, tally in tallies.items() if minute // _BIN_MINUTES == number),
        )
        for number in sorted({minute // _BIN_MINUTES for minute in changed})
    ]
