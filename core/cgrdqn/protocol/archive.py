"""The state of the archive, and deleting from it."""

from datetime import datetime

from pydantic import BaseModel

from cgrdqn.model.settings import Frozen
from cgrdqn.protocol.access import Why


class ArchivedFleet(BaseModel):
    name: str
    """What to ask for it by: its id or, once it is deleted, a name that no later fleet takes over."""
    id: str
    deleted: datetime | None


class ArchiveStatus(BaseModel):
    place: str | None
    """This replica's archive, as a URL without credentials."""
    fault: str | None
    """Why rows cannot go to it now, and what to do."""
    waiting_rows: int
    """Rows that are only in Redis."""
    fleets: list[ArchivedFleet] | None
    """Those that it holds anything of. Null if it cannot be read."""


class Adoption(Frozen):
    reason: Why
