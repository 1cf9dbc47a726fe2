"""The query parameters that select slots, and paging."""

import math
import re
from datetime import datetime
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AwareDatetime, BeforeValidator, Field, model_validator

from cgrdqn.errors import NotFoundError
from cgrdqn.model.settings import Frozen
from cgrdqn.protocol.access import Why
from cgrdqn.protocol.reports import Counter
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.store.history import Span

Entry = TypeVar("Entry")


def _is_iso(text: object) -> object:
    """Refuse a time that is not ISO 8601, since pydantic would read 20260302 as seconds since 1970."""
    if not re.match(r"\d{4}-", str(text)):
        raise ValueError("expected a time such as 2026-03-02T07:00:00Z")
    return text


Time = Annotated[AwareDatetime, BeforeValidator(_is_iso)]


class Formatted(Frozen):
    format: Literal["json", "csv"] = "json"


class Interval(Formatted):
    since: Time | None = None
    """From the slot that holds this time."""
    until: Time | None = None
    """Up to the slot that holds this time."""

    def slots(self, clock: SlotClock) -> tuple[int, float]:
        """Return the first and last slots of the interval."""
        return (
            _slot_at(clock, self.since) if self.since else 0,
            _slot_at(clock, self.until) if self.until else math.inf,
        )


class Period(Interval):
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100
    before_slot: Counter | None = None
    """For the next page, the last page's `next_before_slot`."""

    def span(self, fleet: Fleet, most: int = 1_000) -> Span:
        """Return the span to read: a page and one entry more, which shows whether another page follows."""
        first, last = self.slots(fleet.clock)
        if self.before_slot is not None:
            last = min(last, self.before_slot - 1)
        return Span(min(self.limit, most) + 1, max(first, fleet.oldest_kept_slot), last)


class Erasure(Frozen):
    since: Time | None = None
    until: Time | None = None
    everything: bool = False
    """Instead of a period."""
    reason: Why

    @model_validator(mode="after")
    def _names_what(self) -> Self:
        if self.everything == bool(self.since or self.until):
            raise ValueError("give a period, with since or until or both, or else everything")
        if self.since and self.until and self.since >= self.until:
            raise ValueError("since must be before until")
        return self


class Moment(Frozen):
    slot: Counter | None = None
    """Default: the slot that is running now, or a new fleet's first."""
    at: Time | None = None
    """Instead of `slot`, a time within it."""

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if self.slot is not None and self.at:
            raise ValueError("give slot or at, not both")
        return self

    def slot_in(self, fleet: Fleet) -> int:
        """Return the slot meant. Raise if it is not decided yet or is past the retention."""
        slot = _slot_at(fleet.clock, self.at) if self.at else self.slot
        if slot is None:
            slot = max(fleet.clock.slot, fleet.committed_slot if fleet.health.slots == 1 else 0)
        if slot > max(fleet.clock.slot, fleet.committed_slot):
            raise NotFoundError(f"slot {slot} is not decided yet. Slot {fleet.clock.slot} is running")
        if slot < fleet.oldest_schedule_slot:
            raise NotFoundError(
                f"slot {slot} is past the retention. Detail is kept from slot {fleet.oldest_schedule_slot}"
            )
        return slot


def _slot_at(clock: SlotClock, time: datetime) -> int:
    return clock.slot_at(round(time.timestamp() * 1000))


def paged(entries: list[Entry], slots: list[int], span: Span) -> tuple[list[Entry], int | None]:
    """Return a page of the entries read for `Period.span`, and the next page's cursor."""
    return (entries[:-1], slots[-2]) if len(entries) == span.limit else (entries, None)
