"""The client that a drone runs. It needs only httpx and pydantic."""

from cgrdqn.agent.client import Agent
from cgrdqn.wire import CameraPose, Detection, DroneState, Pose

__all__ = ["Agent", "CameraPose", "Detection", "DroneState", "Pose"]
