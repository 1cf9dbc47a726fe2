"""The client that a drone runs. It needs only httpx and pydantic."""

from cgrdqn.agent.client import Agent
from cgrdqn.wire import Detection, DroneState

__all__ = ["Agent", "Detection", "DroneState"]
