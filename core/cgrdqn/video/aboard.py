"""Tracks a drone's own video while its lease allows, and uploads the tracks through its agent."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import closing

from cgrdqn.agent import Agent
from cgrdqn.protocol.counting.tracks import Watch
from cgrdqn.video.follower import Follower, Step
from cgrdqn.video.frames import Frame
from cgrdqn.video.ground import Ground
from cgrdqn.video.reader import FrameReader
from cgrdqn.video.watches import WatchCutter


async def upload_video(
    agent: Agent,
    frames: Iterable[Frame],
    follower: Follower,
    ground: Ground,
    on_step: Callable[[Step], None] | None = None,
) -> int:
    """Queue watches with the agent until the frames end, and return how many. Run it beside `agent.run`.

    No frame is searched without a lease. The frames must come as they are taken, or be `paced`.
    """
    cutter, queued = WatchCutter(ground), 0

    def queue(watches: list[tuple[float, Watch]]) -> None:
        nonlocal queued
        for start_s, watch in watches:
            agent.upload_tracks(watch, age_s=reader.age_s(start_s + watch.duration_s))
            queued += 1

    with closing(FrameReader(frames, live=True)) as reader:
        try:
            # In threads, since a lease cannot end on time while the event loop is blocked.
            while frame := await asyncio.to_thread(next, reader, None):
                if not agent.level:
                    queue(cutter.flush())
                    continue
                step = await asyncio.to_thread(follower.step, frame)
                queue(cutter.add(step))
                if on_step:
                    await asyncio.to_thread(on_step, step)
        finally:
            queue(cutter.flush())
    return queued
