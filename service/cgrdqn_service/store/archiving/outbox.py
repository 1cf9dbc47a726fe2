"""Each fleet's outbox: the rows that the archive does not hold yet.

It is a sorted set in order of text. An entry is `LIFE KIND NAME START PAYLOAD`, where the life is the
number of times that a fleet of the id had been deleted.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from cgrdqn.protocol.access import AuditEntry
from cgrdqn_service.store import scripts
from cgrdqn_service.store.audit import log_entry, stored
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.keys import WAITING_KEY, Keys

KindName = Literal["site", "bin", "hour", "flow", "sortie"]
ALL_TIME = range(253_402_214_400)
"""Unix seconds up to the last day that a datetime holds."""
BATCH = 200
_RANGES_PER_CALL = 20


class Entry(NamedTuple):
    """One row. A later entry of the same kind, name and start replaces it."""

    kind: str
    name: str
    """The site, or whatever else the row is about. Empty for the whole fleet."""
    start_s: int
    payload: bytes

    @property
    def key(self) -> str:
        return _key(self.kind, self.name, self.start_s)


class Lives(NamedTuple):
    """The fleets that have had one id."""

    deletions_ms: list[int]
    """When each of the earlier ones was deleted, in order."""
    is_taken: bool
    """Whether a fleet has the id now."""

    @property
    def latest(self) -> int:
        return max(0, len(self.deletions_ms) - (not self.is_taken))


class Batch(NamedTuple):
    fleet: str
    stored: list[bytes]
    lives: Lives

    @property
    def entries(self) -> list[tuple[int, Entry]]:
        """Each entry, after its life."""
        return list(map(_parsed, self.stored))


class Backlog(NamedTuple):
    rows: int
    waited_s: float
    """The longest that any fleet's outbox has gone without being drained."""


class Outbox(StorePart):
    async def post(self, fleet: str, entries: Sequence[Entry], *, is_closed: bool = False) -> None:
        """Add entries, for a fleet that exists or, with `is_closed`, one that is being deleted."""
        for first in range(0, len(entries), BATCH):
            words = (word for entry in entries[first : first + BATCH] for word in (entry.key, entry.payload))
            await self._connection.run(scripts.POST, outbox_keys(fleet), fleet, int(is_closed), *words)

    async def lives(self, fleet: str) -> Lives:
        keys = Keys(fleet)
        async with self._connection.open() as redis:
            is_taken = await redis.exists(keys.fleet)
            return Lives(list(map(int, await redis.zrange(keys.deletions, 0, -1))), bool(is_taken))

    async def read(
        self, fleet: str, life: int, kind: KindName, names: Iterable[str] | None, period_s: range = ALL_TIME
    ) -> list[Entry]:
        """Return the entries of these names that start in the period. With None, all of the kind."""
        if names is None:
            ends: list[tuple[str, str]] = [(kind, f"{kind}!")]
        else:
            ends = [(_key(kind, name, period_s.start), _key(kind, name, period_s.stop)) for name in names]
        ranges = [(f"[{life:06} {low}".encode(), f"({life:06} {high}".encode()) for low, high in ends]
        found: list[Entry] = []
        while ranges:
            asked, ranges = ranges[:_RANGES_PER_CALL], ranges[_RANGES_PER_CALL:]
            async with self._connection.open() as redis, redis.pipeline(transaction=False) as batch:
                for low, high in asked:
                    batch.zrangebylex(Keys(fleet).outbox, low, high, 0, BATCH)
                pages = await batch.execute()
            for (_, high), page in zip(asked, pages, strict=True):
                found += (_parsed(each)[1] for each in page)
                if len(page) == BATCH:
                    ranges.append((b"(" + page[-1], high))
        return found

    async def waiting(self) -> list[str]:
        """Return the fleets that have something for the archive, the one that has waited longest first."""
        async with self._connection.open() as redis:
            return [name.decode() for name in await redis.zrange(WAITING_KEY, 0, -1)]

    async def batch(self, fleet: str, after: bytes = b"") -> Batch:
        async with self._connection.open() as redis:
            found = await redis.zrangebylex(Keys(fleet).outbox, b"(" + after, "+", 0, BATCH)
        return Batch(fleet, found, await self.lives(fleet))

    async def settle(self, batch: Batch) -> None:
        """Drop a batch that the archive has committed."""
        known = len(batch.lives.deletions_ms)
        await self._connection.run(
            scripts.SETTLE, outbox_keys(batch.fleet), batch.fleet, known, *batch.stored
        )

    async def erase(self, fleet: str, period_s: range, starts_s: dict[str, range], entry: AuditEntry) -> None:
        """Drop the period's hourly summaries, and each kind's entries whose start is in `starts_s`."""
        keys = Keys(fleet)
        touched = [*outbox_keys(fleet), keys.summaries, keys.erased, keys.audit]
        await self._connection.run(
            scripts.ERASE, touched, fleet, stored(entry), period_s.start, period_s.stop
        )
        log_entry(entry, fleet)
        after = b""
        while (batch := await self.batch(fleet, after)).stored:
            after, entries = batch.stored[-1], zip(batch.stored, batch.entries, strict=True)
            if doomed := [text for text, (_, each) in entries if each.start_s in starts_s.get(each.kind, ())]:
                async with self._connection.open() as redis:
                    await redis.zrem(keys.outbox, *doomed)

    async def backlog(self) -> Backlog:
        now_s = (await self._connection.now()).timestamp()
        async with self._connection.open() as redis, redis.pipeline(transaction=False) as batch:
            waiting = await redis.zrange(WAITING_KEY, 0, -1, withscores=True)
            for fleet, _ in waiting:
                batch.zcard(Keys(fleet.decode()).outbox)
            sizes = await batch.execute()
        waits_s = [
            now_s - since_ms / 1000 for (_, since_ms), size in zip(waiting, sizes, strict=True) if size
        ]
        return Backlog(sum(sizes), max([0, *waits_s]))


def outbox_keys(fleet: str) -> list[str]:
    keys = Keys(fleet)
    return [keys.fleet, keys.outbox, keys.deletions, WAITING_KEY]


def _key(kind: str, name: str, start_s: int) -> str:
    return f"{kind} {quote(name, safe='')} {start_s:012}"


def _parsed(text: bytes) -> tuple[int, Entry]:
    life, kind, name, start_s, payload = text.split(b" ", 4)
    return int(life), Entry(kind.decode(), unquote(name), int(start_s), payload)
