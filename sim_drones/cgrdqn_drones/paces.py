"""The two paces at which a simulated fleet runs: stepped at full speed, and live in real time."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from cgrdqn.errors import UnavailableError
from cgrdqn_drones.centre import Centre
from cgrdqn_drones.drone import Sensed
from cgrdqn_drones.raw import RawFrames
from cgrdqn_drones.squadron import Squadron

_SAMPLE_AT = 0.25
"""How far into a slot the drones' levels are sampled. By then every lease that came in time has begun."""
_STEPPED_AT_ONCE = 16


class VirtualClock:
    """The agents' clock in a stepped run: seconds since the first slot began."""

    now_s = 0.0

    def __call__(self) -> float:
        return self.now_s


async def run_stepped(
    squadron: Squadron, centre: Centre, raw: RawFrames, clock: VirtualClock, end: float
) -> None:
    """Step the service and the agents' clock together, until slot `end`."""
    world, slot_s = squadron.world, squadron.world.scenario.slot_s
    turns = asyncio.Semaphore(_STEPPED_AT_ONCE)

    async def exchange(index: int, level: int, sensed: Sensed) -> None:
        drone = squadron.drones[index]
        async with turns:
            await drone.send(sensed, clock(), raw)
            if squadron.cockpits:
                await squadron.cockpits[index].check_in()
            await drone.report(squadron.read_state(index), level)
            await drone.flush_tracks()

    while world.slot < end:
        slot, conditions = world.slot, centre.observe()
        await centre.step(slot)
        squadron.begin_slot()
        clock.now_s = (slot + _SAMPLE_AT) * slot_s
        levels, found = squadron.run_slot(squadron.leased(clock()))
        clock.now_s = (slot + 0.5) * slot_s
        await squadron.tracks.queue(squadron.drones, clock)
        async with asyncio.TaskGroup() as group:
            group.create_task(centre.publish(conditions))
            for index, level in enumerate(levels.tolist()):
                group.create_task(exchange(index, level, found[index]))
        if raw.modalities:
            await centre.await_frames()
        squadron.note_peak(squadron.leased(clock()))  # Leases that came late have now begun too.
    await squadron.tracks.finish(squadron.drones, clock)


async def run_live(
    squadron: Squadron, centre: Centre, raw: RawFrames, clock: Callable[[], float], first_s: float, end: float
) -> None:
    """Run from `first_s` until slot `end`. Each agent acts by itself, and the world samples its level."""
    world, slot_s = squadron.world, squadron.world.scenario.slot_s
    switched = np.zeros_like(world.levels)

    def set_level(index: int, level: int) -> None:
        rose, switched[index] = level > switched[index], level
        if rose:
            # All share one event loop, so a drone whose lease has ended may not have had its turn yet.
            squadron.note_peak(np.minimum(switched, squadron.leased(clock())))

    async def publish() -> None:
        with suppress(UnavailableError):  # Drones fly on while the service is away.
            await centre.publish(centre.observe())
            if raw.modalities:
                await centre.frames()

    def elapsed_s() -> float:
        return clock() - first_s

    async with asyncio.TaskGroup() as group:
        flights = [
            group.create_task(drone.run(partial(squadron.read_state, index), partial(set_level, index)))
            for index, drone in enumerate(squadron.drones)
        ]
        flights += [group.create_task(cockpit.run()) for cockpit in squadron.cockpits]
        while world.slot < end:
            begins_s = first_s + world.slot * slot_s
            await asyncio.sleep(begins_s - clock())
            squadron.begin_slot()
            await asyncio.sleep((sampled_s := begins_s + _SAMPLE_AT * slot_s) - clock())
            is_over = clock() >= begins_s + slot_s  # On a busy machine, when the switches are a later slot's.
            levels, found = squadron.run_slot(squadron.leased(sampled_s) if is_over else switched.copy())
            group.create_task(publish())
            for index in np.flatnonzero(levels).tolist():
                group.create_task(squadron.drones[index].send(found[index], sampled_s, raw))
            await squadron.tracks.queue(squadron.drones, elapsed_s)
        for flight in flights:
            flight.cancel()
    with suppress(TimeoutError):
        async with asyncio.timeout(slot_s / 2):  # The run ends within its last slot, whatever the links.
            await squadron.tracks.finish(squadron.drones, elapsed_s)
