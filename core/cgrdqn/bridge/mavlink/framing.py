"""Finds MAVLink frames in bytes that may be damaged. The only module that imports pymavlink.

`mavutil` is not used, since its connections can write unasked, and skip good frames after a bad one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from mmap import mmap
from typing import Any, TypeAlias

from pymavlink.dialects.v20 import ardupilotmega

mavlink: Any = ardupilotmega
Message: TypeAlias = Any
Bytes: TypeAlias = bytes | mmap

_V1, _V2 = 0xFE, 0xFD
_START = re.compile(b"[\xfd\xfe]")
_SIGNATURE_BYTES = 13
_READ = {
    getattr(mavlink, f"MAVLINK_MSG_ID_{name}", None)
    for name in (
        *("HEARTBEAT", "SYSTEM_TIME", "EXTENDED_SYS_STATE", "SYS_STATUS", "BATTERY_STATUS"),
        *("GLOBAL_POSITION_INT", "GPS_RAW_INT", "GPS2_RAW", "ONBOARD_COMPUTER_STATUS"),
        *("COMMAND_LONG", "COMMAND_ACK", "CAMERA_CAPTURE_STATUS", "RELAY_STATUS"),
        *("CAMERA_FEEDBACK", "CAMERA_TRIGGER", "CAMERA_IMAGE_CAPTURED", "VFR_HUD"),
    )
}
"""The messages that are decoded. Decoding is most of the cost, so the rest are only checksummed."""
_CODEC = mavlink.MAVLink(None)  # It has no file, so it cannot send.


@dataclass
class LinkStats:
    frames: int = 0
    corrupt_fragments: int = 0
    """Runs of bytes that are no frame, or fail their checksum."""
    clock_jumps: int = 0


class Deframer:
    """Splits bytes into frames. `gap` is the number of bytes before each frame, such as a log's timestamp."""

    def __init__(self, stats: LinkStats, gap: int = 0) -> None:
        self._stats, self._gap = stats, gap
        self._in_sync = True
        self._unread = b""

    def feed(self, data: bytes) -> list[Message]:
        """Return the messages in `data`. An unfinished last frame is kept for the next call."""
        return [message for _, message in self.scan(self._unread + data, whole=False) if message]

    def scan(self, data: Bytes, *, whole: bool) -> Iterator[tuple[int, Message | None]]:
        """Yield each valid frame's offset and its message, or None for a kind that is not decoded."""
        start, self._unread = self._gap, b""
        while start < len(data):
            end = _end_of_frame(data, start)
            if end > len(data) and not whole:
                self._unread = data[start:]
                return
            if start < end <= len(data) and self._is_valid(data, start, end):
                self._stats.frames += 1
                self._in_sync = True
                yield start, _decoded(data[start:end])
                start = end + self._gap
                continue
            self._stats.corrupt_fragments += self._in_sync
            self._in_sync = False
            found = _START.search(data, start + 1)
            start = found.start() if found else len(data)

    def _is_valid(self, data: Bytes, start: int, end: int) -> bool:
        frame = data[start:end]
        if kind := mavlink.mavlink_map.get(_message_id(frame)):
            body = frame[1] + (6 if frame[0] == _V1 else 10)
            checksum: int = mavlink.x25crc(frame[1:body] + bytes([kind.crc_extra])).crc
            return checksum == int.from_bytes(frame[body : body + 2], "little")
        # Another dialect's message cannot be checked, so it must at least fit between its neighbours.
        following = end + self._gap
        return self._in_sync and (following >= len(data) or data[following] in (_V1, _V2))


def _end_of_frame(data: Bytes, start: int) -> int:
    """Return the end of the frame at `start`, which may be past the data, or `start` if there is none."""
    head = data[start : start + 3].ljust(3, b"\0")
    if head[0] == _V1:
        return start + head[1] + 8
    if head[0] == _V2 and head[2] <= 1:
        return start + head[1] + 12 + head[2] * _SIGNATURE_BYTES
    return start


def _message_id(frame: bytes) -> int:
    return frame[5] if frame[0] == _V1 else int.from_bytes(frame[7:10], "little")


def _decoded(frame: bytes) -> Message | None:
    return _CODEC.decode(bytearray(frame)) if _message_id(frame) in _READ else None


def is_version_1(message: Message) -> bool:
    return bool(message.get_msgbuf()[0] == _V1)


class Packer:
    """Turns one sender's messages into numbered frames."""

    def __init__(self, system: int, component: int) -> None:
        self._codec = mavlink.MAVLink(None, system, component)

    def pack(self, message: Message, *, version_1: bool = False) -> bytes:
        frame = bytes(message.pack(self._codec, force_mavlink1=version_1))
        self._codec.seq = (self._codec.seq + 1) % 256
        return frame
