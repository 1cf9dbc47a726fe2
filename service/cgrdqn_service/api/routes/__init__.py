"""Thin routes over a replica's parts. The tags stand in the order that a new user needs them."""

from typing import Annotated

from cgrdqn.operations.access import Role
from cgrdqn.wire import ID_PATTERN, DroneId
from cgrdqn_service.api.examples import path

TAGS = (
    "Planning",
    "Fleets",
    "Slot protocol",
    "Overrides",
    "Answers",
    "Console",
    "Tokens",
    "Policies",
    "Removing a drone",
    "Removing a fleet",
    "Health",
)
FLEET = "/v1/fleets/{fleet}"
DRONE = "/v1/fleets/{fleet}/drones/{drone}"
READERS: tuple[Role, ...] = ("operator", "viewer")

FleetInPath = Annotated[str, path("example", ID_PATTERN)]
DroneInPath = Annotated[DroneId, path("d1")]
