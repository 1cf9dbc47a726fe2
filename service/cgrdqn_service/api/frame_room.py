"""The memory for frames on their way into a replica, of which no drone or fleet can take all."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cgrdqn.errors import BusyError
from cgrdqn.protocol.uploads import MAX_FRAME_BYTES

_SHARES = (
    (MAX_FRAME_BYTES, "this drone's frames"),
    (2 * MAX_FRAME_BYTES, "this fleet's frames"),
    (4 * MAX_FRAME_BYTES, "frames"),
)


class FrameRoom:
    """Counts only the bytes that have come, so that a frame which is left open holds next to nothing."""

    def __init__(self) -> None:
        self._held: Counter[tuple[str, ...]] = Counter()

    @contextmanager
    def admit(self, fleet: str, drone: str, expected_bytes: int) -> Iterator[Callable[[int], None]]:
        """Yield a function that takes room for so many more bytes. Both raise BusyError if there is none."""
        owners, taken = ((fleet, drone), (fleet,), ()), 0

        def check(size: int) -> None:
            for owner, (limit, whose) in zip(owners, _SHARES, strict=True):
                if self._held[owner] + size > limit:
                    raise BusyError(f"this replica takes in at most {limit // 10**6} MB of {whose} at once")

        def hold(size: int) -> None:
            nonlocal taken
            check(size)
            self._held.update(dict.fromkeys(owners, size))
            taken += size

        check(expected_bytes)
        try:
            yield hold
        finally:
            self._held -= Counter(dict.fromkeys(owners, taken))
