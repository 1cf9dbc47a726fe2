"""UDP, TCP and serial links. None blocks, and `Link.command` and `Link.request` alone write to one."""

import re
import socket
from abc import ABC, abstractmethod
from collections.abc import Iterator, Set
from contextlib import suppress
from typing import Any, NamedTuple

from cgrdqn.bridge.mavlink.commands import Command, check
from cgrdqn.bridge.mavlink.framing import Deframer, LinkStats, Message, Packer, mavlink
from cgrdqn.errors import InputError

OWN_SYSTEM, OWN_COMPONENT = 252, 25
"""The bridge's own ids by default. Not system 255, which autopilots take for their ground station."""
_STREAM_INTERVAL_US = 500_000
_READ_BYTES = 65_536
_READS_A_TURN = 2_000
_REOPEN_S = 2
_NETWORK = re.compile(r"(?:(udp|udpin|tcp):(?://)?)?([\w.-]*):(\d{1,5})", re.IGNORECASE)
_SERIAL = re.compile(r"(?:serial:(?://)?|(?=/dev/(?:tty|cu\.|serial)|COM\d))(.+?)(?:[:,](\d{3,8}))?")


class Route(NamedTuple):
    link: "Link"
    peer: Any
    """The sender's address, on UDP."""


class Target(NamedTuple):
    system: int
    component: int
    version_1: bool


class Link(ABC):
    def __init__(self, stats: LinkStats, relays: Set[int] | None) -> None:
        """`relays` are those that may be switched. With None the link is read-only."""
        self._deframer, self._relays = Deframer(stats), relays
        self.send_as(OWN_SYSTEM)

    def send_as(self, system: int) -> None:
        self.own_system, self._packer = system, Packer(system, OWN_COMPONENT)

    def command(self, peer: Any, target: Target, command: Command, confirmation: int) -> None:
        check(command, self._relays or set())
        self._send(peer, target, command, confirmation)

    def request(self, peer: Any, target: Target, kind: str) -> None:
        """Ask for the message named `kind` to be streamed. That sets no parameter, and a reboot ends it."""
        params = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}"), _STREAM_INTERVAL_US, 0, 0, 0, 0, 0
        self._send(peer, target, Command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, params), 0)

    def _send(self, peer: Any, target: Target, command: Command, confirmation: int) -> None:
        if self._relays is None:
            raise InputError("nothing can be sent in shadow mode")
        if not (target.system and target.component):
            raise InputError("a command must be addressed to one component of one aircraft")
        message = mavlink.MAVLink_command_long_message(
            target.system, target.component, command.id, min(confirmation, 255), *command.params
        )
        with suppress(OSError):  # A failed write counts as a lost command, which is sent again.
            self._write(self._packer.pack(message, version_1=target.version_1), peer)

    @abstractmethod
    def receive(self, now_s: float) -> Iterator[tuple[Route, Message]]: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _write(self, frame: bytes, peer: Any) -> None: ...


class _Udp(Link):
    def __init__(self, address: tuple[str, int], stats: LinkStats, relays: Set[int] | None) -> None:
        super().__init__(stats, relays)
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        try:
            self._socket.bind(address)
        except OSError:
            self._socket.close()
            raise
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2_000_000)
        self._deframers: dict[Any, Deframer] = {}
        self._stats = stats

    def receive(self, now_s: float) -> Iterator[tuple[Route, Message]]:
        for _ in range(_READS_A_TURN):
            try:
                data, peer = self._socket.recvfrom(_READ_BYTES)
            except OSError:
                return
            if len(self._deframers) > _READS_A_TURN:
                self._deframers.clear()
            # Each sender is a stream of its own: serial-to-UDP adapters cut frames anywhere.
            deframer = self._deframers.setdefault(peer, Deframer(self._stats))
            for message in deframer.feed(data):
                yield Route(self, peer), message

    def close(self) -> None:
        self._socket.close()

    def _write(self, frame: bytes, peer: Any) -> None:
        self._socket.sendto(frame, peer)


class _Stream(Link):
    """A TCP or serial link, which is reopened when it breaks."""

    _reopen_s: float | None = None

    def receive(self, now_s: float) -> Iterator[tuple[Route, Message]]:
        try:
            if self._reopen_s is not None:
                if now_s < self._reopen_s:
                    return
                self._reopen_s = None
                self._reopen()
            data = self._read()
        except OSError:
            self.close()
            self._reopen_s = now_s + _REOPEN_S
            return
        for message in self._deframer.feed(data):
            yield Route(self, None), message

    @abstractmethod
    def _reopen(self) -> None: ...

    @abstractmethod
    def _read(self) -> bytes: ...


class _Tcp(_Stream):
    def __init__(self, address: tuple[str, int], stats: LinkStats, relays: Set[int] | None) -> None:
        super().__init__(stats, relays)
        self._socket = socket.create_connection(address, timeout=5)
        self._family, self._address = self._socket.family, self._socket.getpeername()
        self._configure()

    def _configure(self) -> None:
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)

    def _reopen(self) -> None:
        self._socket = socket.socket(self._family)
        self._configure()
        self._socket.connect_ex(self._address)

    def _read(self) -> bytes:
        try:
            data = self._socket.recv(_READ_BYTES)
        except BlockingIOError:
            return b""
        if not data:
            raise ConnectionResetError
        return data

    def close(self) -> None:
        self._socket.close()

    def _write(self, frame: bytes, peer: Any) -> None:
        self._socket.send(frame)


class _Serial(_Stream):
    def __init__(self, device: str, baud: int, stats: LinkStats, relays: Set[int] | None) -> None:
        import serial  # type: ignore[import-untyped]

        super().__init__(stats, relays)
        self._port = serial.Serial(device, baud, timeout=0, write_timeout=0.02, exclusive=True)

    def _reopen(self) -> None:
        self._port.open()

    def _read(self) -> bytes:
        return bytes(self._port.read(_READ_BYTES))

    def close(self) -> None:
        self._port.close()

    def _write(self, frame: bytes, peer: Any) -> None:
        self._port.write(frame)


def is_link(address: str) -> bool:
    """Return whether `address` names a link. Anything else is the path of a log."""
    named = address.lower().startswith(("udp:", "udpin:", "udpout:", "tcp:", "tcpin:"))
    return named or bool(_NETWORK.fullmatch(address) or _SERIAL.fullmatch(address))


def open_link(address: str, stats: LinkStats, relays: Set[int] | None) -> Link:
    try:
        if found := _SERIAL.fullmatch(address):
            return _Serial(found[1], int(found[2] or 57_600), stats, relays)
        if (found := _NETWORK.fullmatch(address)) and 0 < int(found[3]) < 2**16:
            kind = _Tcp if (found[1] or "").lower() == "tcp" else _Udp
            return kind((found[2] or "127.0.0.1", int(found[3])), stats, relays)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: {getattr(error, 'strerror', None) or error}") from None
    raise InputError(f"{address}: expected udp:HOST:PORT to listen on, tcp:HOST:PORT or serial:DEVICE:BAUD")
