"""The queue of raw frames: a bounded stream for each modality, which workers read as one consumer group."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import BaseModel
from redis.exceptions import ResponseError

from cgrdqn.errors import BusyError, ConflictError, InputError
from cgrdqn.model.settings import MAX_DRONES, MODALITIES, Modality
from cgrdqn.protocol.fleets import Perception
from cgrdqn.protocol.traffic import FrameStatus, SetAside
from cgrdqn.protocol.uploads import MAX_FRAME_BYTES, CloudInfo, FrameReply, ImageInfo
from cgrdqn_service.fleet import MAX_BACKLOG
from cgrdqn_service.store import scripts
from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.keys import WORKERS_KEY, Keys, frame_bytes_key, frames_key
from cgrdqn_service.store.perception.frame_contents import FrameContents

MAX_QUEUED_FRAMES, MAX_QUEUED_BYTES = 2_000, 100_000_000  # For each modality.
LONGEST_WAIT_MS = 60_000
TAKEOVER_MS = 5_000
"""A frame is given to another worker once its own has sent no heartbeat for this long."""
_GROUP = "workers"
_WAIT_MS = 500
_DETECTOR_REMEMBERED_MS = 600_000
"""How long images are still accepted after their last worker was heard, so that it can restart."""
_NO_DETECTOR = (
    "no worker has a detector, so images cannot be read. Export a YOLOv8 model that knows vehicles "
    "(yolo export model=MODEL.pt format=onnx), then run: cgrdqn worker --detector MODEL.onnx"
)
_FULL = {
    "backlog": "this drone already has {backlog} frames waiting, the limit for frames of this size",
    "queue_full": f"the queue is full, at {MAX_QUEUED_FRAMES:,} frames or {MAX_QUEUED_BYTES // 10**6} MB",
}


class FrameLabel(BaseModel):
    """Who sent a frame, with its sequence number and pose."""

    fleet: str
    drone: str
    info: ImageInfo | CloudInfo

    @property
    def modality(self) -> Modality:
        return "rgb" if isinstance(self.info, ImageInfo) else "lidar"


class Frame(NamedTuple):
    id: str
    label: FrameLabel
    time_ms: int
    """When it was taken, by its fleet's clock."""
    content_key: str
    size: int
    deliveries: int

    @staticmethod
    def of_entry(entry_id: bytes, fields: dict[bytes, bytes], deliveries: int = 1) -> "Frame":
        label, key = FrameLabel.model_validate_json(fields[b"label"]), fields[b"content"].decode()
        return Frame(entry_id.decode(), label, int(fields[b"time_ms"]), key, int(fields[b"size"]), deliveries)


class FrameStore:
    def __init__(self, connection: Connection, contents: FrameContents) -> None:
        self._connection, self._contents = connection, contents

    async def offer(self, label: FrameLabel, content: bytes, rules: Perception) -> FrameReply:
        """Queue a frame if it is wanted. Its bytes are stored only after a dry run says that it is."""
        if label.modality == "rgb" and not (await self.workers(_DETECTOR_REMEMBERED_MS))["rgb"]:
            raise ConflictError(_NO_DETECTOR)
        verdict, backlog = await self._queue("", label, len(content), rules)
        if verdict == "wanted":
            key = await self._contents.put(content)
            verdict, backlog = await self._queue(key, label, len(content), rules)
            if verdict not in ("queued", "repeat"):  # A repeat may be this very call, retried.
                await self._contents.drop(key)
        if verdict in _FULL:
            running = (await self.workers())[label.modality]
            advice = "The workers are not keeping up" if running else "No `cgrdqn worker` is running"
            raise BusyError(f"{_FULL[verdict].format(backlog=backlog)}. {advice}")
        return FrameReply.model_validate({"outcome": verdict, "backlog": backlog})

    async def _queue(self, key: str, label: FrameLabel, size: int, rules: Perception) -> scripts.Offered:
        keys, info, modality = Keys(label.fleet), label.info, label.modality
        max_backlog = min(MAX_BACKLOG, MAX_FRAME_BYTES // size)  # Or one drone could fill the queue.
        drone_keys = [keys.fleet, keys.uplinks, keys.arrivals(label.drone), keys.leases(0), keys.leases(1)]
        queue_keys = [keys.backlog, keys.outcomes, keys.latest, keys.queued, *_queue_keys(modality)]
        return await self._connection.run(
            scripts.OFFER_FRAME,
            drone_keys + queue_keys,
            *(key, label.drone, info.boot, info.seq, info.age_ms, modality, label.model_dump_json(), size),
            *(str(rules.min_frame_confidence), str(rules.min_frame_gain)),
            *(MAX_DRONES, max_backlog, MAX_QUEUED_FRAMES, MAX_QUEUED_BYTES),
        )

    async def content(self, frame: Frame) -> bytes:
        if (content := await self._contents.get(frame.content_key)) is None:
            raise InputError(
                "its content is gone: Redis dropped it, or replicas and workers differ in --frames-redis-url"
            )
        return content

    async def expire(self) -> None:
        """Drop frames that have waited too long, as they do when no worker reads their modality."""
        before_ms = round((await self._connection.now()).timestamp() * 1000) - LONGEST_WAIT_MS

        def is_overdue(entry: tuple[bytes, dict[bytes, bytes]]) -> bool:
            # Release 0.2 left only the id, whose time steps with Redis's clock.
            return int(entry[1].get(b"queued_ms") or entry[0].partition(b"-")[0]) <= before_ms

        for modality in MODALITIES:
            async with self._connection.open() as redis:
                entries = await redis.xrange(frames_key(modality), count=1)
                if entries and is_overdue(entries[0]):
                    entries = await redis.xrange(frames_key(modality), count=200)
            for entry in filter(is_overdue, entries):
                await self.finish(Frame.of_entry(*entry), "expired")

    async def join(self, modalities: Sequence[Modality]) -> None:
        async with self._connection.open() as redis:
            for modality in modalities:
                with suppress(ResponseError):  # The group exists. Any other error will show in `take`.
                    await redis.xgroup_create(frames_key(modality), _GROUP, "0", mkstream=True)

    async def leave(self, worker: str, modalities: Sequence[Modality]) -> None:
        """Stop counting a worker as running. Its detector is still remembered, so that it can restart."""
        gone_ms = round((await self._connection.now()).timestamp() * 1000) - TAKEOVER_MS - 1
        async with self._connection.open() as redis:
            await redis.zadd(WORKERS_KEY, {f"{modality} {worker}": gone_ms for modality in modalities})
        await self.forget_gone_workers(worker)

    async def forget_gone_workers(self, stopped: str = "") -> None:
        """Take silent workers, and `stopped`, out of the consumer group once they hold no frame."""
        running = await self._running(TAKEOVER_MS)
        async with self._connection.open() as redis:
            for modality in MODALITIES:
                key = frames_key(modality)
                with suppress(ResponseError):  # No worker has made the group yet.
                    for consumer in await redis.xinfo_consumers(key, _GROUP):
                        name = consumer["name"].decode()
                        is_silent = consumer["idle"] > TAKEOVER_MS and f"{modality} {name}" not in running
                        if (is_silent or name == stopped) and not consumer["pending"]:
                            await redis.xgroup_delconsumer(key, _GROUP, name)

    async def take(self, worker: str, modality: Modality, *, wait: bool) -> Frame | None:
        """Return a frame that a dead worker left, or else the next new one, or None."""
        key, deliveries = frames_key(modality), 1
        async with self._connection.open() as redis:
            if entries := (await redis.xautoclaim(key, _GROUP, worker, TAKEOVER_MS, count=1))[1]:
                pending = await redis.xpending_range(key, _GROUP, entries[0][0], entries[0][0], 1)
                deliveries = pending[0]["times_delivered"] if pending else 1
            elif found := await redis.xreadgroup(_GROUP, worker, {key: ">"}, 1, _WAIT_MS if wait else None):
                entries = found[0][1]
        return Frame.of_entry(entries[0][0], entries[0][1], deliveries) if entries else None

    async def beat(self, worker: str, modalities: Sequence[Modality], frame: Frame | None) -> None:
        """Record that a worker is alive, and renew its claim on `frame`."""
        now_ms = round((await self._connection.now()).timestamp() * 1000)
        async with self._connection.open() as redis:
            await redis.zadd(WORKERS_KEY, {f"{modality} {worker}": now_ms for modality in modalities})
            await redis.zremrangebyscore(WORKERS_KEY, 0, now_ms - _DETECTOR_REMEMBERED_MS)
            if frame:
                await redis.xclaim(
                    frames_key(frame.label.modality), _GROUP, worker, 0, [frame.id], justid=True
                )

    async def finish(self, frame: Frame, outcome: str, result: bytes = b"") -> None:
        """Dequeue a frame. `result` is its scan, or why it was set aside. Only the first call counts."""
        label, keys = frame.label, Keys(frame.label.fleet)
        own = [keys.fleet, keys.backlog, keys.queued, keys.outcomes, keys.set_aside, keys.scans, keys.unfused]
        await self._connection.run(
            scripts.FINISH_FRAME,
            [*own, *_queue_keys(label.modality)],
            *(_GROUP, frame.id, frame.content_key, frame.size, label.drone, frame.time_ms, outcome, result),
        )
        await self._contents.drop(frame.content_key)

    async def set_aside(self, frame: Frame, cause: str) -> None:
        label, time = frame.label, datetime.fromtimestamp(frame.time_ms / 1000, UTC)
        numbers: dict[str, Any] = {"boot": label.info.boot, "seq": label.info.seq}
        record = SetAside(drone=label.drone, modality=label.modality, time=time, cause=cause[:300], **numbers)
        await self.finish(frame, "set_aside", record.model_dump_json().encode())

    async def workers(self, within_ms: int = TAKEOVER_MS) -> dict[Modality, int]:
        running = await self._running(within_ms)
        return {modality: sum(name.startswith(modality) for name in running) for modality in MODALITIES}

    async def _running(self, within_ms: int) -> list[str]:
        now_ms = (await self._connection.now()).timestamp() * 1000
        async with self._connection.open() as redis:
            return [
                name.decode() for name in await redis.zrangebyscore(WORKERS_KEY, now_ms - within_ms, "+inf")
            ]

    async def queued(self) -> dict[Modality, int]:
        async with self._connection.open() as redis:
            return {modality: await redis.xlen(frames_key(modality)) for modality in MODALITIES}

    async def status(self, fleet: str) -> FrameStatus:
        keys, workers = Keys(fleet), await self.workers()
        async with self._connection.open() as redis:
            return FrameStatus(
                workers=workers,
                waiting=sum(map(int, await redis.hvals(keys.backlog))),
                outcomes=dict(sorted((await redis.hgetall(keys.outcomes)).items())),
                set_aside=[
                    SetAside.model_validate_json(each) for each in await redis.lrange(keys.set_aside, 0, -1)
                ],
            )


def _queue_keys(modality: Modality) -> list[str]:
    return [frames_key(modality), frame_bytes_key(modality)]
