"""Moving to the outbox what a fleet keeps under other keys: hourly summaries, and earlier releases' flows."""

import math
import re
import struct
from contextlib import suppress
from typing import NamedTuple

from cgrdqn.errors import NotFoundError
from cgrdqn.protocol.counting.counts import BIN_S
from cgrdqn_service.store import scripts
from cgrdqn_service.store.archiving.outbox import Entry, Outbox, outbox_keys
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.keys import Keys

KEPT_HOURS = 48
"""The hours of summaries that stay in Redis too, so that the console's totals need no archive."""
_FLOWS_KEY = re.compile(r"cgrdqn:\{(.+?)\}:quarters:(.+)", re.DOTALL)


class Gone(NamedTuple):
    """Which of a fleet's hours are no longer among its summaries."""

    has_left: bool
    """Whether some have left for the archive."""
    erased: list[range]
    """Those that were deleted, in hours since 1970."""


class Handover(StorePart):
    async def hours(self, fleet: str) -> None:
        """Post the summaries that have changed. It works on a full store."""
        touched, verdict = [*outbox_keys(fleet), Keys(fleet).summaries], "stale"
        while verdict == "stale":
            (verdict,) = await self._connection.run(scripts.POST_HOURS, touched, fleet, KEPT_HOURS)

    async def gone(self, fleet: str) -> Gone:
        keys = Keys(fleet)
        async with self._connection.open() as redis:
            has_left, erased = (
                await redis.hexists(keys.fleet, "hours_left"),
                await redis.smembers(keys.erased),
            )
        return Gone(has_left, [range(*map(int, each.split())) for each in erased])

    async def flows(self, fleet: str = "*") -> None:
        """Post one fleet's quarter-hour flows, or every fleet's. A key goes only once all of it is posted."""
        cursor = None
        while cursor != 0:
            async with self._connection.open() as redis:
                cursor, found = await redis.scan(cursor or 0, Keys(fleet).quarters("*"), count=1_000)
            for match in filter(None, (_FLOWS_KEY.fullmatch(key.decode()) for key in found)):
                with suppress(NotFoundError):  # Its fleet is being deleted, which posts them.
                    await self._site_flows(match[0], match[1], match[2])

    async def _site_flows(self, key: str, fleet: str, site: str) -> None:
        async with self._connection.open() as redis:
            packed, is_closed = await redis.get(key) or b"", await redis.hexists(Keys(fleet).fleet, "closed")
        # The first quarter-hour's number since 1970, then a flow for each. NaN is unseen.
        flows = enumerate(struct.iter_unpack("<f", packed[4:]), start=int.from_bytes(packed[:4]))
        entries = [
            Entry("flow", site, quarter * BIN_S, repr(flow_vph).encode())
            for quarter, (flow_vph,) in flows
            if math.isfinite(flow_vph)
        ]
        await Outbox(self._connection).post(fleet, entries, is_closed=is_closed)
        async with self._connection.open() as redis:
            await redis.unlink(key)
