"""Hands each simulated drone's watches to its agent."""

import asyncio
from collections.abc import Callable, Iterable, Sequence

from cgrdqn.agent import Agent
from cgrdqn.world.watching import DroneWatch, Watching
from cgrdqn.world.world import SlotResult, World

_LAST_ATTEMPTS = 8
_AT_ONCE = 16
Elapsed = Callable[[], float]
"""Returns the seconds since the world's first slot began, by the agents' clock."""


class TrackFeed:
    """The world runs a slot early in it, so its watches are held back until the next, when they are over."""

    def __init__(self, world: World) -> None:
        self._watching = Watching(world)
        self._slots: list[SlotResult] = []

    def add(self, result: SlotResult) -> None:
        self._slots.append(result)

    async def queue(self, agents: Sequence[Agent], elapsed_s: Elapsed) -> None:
        while len(self._slots) > 1:
            await _queue(self._watching.add(self._slots.pop(0)), agents, elapsed_s)

    async def finish(self, agents: Sequence[Agent], elapsed_s: Elapsed) -> None:
        """Queue the last watches, and give each link a few more tries."""
        while self._slots:
            await _queue(self._watching.add(self._slots.pop(0)), agents, elapsed_s)
        await _queue(self._watching.flush(), agents, elapsed_s)
        turns = asyncio.Semaphore(_AT_ONCE)

        async def flush(agent: Agent) -> None:
            async with turns:
                for _ in range(_LAST_ATTEMPTS):
                    await agent.flush_tracks()

        await asyncio.gather(*map(flush, agents))


async def _queue(watches: Iterable[DroneWatch], agents: Sequence[Agent], elapsed_s: Elapsed) -> None:
    for drone, start_s, watch in watches:
        agents[drone].upload_tracks(watch, age_s=elapsed_s() - start_s - watch.duration_s)
        await asyncio.sleep(0)  # A large fleet's take a while to make, and its reports must not wait.
