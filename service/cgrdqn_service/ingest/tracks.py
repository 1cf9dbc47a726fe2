"""Taking a drone's watches: placing each in time and at its sites, and storing it."""

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.geodesy import earth_centred
from cgrdqn.protocol.counting.tracks import SentWatch, TrackReply, TrackUpload, Watch
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.fleet import Definition, Fleet
from cgrdqn_service.metrics import Metrics
from cgrdqn_service.store import Store
from cgrdqn_service.store.counting.tracks import Filing, StoredWatch
from cgrdqn_service.store.perception.scans import StoredScan

_AHEAD_MS = 2_000
"""How far past the running slot a watch may end, since a drone knows the slots only to a round trip."""
_MAX_SITES = 16
"""A watch counts for at most this many sites, the nearest."""
_FUSED_SLOTS = 8
"""Only this many of the latest slots take a scan from a watch, so that a backlog gives fusion little work."""


class TrackIntake:
    def __init__(self, store: Store, metrics: Metrics) -> None:
        self._store, self._metrics = store, metrics

    async def take(self, fleet_id: str, drone: str, upload: TrackUpload) -> TrackReply:
        fleet = await self._store.fleets.get(fleet_id)
        filings = [_filing(fleet, drone, upload.boot, sent) for sent in upload.watches]
        kept = await self._store.tracks.put(fleet_id, drone, upload.boot, filings)
        self._metrics.took_watches(kept, len(filings) - kept)
        return TrackReply(accepted=kept)


def _filing(fleet: Fleet, drone: str, boot: int, sent: SentWatch) -> Filing:
    clock, watch = fleet.clock, sent.watch
    start_ms = clock.now_ms + clock.starts_in_ms(sent.slot) + sent.into_slot_ms
    end_ms = start_ms + max(1, round(watch.duration_s * 1000))
    if end_ms > clock.now_ms + clock.starts_in_ms(clock.slot + 1) + _AHEAD_MS:
        raise InputError(f"watch {sent.seq} ends in the future: slot {clock.slot} is running")
    scans = {
        time_ms: StoredScan.of_watch(drone, watch, (time_ms - start_ms) / 1000)
        for time_ms in _moments_ms(clock, start_ms, end_ms)
    }
    return Filing(
        StoredWatch.of(drone, boot, start_ms, watch), end_ms, _sites(fleet.definition, watch), scans
    )


def _moments_ms(clock: SlotClock, start_ms: int, end_ms: int) -> list[int]:
    """Return the middle of the watch's part of each recent slot."""
    slots = range(max(clock.slot_at(start_ms), clock.slot - _FUSED_SLOTS + 1), clock.slot_at(end_ms - 1) + 1)
    starts_ms = (clock.now_ms + clock.starts_in_ms(slot) for slot in slots)
    return [(max(start_ms, each) + min(end_ms, each + clock.slot_ms)) // 2 for each in starts_ms]


def _sites(definition: Definition, watch: Watch) -> list[str]:
    """Return the sites that reach into the circle around the watch's footprint."""
    corners_m = earth_centred(np.array(watch.footprint))
    centre_m = corners_m.mean(axis=0)
    beyond_m = np.linalg.norm(definition.site_points_m - centre_m, axis=1) - definition.site_radius_m
    near = np.flatnonzero(beyond_m <= np.linalg.norm(corners_m - centre_m, axis=1).max())
    return [definition.spec.sites[site].id for site in near[np.argsort(beyond_m[near])][:_MAX_SITES]]
