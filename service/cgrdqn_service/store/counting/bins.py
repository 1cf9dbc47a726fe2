"""Counted bins, on their way to the archive with the descriptions of their sites."""

import zlib
from collections.abc import Iterable

from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import CountBin
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.store.archiving.outbox import Entry


class DescribedSite(WatchedSite):
    """A site with the legs that it is counted by, and the time zone that it is reported in."""

    timezone: str
    simulated: bool = False


def entries_of(sites: Iterable[DescribedSite], bins: Iterable[CountBin]) -> list[Entry]:
    return [Entry("site", site.id, 0, site.model_dump_json().encode()) for site in sites] + [
        Entry("bin", each.site, int(each.start.timestamp()), zlib.compress(each.model_dump_json().encode()))
        for each in bins
    ]


def described_sites(fleet: Fleet, only: set[str] | None = None) -> list[DescribedSite]:
    zone = fleet.definition.zone.key
    return [
        DescribedSite(
            **{name: getattr(site, name) for name in WatchedSite.model_fields},
            timezone=zone,
            simulated=fleet.spec.simulated,
        )
        for site in fleet.counted_sites
        if only is None or site.id in only
    ]


def unpacked_bin(entry: Entry) -> CountBin:
    return CountBin.model_validate_json(zlib.decompress(entry.payload))
