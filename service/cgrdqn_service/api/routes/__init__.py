"""Thin routes over a replica's parts, and what they share. `TAGS` orders the OpenAPI page."""

from typing import Annotated, Any

from cgrdqn.protocol.access import Role
from cgrdqn.protocol.fleets import ID_PATTERN
from cgrdqn.protocol.reports import DroneId
from cgrdqn_service.api.examples import path

TAGS = (
    "Planning",
    "Fleets",
    "Slot protocol",
    "Overrides",
    "Sorties",
    "Answers",
    "Traffic",
    "Console",
    "Tokens",
    "Removing a drone",
    "Removing a fleet",
    "Archive",
    "Health",
)
TAGS_WITHOUT_EXAMPLES = {
    "Sending a file": "Choose a file of your own, and a fleet that you have made.",
    "Policies": "Upload a file from `cgrdqn train` first. The others take the digest in the reply.",
    "Revoking and erasing": "These cannot be undone, and act only on what you name.",
}
"""The last sections of the page, each with what it needs from the reader."""
FLEET = "/v1/fleets/{fleet}"
DRONE = "/v1/fleets/{fleet}/drones/{drone}"
READERS: tuple[Role, ...] = ("operator", "viewer")

FleetInPath = Annotated[str, path("example", ID_PATTERN)]
DroneInPath = Annotated[DroneId, path("d1")]
SiteInPath = Annotated[str, path("market")]


def file_body(*media_types: str) -> dict[str, Any]:
    """Return the OpenAPI description of a binary body, which FastAPI cannot infer."""
    binary = {"schema": {"type": "string", "format": "binary"}}
    content = dict.fromkeys([*media_types, "application/octet-stream"], binary)
    return {"requestBody": {"required": True, "content": content}}
