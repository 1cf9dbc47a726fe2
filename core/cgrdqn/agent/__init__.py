"""The client that a drone runs. It needs only httpx and pydantic."""

from cgrdqn.agent.client import Agent
from cgrdqn.protocol.counting.tracks import Track, Watch
from cgrdqn.protocol.flying.flights import FlightState, FlownSortie
from cgrdqn.protocol.flying.sorties import Sortie, Visit
from cgrdqn.protocol.reports import DroneState
from cgrdqn.protocol.uploads import CameraPose, Detection, Pose

__all__ = [
    "Agent",
    "CameraPose",
    "Detection",
    "DroneState",
    "FlightState",
    "FlownSortie",
    "Pose",
    "Sortie",
    "Track",
    "Visit",
    "Watch",
]
