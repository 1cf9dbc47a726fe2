"""A drone's side of the slot protocol."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self
from urllib.parse import urlencode

import httpx

from cgrdqn.agent.leases import Leases
from cgrdqn.agent.outbox import Outbox
from cgrdqn.agent.pilot import Pilot
from cgrdqn.agent.slot_time import SlotTime
from cgrdqn.client.http import Connection, Reply, fleet_path
from cgrdqn.errors import CgrdqnError, ConflictError, UnavailableError
from cgrdqn.model.settings import Frozen, Modality
from cgrdqn.protocol.counting.tracks import TrackReply, TrackUpload, Watch
from cgrdqn.protocol.reports import REPORT_ATTEMPTS, Boot, DroneState, Report, ReportReply
from cgrdqn.protocol.uploads import CameraPose, Detection, FrameReply, Pose, Upload, UploadReply

log = logging.getLogger(__name__)

_TIMEOUT_SLOTS = 1 / 16
"""A report's timeout, in slots. Short enough for every attempt to fit in what is left of the slot."""
_TIMEOUT_ROUND_TRIPS = 4
_MAX_TIMEOUT_S = 10
_MAX_TRACKS_TIMEOUT_S = 60


class Agent:
    """Reports a drone's state, and tells it which level its leases allow. With no lease that is 0, off."""

    def __init__(
        self,
        url: str,
        fleet: str,
        drone: str,
        token: str,
        *,
        transport: httpx.AsyncBaseTransport | None = None,
        clock: Callable[[], float] = time.monotonic,
        min_timeout_s: float = 0.02,
    ) -> None:
        self._path = fleet_path(fleet, drone)
        self._connection = Connection(url, token, transport)
        self._clock, self._min_timeout_s = clock, min_timeout_s
        self.leases = Leases()
        self._leases_changed = asyncio.Event()
        self._boot: int | None = None
        self._instance = secrets.token_urlsafe(9)
        self._was_accepted = self._is_waiting = False
        self._reports_sent = self._uploads_sent = 0
        self._state = DroneState()
        self._slot_s = self._timeout_s = self._next_report_s = self._tracks_timeout_s = 0.0
        self.outbox = Outbox()
        self.pilot = Pilot(self._connection, f"{self._path}/check-ins", self._instance, clock)
        """For a drone that flies from a dock. Once it is used, reports give the flight's phase."""
        self._slot_time, self._flushing = SlotTime(), asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._connection.aclose()

    @property
    def level(self) -> int:
        """The level allowed at this instant."""
        return self.leases.level_at(self._clock())

    async def run(self, read_state: Callable[[], DroneState], set_level: Callable[[int], None]) -> None:
        """Report once a slot, switch the sensors and send tracks, until cancelled. End with the sensors off.

        Both callbacks must return at once: while one blocks, a lease cannot end on time.
        """
        running = 0

        async def keep_reporting() -> None:
            while True:
                await self.report(read_state(), running)
                await asyncio.sleep(self._next_report_s - self._clock())

        async def keep_sending_tracks() -> None:
            while True:
                await self.outbox.wait()
                await self.flush_tracks()
                await asyncio.sleep(self._slot_s or 1)

        set_level(0)
        reporting, sending = asyncio.create_task(keep_reporting()), asyncio.create_task(keep_sending_tracks())
        reporting.add_done_callback(lambda _: self._leases_changed.set())
        try:
            while not reporting.done():
                self._leases_changed.clear()
                now_s = self._clock()
                if (level := self.leases.level_at(now_s)) != running:
                    set_level(running := level)
                change_s = self.leases.next_change_s(now_s)
                with suppress(TimeoutError):
                    async with asyncio.timeout(None if change_s is None else change_s - self._clock()):
                        await self._leases_changed.wait()
            reporting.result()
        finally:
            reporting.cancel()
            sending.cancel()
            set_level(0)

    async def report(self, state: DroneState, level: int = 0) -> ReportReply | None:
        """Send the state and the level really running, and keep the leases. Return the reply, if any."""
        began_s, self._state = self._clock(), state
        if self._boot is None and (booted := await self._retry("boots", None, Boot)):
            self._boot = booted[0].boot
        answered = None
        if self._boot is not None:
            self._reports_sent += 1
            numbers = {"boot": self._boot, "seq": self._reports_sent, "uploads_sent": self._uploads_sent}
            phase = self.pilot.reported_phase(self._slot_s)
            report = Report(**dict(state), **numbers, instance=self._instance, level=level, phase=phase)
            answered = await self._retry("reports", report, ReportReply)
        if answered is None:
            self._next_report_s = began_s + (self._slot_s or 1)
            return None

        (reply, sent_s), received_s = answered, self._clock()
        if reply.superseded and self._was_accepted:
            raise ConflictError("another process has started under this drone's id. Give each drone its own")
        if (is_waiting := reply.superseded or reply.contested) and not self._is_waiting:
            log.warning(
                "another process holds this drone's id, so this one stays off until that falls silent"
            )
        self._was_accepted, self._is_waiting = self._was_accepted or not is_waiting, is_waiting
        self.leases.accept(reply, sent_s, received_s)
        self._slot_time.accept(reply, sent_s, received_s)
        self._leases_changed.set()
        self._slot_s, self._next_report_s = reply.slot_ms / 1000, received_s + reply.next_report_in_ms / 1000
        self._timeout_s = max(_TIMEOUT_SLOTS * self._slot_s, _TIMEOUT_ROUND_TRIPS * (received_s - sent_s))
        return reply

    async def upload(
        self, detections: Sequence[Detection], *, age_s: float = 0, sensors: Sequence[Modality] | None = None
    ) -> bool:
        """Send detections made `age_s` ago, and return whether that was confirmed. It is never retried."""
        if self._boot is None or self._is_waiting:
            return False
        upload = Upload(
            boot=self._boot,
            seq=self._uploads_sent + 1,
            lat=self._state.lat,
            lon=self._state.lon,
            age_ms=round(age_s * 1000) or None,
            sensors=tuple(sensors) if sensors else None,
            detections=tuple(detections),
        )
        return await self._send_once("uploads", upload, UploadReply) is not None

    async def upload_frame(self, content: bytes, pose: Pose, *, age_s: float = 0) -> FrameReply | None:
        """Send an image (with a `CameraPose`) or a point cloud. Return None if lost or the queue is full."""
        if self._boot is None or self._is_waiting:
            return None
        numbers = {"boot": self._boot, "seq": self._uploads_sent + 1, "age_ms": round(age_s * 1000)}
        route = "images" if isinstance(pose, CameraPose) else "clouds"
        return await self._send_once(f"{route}?{urlencode(dict(pose) | numbers)}", content, FrameReply)

    def upload_tracks(self, watch: Watch, *, age_s: float = 0) -> None:
        """Queue a watch that ended `age_s` ago. `run` or `flush_tracks` sends it until it is acknowledged.

        Call it from the event loop's thread.
        """
        if not self._is_waiting:
            self.outbox.add(watch, self._clock() - age_s - watch.duration_s)

    async def flush_tracks(self) -> bool:
        """Send the queued watches, stopping when a request fails. Return whether none is left."""
        async with self._flushing:
            while self._boot is not None and (batch := self.outbox.batch(self._slot_time, self._clock())):
                if not await self._send_tracks(TrackUpload(boot=self._boot, watches=batch)):
                    break
                self.outbox.remove(batch)
        return not self.outbox

    async def _send_tracks(self, upload: TrackUpload) -> bool:
        """Return whether the upload is done with. A refusal is only logged, as the drone must fly on."""
        timeout_s = max(self._tracks_timeout_s, self._slot_s, self._min_timeout_s)
        sent_s = self._clock()
        try:
            await self._connection.call("POST", f"{self._path}/tracks", upload, TrackReply, timeout_s)
        except UnavailableError:
            if self._clock() - sent_s >= timeout_s:  # The link may be slow rather than lossy.
                self._tracks_timeout_s = min(2 * timeout_s, _MAX_TRACKS_TIMEOUT_S)
            return False
        except CgrdqnError as error:
            self.outbox.note_dropped(len(upload.watches), str(error))
        self._tracks_timeout_s = 2 * (self._clock() - sent_s)
        return True

    async def _send_once(self, route: str, body: Frozen | bytes, reply: type[Reply]) -> Reply | None:
        self._uploads_sent += 1
        timeout_s = max(self._slot_s, self._timeout_s, self._min_timeout_s)
        with suppress(UnavailableError):
            return await self._connection.call("POST", f"{self._path}/{route}", body, reply, timeout_s)
        return None

    async def _retry(self, route: str, body: Frozen | None, reply: type[Reply]) -> tuple[Reply, float] | None:
        """POST with retries. Return the reply and when its request was sent, or None if all failed."""
        timeout_s = max(self._timeout_s or 0.5, self._min_timeout_s)
        for _ in range(REPORT_ATTEMPTS):
            sent_s = self._clock()
            with suppress(UnavailableError):
                answer = await self._connection.call("POST", f"{self._path}/{route}", body, reply, timeout_s)
                return answer, sent_s
        if self._clock() - sent_s >= timeout_s:  # The link may be slow rather than lossy.
            # A reply that takes longer than a slot brings no lease worth waiting for.
            self._timeout_s = min(2 * timeout_s, self._slot_s or _MAX_TIMEOUT_S, _MAX_TIMEOUT_S)
        return None
