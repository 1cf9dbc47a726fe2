"""A drone's whole integration. Usage: CGRDQN_TOKEN=... python drone.py URL FLEET"""

import asyncio
import os
import sys

from cgrdqn.agent import Agent, Detection, DroneState, Track, Watch


def read_state() -> DroneState:
    return DroneState(lat=52.4358, lon=13.5431, battery_pct=80, load=0.2)  # From your autopilot.


def set_level(level: int) -> None:
    print("sensors at level", level)  # To your payload. 0 is off.


async def upload_detections(agent: Agent) -> None:
    while True:
        if agent.level:  # From your detector.
            await agent.upload([Detection(lat=52.4357, lon=13.5434, modality="rgb", confidence=0.9)])
        await asyncio.sleep(2 / max(1, agent.level))  # Level l sends l uploads in a 2 s slot.


async def upload_tracks(agent: Agent) -> None:
    in_view = ((52.4350, 13.5424), (52.4362, 13.5424), (52.4362, 13.5444), (52.4350, 13.5444))
    while True:
        was_on = agent.level
        await asyncio.sleep(2)
        if was_on and agent.level:  # From your tracker: here, one parked car.
            car = Track(id=1, vehicle_class="car", points=((0, 52.4357, 13.5434), (1, 52.4357, 13.5434)))
            agent.upload_tracks(Watch(duration_s=2, footprint=in_view, tracks=(car,)))


async def main(url: str, fleet: str) -> None:
    async with Agent(url, fleet, drone="d1", token=os.environ["CGRDQN_TOKEN"]) as agent:
        await asyncio.gather(agent.run(read_state, set_level), upload_detections(agent), upload_tracks(agent))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
