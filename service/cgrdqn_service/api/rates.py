"""Request rate limits. Each replica counts separately."""

import time
from dataclasses import dataclass

BYTES_PER_REQUEST = 8_000
"""Each this many bytes, sent or received, count as one more request."""
_BURST_S = 2
_MAX_SENDERS = 50_000


@dataclass
class RateLimit:
    """A leaky bucket for each sender, held as the time at which it will be empty."""

    per_s: int
    sender: str

    def __post_init__(self) -> None:
        self._empty_at_s: dict[int, float] = {}

    def wait_s(self, key: int) -> float:
        """Return how long this sender must wait. It is over its rate only if that is positive."""
        return self._empty_at_s.get(key, 0) - _BURST_S - time.monotonic()

    def charge(self, key: int, requests: float) -> None:
        now_s = time.monotonic()
        if len(self._empty_at_s) >= _MAX_SENDERS:
            self._empty_at_s = {other: at_s for other, at_s in self._empty_at_s.items() if at_s > now_s}
        self._empty_at_s[key] = max(self._empty_at_s.get(key, 0), now_s) + requests / self.per_s
