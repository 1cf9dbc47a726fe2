"""The fleet's slots on the drone's own monotonic clock."""

from cgrdqn.protocol.reports import ReportReply


class SlotTime:
    """When slot 0 began, as leases show it: within half a round trip, as in Cristian's algorithm."""

    def __init__(self) -> None:
        self._slot_ms = 0
        self._epoch_s = 0.0

    @property
    def is_known(self) -> bool:
        return self._slot_ms > 0

    def accept(self, reply: ReportReply, sent_s: float, received_s: float) -> None:
        for lease in reply.leases[:1]:
            earliest_s = sent_s + (lease.ends_in_ms + 1 - (lease.slot + 1) * reply.slot_ms) / 1000
            latest_s = received_s + (lease.starts_in_ms - lease.slot * reply.slot_ms) / 1000
            if reply.slot_ms != self._slot_ms:
                self._slot_ms, self._epoch_s = reply.slot_ms, (earliest_s + latest_s) / 2
            # Moved no further than the reply demands, so that one watch still starts where the last ended.
            self._epoch_s = min(max(self._epoch_s, earliest_s), latest_s)

    def slot_at(self, time_s: float) -> tuple[int, int]:
        """Return the slot at that time, which is negative before the fleet began, and the ms into it."""
        return divmod(round((time_s - self._epoch_s) * 1000), self._slot_ms)
