"""UAS geographical zones: airspace to keep out of."""

from typing import Annotated

from pydantic import AwareDatetime, Field

from cgrdqn.model.settings import Frozen, Latitude, Longitude, Name, at_most
from cgrdqn.model.survey import Span

Ring = Annotated[tuple[tuple[Longitude, Latitude], ...], Field(min_length=3), at_most(20_000)]


class Zone(Frozen):
    name: Name
    rings: Annotated[tuple[Ring, ...], Field(min_length=1), at_most(1_000)]
    """Its outline, then any holes, as longitude and latitude."""
    floor_m: float = 0
    """Above the ground."""
    ceiling_m: float | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None

    def in_force(self, since_s: float, until_s: float) -> list[Span]:
        """Return the parts of a period in which it applies."""
        since_s = max(since_s, self.since.timestamp()) if self.since else since_s
        until_s = min(until_s, self.until.timestamp()) if self.until else until_s
        return [(since_s, until_s)] if since_s < until_s else []

    def reaches(self, low_m: float, high_m: float) -> bool:
        return self.floor_m <= high_m and (self.ceiling_m is None or self.ceiling_m >= low_m)
