"""Leases on the drone's own monotonic clock. A lease is permission to sense at one level for one slot."""

from dataclasses import dataclass

from cgrdqn.protocol.reports import ReportReply


@dataclass(frozen=True)
class _Held:
    level: int
    start_s: float
    end_s: float


class Leases:
    """A drone's leases, each shortened by the network's delay so that it lies inside its true slot."""

    def __init__(self) -> None:
        self._by_slot: dict[int, _Held] = {}

    def accept(self, reply: ReportReply, sent_s: float, received_s: float) -> None:
        self._by_slot = {slot: held for slot, held in self._by_slot.items() if abs(slot - reply.slot) <= 1}
        for lease in reply.leases:
            start_s, end_s = received_s + lease.starts_in_ms / 1000, sent_s + lease.ends_in_ms / 1000
            known = self._by_slot.get(lease.slot)
            if known and known.level == lease.level:  # Both spans lie inside the slot, so their union does.
                start_s, end_s = min(start_s, known.start_s), max(end_s, known.end_s)
            self._by_slot[lease.slot] = _Held(lease.level, start_s, end_s)

    def level_at(self, now_s: float) -> int:
        for slot, held in self._by_slot.items():
            if held.start_s <= now_s < held.end_s:
                return held.level
            following = self._by_slot.get(slot + 1)
            if following and max(held.start_s, held.end_s) <= now_s < min(following.start_s, following.end_s):
                return min(held.level, following.level)  # In the gap between two, use the lower level.
        return 0

    def next_change_s(self, now_s: float) -> float | None:
        edges = [edge for held in self._by_slot.values() for edge in (held.start_s, held.end_s)]
        return min((edge for edge in edges if edge > now_s), default=None)
