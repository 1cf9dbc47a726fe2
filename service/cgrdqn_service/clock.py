"""Converting between a fleet's slots and times."""

from dataclasses import dataclass
from datetime import UTC, datetime

from cgrdqn.protocol.fleets import Clock

_HOUR_MS = 3_600_000


@dataclass(frozen=True)
class SlotClock:
    """The service's time at one instant. Slot 0 begins at `epoch_ms`."""

    now_ms: int
    epoch_ms: int
    slot_ms: int
    doubt_ms: float = 0
    """How far a step of Redis's clock may have put `now_ms` out. A lease gives up that much at each end."""

    @property
    def slot(self) -> int:
        return self.slot_at(self.now_ms)

    @property
    def now(self) -> datetime:
        return datetime.fromtimestamp(self.now_ms / 1000, UTC)

    @property
    def as_reply(self) -> Clock:
        return Clock(slot=self.slot, time_ms=self.now_ms, slot_ends_in_ms=self.starts_in_ms(self.slot + 1))

    def slot_at(self, time_ms: int) -> int:
        return (time_ms - self.epoch_ms) // self.slot_ms

    def starts_in_ms(self, slot: int) -> int:
        return self.epoch_ms + slot * self.slot_ms - self.now_ms

    def start_of(self, slot: int) -> datetime:
        return datetime.fromtimestamp((self.epoch_ms + slot * self.slot_ms) / 1000, UTC)

    def hour_of(self, slot: int) -> int:
        """Return the hour, counted from 1970, in which the slot begins."""
        return (self.epoch_ms + slot * self.slot_ms) // _HOUR_MS

    def slots_of_hour(self, hour: int) -> range:
        return range(self.slot_at(hour * _HOUR_MS - 1) + 1, self.slot_at((hour + 1) * _HOUR_MS - 1) + 1)
