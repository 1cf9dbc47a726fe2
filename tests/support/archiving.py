"""A replica's archive parts, driven a round at a time."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from cgrdqn.protocol.access import Principal
from cgrdqn.protocol.counting.counts import CountBin
from cgrdqn.protocol.fleets import FleetSpec
from cgrdqn_service.archive.drain import Drain
from cgrdqn_service.archive.link import Link
from cgrdqn_service.archive.reader import Archive, period_of
from cgrdqn_service.archive.upkeep import ArchiveUpkeep
from cgrdqn_service.archive.urls import parse_url
from cgrdqn_service.store import Store
from cgrdqn_service.store.counting.bins import described_sites, entries_of
from support.running import SITE

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
ANA = Principal(id="first", name="ana", role="admin")


def quarter(number):
    return MONDAY + timedelta(minutes=15 * number)


def a_bin(number, vehicles=7, site="market"):
    movement = {"approach": "SB", "turn": "left", "exit": "EB", "vehicle_class": "car", "vehicles": vehicles}
    figures = {"speeds": 0, "mean_speed_m_s": None, "speed_85_m_s": 12.3, "longest_queue_vehicles": 2}
    return CountBin(
        site=site,
        start=quarter(number),
        watched_s=899.5,
        movements=[
            movement,
            movement | {"approach": "NB", "exit": "WB", "vehicle_class": "bus", "vehicles": 1},
        ],
        unassigned=2,
        approaches=[figures | {"approach": "SB", "longest_queue_m": 11.5}],
    )


async def post_bins(store, fleet_id, bins):
    """Sends bins to the archive as a count does, without any tracks."""
    sites = described_sites(await store.fleets.get(fleet_id), {each.site for each in bins})
    await store.outbox.post(fleet_id, entries_of(sites, bins))


def query(url, statement):
    """What an engineer's own SQL gives."""
    engine = sa.create_engine(parse_url(url), poolclass=sa.NullPool)
    with engine.begin() as connection:
        found = connection.execute(sa.text(statement))
        return [tuple(row) for row in found] if found.returns_rows else None


class Archiver:
    def __init__(self, run, redis_url, archive_url, name):
        self.run, self.store, self.name = run, Store(redis_url), name
        self.link = Link(self.store, parse_url(archive_url) if archive_url else None)
        self.archive, self._drain = Archive(self.store, self.link), Drain(self.store, self.link, name)
        self.upkeep = ArchiveUpkeep(self.store, self.link, self._drain)

    def make_fleet(self, fleet="town", sites=(SITE,)):
        entry = self.run(self.store.audit.entry(ANA, "fleet_set", fleet))
        self.run(self.store.fleets.put(fleet, FleetSpec(sites=sites, stepped=True), entry))

    def delete_fleet(self, fleet="town"):
        entry = self.run(self.store.audit.entry(ANA, "fleet_deleted", fleet))
        self.run(self.store.fleets.delete(fleet, entry))

    def put(self, *bins, fleet="town"):
        self.run(post_bins(self.store, fleet, bins))

    def drain(self):
        """Returns the fault, if any."""
        self.run(self._drain.round())
        return self._drain.fault

    def bins(self, fleet="town", sites=("market",), first=0, end=9_999):
        return self.run(self.archive.bins(fleet, sites, quarter(first), quarter(end)))

    def erase(self, since=None, until=None, fleet="town"):
        self.run(self.upkeep.delete(fleet, period_of(since, until), "a test", ANA))

    def leave(self):
        self.run(self.store.binding.leave(self.name))

    @property
    def waiting(self):
        return self.run(self.store.outbox.backlog()).rows

    def close(self):
        self.run(self.store.aclose())
        if self.link.database:
            self.link.database.close()
