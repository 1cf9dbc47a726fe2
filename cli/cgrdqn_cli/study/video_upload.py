"""cgrdqn count --drone: a video's tracks go to the service, as a drone's."""

import asyncio
import time
from collections.abc import Callable, Iterable

from cgrdqn.agent import Agent, DroneState
from cgrdqn.errors import InputError, UnavailableError
from cgrdqn.video.aboard import upload_video
from cgrdqn.video.follower import Follower, Step
from cgrdqn.video.frames import Frame
from cgrdqn_cli.options import client_token
from cgrdqn_cli.study.video_place import Place
from cgrdqn_cli.terminal import notes, print_line

_LAST_TRIES = 5


def agent_for(url: str, fleet: str | None, drone: str) -> Agent:
    if not fleet:
        raise InputError("--drone needs --fleet, the id of the fleet that it joins")
    return Agent(url, fleet, drone, client_token())


async def fly(
    agent: Agent, frames: Iterable[Frame], follower: Follower, place: Place, on_step: Callable[[Step], None]
) -> None:
    """Report as a drone with a camera, and upload until the frames end."""
    began_s = time.monotonic()

    def state() -> DroneState:
        lat, lon = place.position_at(time.monotonic() - began_s)
        return DroneState(lat=lat, lon=lon, sensors=("rgb",))

    def say_level(level: int) -> None:
        print_line(f"Tracking, at level {level}." if level else "No lease, so not tracking.", notes)

    async with agent:
        if not await agent.report(state()):
            print_line("The service does not answer yet.", notes)
        reporting = asyncio.create_task(agent.run(state, say_level))
        uploading = asyncio.create_task(upload_video(agent, frames, follower, place.ground, on_step))
        try:
            for ended in (await asyncio.wait([reporting, uploading], return_when=asyncio.FIRST_COMPLETED))[0]:
                ended.result()
        finally:
            reporting.cancel()
            uploading.cancel()
            await asyncio.wait([reporting, uploading])
            for _ in range(_LAST_TRIES):
                await agent.flush_tracks()
    if lost := len(agent.outbox) + agent.outbox.dropped:
        raise UnavailableError(f"{lost} of {uploading.result()} watches did not reach the service")
    print_line(f"Uploaded {uploading.result()} watches.", notes)
