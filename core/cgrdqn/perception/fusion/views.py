"""Chooses the scans to use for each site, and gives their chance of detecting a vehicle at any point."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.geodesy import earth_centred
from cgrdqn.model.settings import MODALITIES
from cgrdqn.perception.fusion.scene import Scene
from cgrdqn.perception.scans import Scan

_WINDOW_S = 2.05
"""Scans further apart than this saw different traffic, and are not merged."""
_FOOTPRINT_RECALL = np.array([0.85, 0.9])
"""By modality, the least share of the vehicles in its footprint that a detector is taken to find."""
_FAINT, _FAINT_WHEN_BUSY, _BUSY_VIEWS = 0.03, 0.3, 1_000
"""A view is dropped, to save time, if its cover is under this share of its site's best view's."""

_USEFUL_SIGMAS = 2
"""A drone further than this from a site's rim finds next to nothing in it."""

# These bound the work on any input.
_MAX_SCANS_PER_SITE = 16
_MAX_SCANS = 12_000
_MAX_PAIRS = 12_000
_MAX_DETECTIONS = 200_000
_MAX_CORNERS = 16


def spread_points(count: int) -> Floats:
    """Return (count, 2) points spread evenly over the unit disc (Vogel's spiral)."""
    turn = np.arange(count) * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt((np.arange(count) + 0.5) / count)
    return np.column_stack([radius * np.cos(turn), radius * np.sin(turn)])


@dataclass(frozen=True)
class Views:
    """W views, each a pair of a site and a scan that covers it. Places are on the site's map."""

    site: Ints
    scan: Ints
    drone: Ints
    modality: Ints
    time_s: Floats
    peak: Floats
    """The chance of finding a vehicle right below, or anywhere in the footprint."""
    sure_share: Floats
    """The share of its chance that it answers for, as a witness."""
    sigma_m: Floats
    origin_m: Floats
    """(W, 2)"""
    has_origin: Bools
    """Whether the scan says where it was taken. If not, `origin_m` is the site's centre."""
    reported_m: Floats
    """(W, 2) `origin_m` where `has_origin`, else where the drone last said it was, else NaN."""
    has_footprint: Bools
    """Whether the scan has a footprint (the ground it searched), as one from a raw image or cloud does."""
    corners_m: Floats
    """(W, k, 2), where `has_footprint`."""

    @property
    def sensor(self) -> Ints:
        return len(MODALITIES) * self.drone + self.modality

    def __getitem__(self, rows: Ints | Bools) -> "Views":
        return Views(*(getattr(self, field.name)[rows] for field in fields(self)))

    def chance(self, view: Ints, points_m: Floats) -> Floats:
        """Return (n, p) the chance that each of n views detects a vehicle at each of its (n, p, 2) points."""
        north_m, east_m = points_m[..., 0], points_m[..., 1]
        origin_m, sigma_m = self.origin_m[view], self.sigma_m[view, None]
        sigmas_squared = ((north_m - origin_m[:, :1]) ** 2 + (east_m - origin_m[:, 1:]) ** 2) / sigma_m**2
        share = np.exp(-sigmas_squared / 2) * (sigmas_squared <= 9)
        rows = np.flatnonzero(self.has_footprint[view])
        share[rows] = self._encloses(view[rows], north_m[rows], east_m[rows])
        chance: Floats = self.peak[view, None] * share
        return chance

    def _encloses(self, view: Ints, north_m: Floats, east_m: Floats) -> Bools:
        """Return whether each point is in its view's convex footprint: on the same side of every edge."""
        left, right = np.zeros((2, *north_m.shape), np.bool_)
        for corner in range(self.corners_m.shape[1]):
            start_m = self.corners_m[view, corner - 1]
            edge_m = self.corners_m[view, corner] - start_m
            side = edge_m[:, :1] * (east_m - start_m[:, 1:]) - edge_m[:, 1:] * (north_m - start_m[:, :1])
            left, right = left | (side < 0), right | (side > 0)
        inside: Bools = left ^ right
        return inside


def distinct(scans: Sequence[Scan]) -> list[Scan]:
    """Return the scans without duplicates, in an order that does not depend on how they arrived."""
    by_sensor: dict[tuple[str, str], dict[object, Scan]] = {}
    for scan in sorted(scans, key=lambda scan: (scan.drone, scan.modality, -scan.time_s)):
        footprint = scan.detections.footprint
        if scan.strength > 0 or footprint is not None:
            seen = scan.origin, scan.detections.position.tobytes(), footprint is None or footprint.tobytes()
            by_sensor.setdefault((scan.drone, scan.modality), {}).setdefault(seen, scan)
    each = max(1, _MAX_SCANS // max(1, len(by_sensor)))
    return [scan for own in by_sensor.values() for scan in list(own.values())[:each]]


def choose_views(scans: Sequence[Scan], scene: Scene) -> tuple[Views, Floats]:
    """Return the views to merge, ordered by site and then time, and (S,) each site's moment.

    A view's cover is its mean chance of detection over the site. A site's moment is its best view's time.
    """
    views = _views_in_reach(scans, scene)
    points_m = scene.site_radius_m[views.site, None, None] * spread_points(12)
    cover = views.chance(np.arange(len(views.site)), points_m).mean(axis=1)
    # A small footprint can fall between the points.
    cover = np.maximum(cover, 0.01 * _footprint_in_site(views, scene))
    views, cover = views[cover > 1e-6], cover[cover > 1e-6]

    within = _in_best_window(views, cover)
    views, cover = views[within], cover[within]
    best = _firsts(views.site, np.lexsort((-views.time_s, -cover, views.site)))
    moment_s, best_cover = np.zeros((2, scene.tree.n))
    moment_s[views.site[best]], best_cover[views.site[best]] = views.time_s[best], cover[best]

    # A sensor's repeated scans share their blind spots, so only one is evidence.
    timely_cover = cover / (1 + np.abs(views.time_s - moment_s[views.site]))
    pair = views.site * (views.sensor.max(initial=0) + 1) + views.sensor
    kept = _firsts(pair, np.lexsort((-timely_cover, pair)))
    relative_cover = np.where(_footprint_in_site(views, scene), 1, cover / best_cover[views.site])[kept]
    busy = np.count_nonzero(relative_cover >= _FAINT) > _BUSY_VIEWS
    kept = kept[relative_cover >= (_FAINT_WHEN_BUSY if busy else _FAINT)]
    kept = kept[np.lexsort((-cover[kept], views.site[kept]))]
    rank = ranks(views.site[kept])
    kept, rank = kept[rank < _MAX_SCANS_PER_SITE], rank[rank < _MAX_SCANS_PER_SITE]

    size = np.array([len(scan.detections.position) for scan in scans], np.int64)[views.scan[kept]]
    cheap_first = np.argsort(size * (rank + 1), kind="stable")
    kept = kept[cheap_first[np.cumsum(size[cheap_first]) <= _MAX_DETECTIONS]]
    return views[kept[np.lexsort((views.scan[kept], views.time_s[kept], views.site[kept]))]], moment_s


def ranks(group: Ints) -> Ints:
    """Return (n,) each row's index within its group. `group` is sorted."""
    return np.arange(len(group)) - np.searchsorted(group, group)


def _footprint_in_site(views: Views, scene: Scene) -> Bools:
    """Return (W,) whether each view has a footprint whose middle is in the site."""
    within: Bools = views.has_footprint & (np.hypot(*views.origin_m.T) <= scene.site_radius_m[views.site])
    return within


def _firsts(group: Ints, order: Ints) -> Ints:
    """Return the first row of each group, in an `order` that sorts the groups."""
    return order[np.flatnonzero(ranks(group[order]) == 0)]


def _in_best_window(views: Views, cover: Floats) -> Bools:
    """Return (W,) whether each view is in its site's best covered `_WINDOW_S`. Ties go to the latest."""
    since_s = views.time_s - views.time_s.min(initial=np.inf)
    if since_s.max(initial=0) <= _WINDOW_S:
        return np.ones(len(cover), np.bool_)
    # Lay the sites end to end on one time axis, far enough apart that no window spans two.
    axis_s = since_s + views.site * (since_s.max() + 2 * _WINDOW_S)
    # A sensor's quick repeats share one vote.
    span_and_sensor = np.floor(axis_s / _WINDOW_S) * (views.sensor.max() + 1) + views.sensor
    _, burst, repeats = np.unique(span_and_sensor, return_inverse=True, return_counts=True)
    order = np.argsort(axis_s)
    running = np.concatenate([[0], np.cumsum((cover / repeats[burst])[order])])
    before = running[np.searchsorted(axis_s[order], axis_s - _WINDOW_S)]
    total = running[np.searchsorted(axis_s[order], axis_s, "right")] - before
    last = _firsts(views.site, np.lexsort((-since_s, -total.round(2), views.site)))
    end_s = axis_s[last][np.searchsorted(views.site[last], views.site)]
    within: Bools = (axis_s <= end_s) & (axis_s >= end_s - _WINDOW_S)
    return within


def _views_in_reach(scans: Sequence[Scan], scene: Scene) -> Views:
    modality = np.array([MODALITIES.index(scan.modality) for scan in scans], np.int64)
    has_footprint = np.array([scan.detections.footprint is not None for scan in scans], np.bool_)
    origin = np.array([scan.origin or (np.nan, np.nan) for scan in scans], np.float64).reshape(-1, 2)
    centre_m, reach_m = earth_centred(origin), _USEFUL_SIGMAS * scene.sigma_m[modality]
    corners_m = _corners_m(
        [scan.detections.footprint for scan in scans if scan.detections.footprint is not None]
    )
    centre_m[has_footprint] = corners_m.mean(axis=1)
    reach_m[has_footprint] = np.linalg.norm(corners_m - centre_m[has_footprint, None], axis=2).max(axis=1)

    known = np.isfinite(centre_m).all(axis=1)
    placed = np.flatnonzero(known)
    distance_m, near = scene.nearest(centre_m[placed], max(8, _MAX_PAIRS // max(1, len(placed))))
    row, column = np.nonzero(distance_m <= reach_m[placed, None] + scene.site_radius_m[near])
    scan, site = placed[row], near[row, column]
    origin_m = scene.on_map(site, centre_m[scan])

    # A drone with no position is put over each site where it detected something, which assumes fewest misses.
    lost, found_at = _sites_with_detections(scans, np.flatnonzero(~known & ~has_footprint), scene)
    scan, site = np.concatenate([scan, lost]), np.concatenate([site, found_at])
    origin_m = np.concatenate([origin_m, np.zeros((len(lost), 2))])
    reported = np.array([scans[each].reported_origin or (np.nan, np.nan) for each in lost]).reshape(-1, 2)
    reported_m = np.concatenate([origin_m[: len(row)], scene.on_map(found_at, earth_centred(reported))])

    drones: dict[str, int] = {}
    drone = np.array([drones.setdefault(each.drone, len(drones)) for each in scans], np.int64)
    least_recall = _FOOTPRINT_RECALL[modality] * has_footprint
    strength = np.nan_to_num([each.strength for each in scans]).clip(least_recall, 1)
    views = Views(
        site=site,
        scan=scan,
        drone=drone[scan],
        modality=modality[scan],
        time_s=np.array([each.time_s for each in scans], np.float64)[scan],
        peak=strength[scan],
        sure_share=np.where(has_footprint, 1, [each.sure_share for each in scans])[scan],
        sigma_m=scene.sigma_m[modality[scan]],
        origin_m=origin_m,
        has_origin=np.arange(len(scan)) < len(row),
        reported_m=reported_m,
        has_footprint=has_footprint[scan],
        corners_m=np.zeros((len(scan), corners_m.shape[1], 2)),
    )
    rows, patch = np.flatnonzero(views.has_footprint), np.cumsum(has_footprint) - 1
    for corner in range(corners_m.shape[1]):
        views.corners_m[rows, corner] = scene.on_map(site[rows], corners_m[patch[scan[rows]], corner])
    return views


def _corners_m(footprints: Sequence[Floats]) -> Floats:
    """Return (n, k, 3) earth-centred corners, repeated or thinned so that every footprint has k."""
    count = min(_MAX_CORNERS, max([1, *map(len, footprints)]))
    step = np.arange(count)
    corners = [
        each[step * len(each) // count] if len(each) else np.full((count, 2), np.nan) for each in footprints
    ]
    return earth_centred(np.array(corners).reshape(-1, 2)).reshape(-1, count, 3)


def _sites_with_detections(scans: Sequence[Scan], chosen: Ints, scene: Scene) -> tuple[Ints, Ints]:
    """Return the pairs of a chosen scan and a site in which it detected something, as two arrays."""
    each = max(1, _MAX_DETECTIONS // max(1, len(chosen)))
    positions = [scans[scan].detections.position[:each] for scan in chosen]
    scan = np.repeat(chosen, [len(position) for position in positions]) if positions else chosen
    points_m = earth_centred(np.concatenate([np.zeros((0, 2)), *positions]))
    known = np.isfinite(points_m).all(axis=1)
    site = scene.site_of(points_m[known])
    scan, site = np.divmod(np.unique((scan[known] * scene.tree.n + site)[site >= 0]), scene.tree.n)
    return scan, site
