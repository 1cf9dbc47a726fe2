"""Recorded tracks as a world's traffic: the vehicles at any moment, and the flow past each site."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.ndimage import uniform_filter1d

from cgrdqn.errors import InputError
from cgrdqn.inputs.tracks.reader import Tracks, longest_step_s, read_tracks
from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.geodesy import Places
from cgrdqn.world.data_files import TrackFile
from cgrdqn.world.scenario import SiteEntry

_FLOW_BIN_S = 60
_FLOW_BINS = 5
"""A flow is the mean of about five minutes."""


@dataclass(frozen=True)
class Vehicles:
    """V vehicles at one moment."""

    id: Ints
    """New on each loop of the file. Modulo the number of tracks, it indexes their `ids` and `kinds`."""
    position: Floats
    speed_m_s: Floats
    site: Ints
    """The nearest site whose radius it is within, or -1."""


class TrackReplay:
    """Plays recorded tracks past a set of sites. They loop, so any time is valid."""

    def __init__(self, tracks: Tracks, sites: tuple[SiteEntry, ...]) -> None:
        self.tracks = tracks
        self._sites = Places(np.array([(site.lat, site.lon) for site in sites]))
        self._radius_m = np.array([site.radius_m for site in sites])
        self._flow_vph = self._flows_vph()

    @property
    def mean_flow_vph(self) -> Floats:
        mean: Floats = self._flow_vph.mean(axis=1)
        return mean

    def flow_vph(self, time_s: float) -> Floats:
        """Return (S,) each site's flow at that time, interpolated between bins."""
        bins = self._flow_vph.shape[1]
        before, past = divmod(time_s / self.tracks.duration_s * bins - 0.5, 1)
        this, following = self._flow_vph[:, int(before) % bins], self._flow_vph[:, int(before + 1) % bins]
        flow: Floats = this + past * (following - this)
        return flow

    def vehicles(self, time_s: float) -> Vehicles:
        ids, position, speed_m_s = self.moving(time_s)
        return Vehicles(ids, position, speed_m_s, self._site_of(position))

    def moving(self, time_s: float) -> tuple[Ints, Floats, Floats]:
        """Return ids, positions and speeds, interpolated between samples. A last sample holds for a step."""
        tracks = self.tracks
        loop, now_s = divmod(time_s, tracks.duration_s)
        window = np.searchsorted(tracks.time_s, [now_s - longest_step_s(tracks.step_s), now_s], "right")
        here = np.arange(*window)
        there = tracks.following[here]
        span_s = np.where(there == here, tracks.step_s, tracks.time_s[there] - tracks.time_s[here])
        share = (now_s - tracks.time_s[here]) / span_s
        here, there, share = here[share < 1], there[share < 1], share[share < 1]

        moved = (tracks.position[there] - tracks.position[here] + 180) % 360 - 180
        position = tracks.position[here] + share[:, None] * moved
        position[:, 1] -= 360 * np.trunc(position[:, 1] / 180)  # Across the antimeridian.
        speed_m_s = tracks.speed_m_s[here] + share * (tracks.speed_m_s[there] - tracks.speed_m_s[here])
        ids = tracks.vehicle[here] + int(loop) * len(tracks.ids)
        return ids, position, speed_m_s

    def _site_of(self, position: Floats) -> Ints:
        near = Places(position).tree.sparse_distance_matrix(
            self._sites.tree, self._radius_m.max(), output_type="ndarray"
        )
        near = np.sort(near[near["v"] <= self._radius_m[near["j"]]], order="v")
        vehicle, nearest = np.unique(near["i"], return_index=True)
        site = np.full(len(position), -1)
        site[vehicle] = near["j"][nearest]
        return site

    def _flows_vph(self) -> Floats:
        """Return (S, bins) flows. Arriving and leaving count half each, so a parked vehicle adds none."""
        tracks, samples = self.tracks, Places(self.tracks.position).tree
        bins = max(1, round(tracks.duration_s / _FLOW_BIN_S))
        passed = np.zeros((len(self._radius_m), bins))
        for site, (centre, radius_m) in enumerate(zip(self._sites.tree.data, self._radius_m, strict=True)):
            within = np.array(samples.query_ball_point(centre, radius_m, return_sorted=True), np.int64)
            came_s, went_s = (
                tracks.time_s[ordered[np.unique(tracks.vehicle[ordered], return_index=True)[1]]]
                for ordered in (within, within[::-1])
            )
            events_s = np.concatenate([came_s[came_s > 0], went_s[went_s < tracks.time_s[-1]]])
            passed[site] = np.histogram(events_s, bins, (0, tracks.duration_s))[0] / 2
        smooth = uniform_filter1d(passed, min(bins, _FLOW_BINS), axis=1, mode="wrap")
        flow: Floats = np.maximum(0, smooth) * bins * 3600 / tracks.duration_s
        return flow


def tracks_in(source: TrackFile) -> Tracks:
    return _tracks(source, source.version)


def track_replay_of(source: TrackFile, sites: tuple[SiteEntry, ...]) -> TrackReplay:
    """Return the replay of a track file, cached from one episode to the next."""
    return _track_replay(source, source.version, sites)


@lru_cache(maxsize=2)
def _tracks(source: TrackFile, _version: object) -> Tracks:
    tracks = read_tracks(source.file, source.origin, source.bicycles)
    if not tracks.is_placed:
        raise InputError(
            f"{source.file}: its positions are in metres. Say where x = 0, y = 0 is with --origin LAT,LON "
            "(origin under [tracks] in a scenario), or write it with SUMO's --fcd-output.geo"
        )
    return tracks


@lru_cache(maxsize=2)
def _track_replay(source: TrackFile, _version: object, sites: tuple[SiteEntry, ...]) -> TrackReplay:
    return TrackReplay(tracks_in(source), sites)
