"""A telemetry log: each frame follows its time of arrival, as 8 bytes of microseconds."""

import mmap
from collections.abc import Generator
from pathlib import Path

from cgrdqn.bridge.mavlink.framing import Deframer, LinkStats, Message
from cgrdqn.errors import InputError

_STAMP_BYTES = 8
MAX_GAP_S = 60
"""A longer silence is taken for a clock that was set, or a second flight, and is cut out."""
_OUT_OF_ORDER_S = 2
_FEW = 20


def read_tlog(path: Path, stats: LinkStats) -> Generator[tuple[float, Message]]:
    """Yield the seconds since the log began, and each message. Jumps of the log's clock are cut out.

    Each message's `logged_s` is its time as the log has it, in seconds since 1970.
    """
    if not path.is_file():
        links = "udp:HOST:PORT, tcp:HOST:PORT or serial:DEVICE"
        raise InputError(f"{path}: no such file. For a link, write {links}")
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty")
    elapsed_s, latest_s, read = 0.0, None, 0
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:2] == b"\x1f\x8b":
            raise InputError(f"{path}: it is packed with gzip. Unpack it first")
        for start, message in Deframer(stats, _STAMP_BYTES).scan(data, whole=True):
            if message is None:
                continue
            stamp_s = int.from_bytes(data[start - _STAMP_BYTES : start]) / 1e6
            if latest_s is None or not -_OUT_OF_ORDER_S <= stamp_s - latest_s <= MAX_GAP_S:
                stats.clock_jumps += latest_s is not None
                latest_s = stamp_s
            elif stamp_s > latest_s:
                elapsed_s, latest_s = elapsed_s + stamp_s - latest_s, stamp_s
            read, message.logged_s = read + 1, stamp_s
            yield elapsed_s, message
    if latest_s is None:
        raise InputError(f"{path}: no MAVLink telemetry in it. Expected a .tlog, not a .bin or .ulg")
    # A raw stream has no timestamps, so it reads as mostly clock jumps or corrupt fragments.
    if stats.clock_jumps > _FEW + read / 4 or stats.corrupt_fragments > _FEW + 0.9 * stats.frames:
        raise InputError(f"{path}: its frames have no sound times. Expected a .tlog, not a raw stream")
