"""UAS geographical zones: airspace to keep out of."""

from datetime import UTC, datetime, time, timedelta
from typing import Annotated

from pydantic import AwareDatetime, Field

from cgrdqn.model.settings import Frozen, Latitude, Longitude, Name, at_most
from cgrdqn.model.survey import Span

MAX_ZONES = 20_000
Ring = Annotated[tuple[tuple[Longitude, Latitude], ...], Field(min_length=3), at_most(200_000)]


class DailyPeriod(Frozen):
    days: Annotated[tuple[Annotated[int, Field(ge=0, le=6)], ...], at_most(7)] = tuple(range(7))
    """0 is Monday."""
    since: time = time()
    """In UTC unless it has an offset."""
    until: time = time()
    """On the next day, unless it is after `since`."""

    def spans(self, since_s: float, until_s: float) -> list[Span]:
        """Return its recurrences on every day that could touch a period."""
        first = datetime.fromtimestamp(since_s, UTC).date() - timedelta(days=2)
        spans = []
        for day in (first + timedelta(days=n) for n in range(int(until_s - since_s) // 86_400 + 5)):
            if day.weekday() in self.days:
                begins_s, ends_s = (
                    datetime.combine(day, at, at.tzinfo or UTC).timestamp() for at in (self.since, self.until)
                )
                spans.append((begins_s, ends_s if ends_s > begins_s else ends_s + 86_400))
        return spans


class Zone(Frozen):
    """One volume of a zone, for one period."""

    name: Name
    rings: Annotated[tuple[Ring, ...], Field(min_length=1), at_most(10_000)]
    """Its outline, then any holes, as longitude and latitude."""
    floor_m: float = 0
    """Above the ground."""
    ceiling_m: float | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    daily: Annotated[tuple[DailyPeriod, ...], at_most(100)] = ()
    """When it applies between those two. Without any, it applies throughout."""

    def in_force(self, since_s: float, until_s: float) -> list[Span]:
        """Return the parts of a period in which it applies. They may overlap."""
        since_s = max(since_s, self.since.timestamp()) if self.since else since_s
        until_s = min(until_s, self.until.timestamp()) if self.until else until_s
        if since_s >= until_s:
            return []
        if not self.daily:
            return [(since_s, until_s)]
        spans = (span for period in self.daily for span in period.spans(since_s, until_s))
        return sorted((max(a, since_s), min(b, until_s)) for a, b in spans if a < until_s and b > since_s)

    def reaches(self, low_m: float, high_m: float) -> bool:
        return self.floor_m <= high_m and (self.ceiling_m is None or self.ceiling_m >= low_m)
