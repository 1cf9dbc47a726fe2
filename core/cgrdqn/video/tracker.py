"""Follows vehicles by distance, which unlike overlap still works at a few frames a second."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.vehicles import VEHICLE_CLASSES, VehicleClass
from cgrdqn.perception.camera.detector import MIN_CONFIDENCE
from cgrdqn.perception.scans import UNTRACKED
from cgrdqn.video import motion
from cgrdqn.video.sightings import Sightings

WEAKEST_BOX = 0.1
"""As in ByteTrack, a weak box can carry a track on, but is no evidence of a vehicle by itself."""
CONFIRM_S = 2.0
"""A track is confirmed or dropped within this time, so no point is reported later than this."""
COAST_S, JOIN_S = 0.7, 4.0
"""An unseen vehicle is looked for during the first, and can be joined to a new track during the second."""
ENDED_S = JOIN_S + CONFIRM_S
"""A track that has had no point for this long will have no more."""
_SIGHTINGS_TO_CONFIRM = 3
_GATE = 13.8
"""Chi-squared with two degrees of freedom, at 99.9 %."""
_NEW_VEHICLE_COST = 7.0
"""The negative log likelihood above which a box is better taken for another vehicle."""
_LENGTH_SPREAD = 0.35
"""Of the log of a box's length, from frame to frame."""
_JOIN_LENGTHS, _JOIN_SHARE = 0.5, 0.2
"""A vehicle reappears this near its expected place: so many lengths, plus a share of the way gone."""


class Point(NamedTuple):
    track: int
    time_s: float
    x_px: float
    y_px: float
    vehicle_class: VehicleClass
    """By a vote of the track's boxes so far."""


@dataclass(eq=False)
class _Track:
    mean: Floats
    covariance: Floats
    length_px: float
    id: int = UNTRACKED
    last: Floats = field(default_factory=lambda: np.zeros(5))
    """The time and state when it was last seen."""
    unreported: list[tuple[float, float, float]] = field(default_factory=list)
    votes: Counter[int] = field(default_factory=Counter)
    has_strong_box: bool = False
    streak: int = 0

    @property
    def is_convincing(self) -> bool:
        """Sightings with gaps between them more easily line up by chance, so one more is needed."""
        is_steady = self.streak >= _SIGHTINGS_TO_CONFIRM or len(self.unreported) > _SIGHTINGS_TO_CONFIRM
        return is_steady and self.has_strong_box

    def note(self, seen: Sightings, row: int, time_s: float, *, follows_on: bool) -> None:
        self.last, self.streak = np.array([time_s, *self.mean]), self.streak * follows_on + 1
        x_px, y_px = seen.centre_px[row].tolist()
        self.unreported.append((time_s, x_px, y_px))
        self.votes[int(seen.vehicle_class[row])] += round(100 * seen.confidence[row])
        self.has_strong_box |= bool(seen.confidence[row] >= MIN_CONFIDENCE)
        if not seen.is_cut[row] or seen.length_px[row] > self.length_px:
            self.length_px += (seen.length_px[row] - self.length_px) / 2


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._lost: list[_Track] = []
        self._lanes = motion.Lanes()
        self._ids, self._time_s = count(1), 0.0

    def forget(self) -> None:
        """End every track, as at a cut. Ids are not used again."""
        self._tracks, self._lost, self._lanes = [], [], motion.Lanes()

    def update(self, time_s: float, seen: Sightings) -> tuple[Ints, list[Point]]:
        """Return each sighting's track id, and the new points of confirmed tracks, with those held back."""
        self._retire(time_s)
        owners, ids, points = self._matched(time_s - self._time_s, seen), [], []
        for row in range(len(seen.confidence)):
            owners[row] = owners.get(row) or self._started(seen, row)
            owners[row].note(seen, row, time_s, follows_on=owners[row].last[0] == self._time_s)
        for _, track in sorted(owners.items()):
            if track.id == UNTRACKED and track.is_convincing:
                track.id = self._joined(track) or next(self._ids)
            if track.id != UNTRACKED:
                vehicle_class = VEHICLE_CLASSES[track.votes.most_common(1)[0][0]]
                points += [Point(track.id, *each, vehicle_class) for each in track.unreported]
                track.unreported = []
                self._lanes.add(track.mean, track.length_px)
            ids.append(track.id)
        self._drop_departed(set(owners.values()), seen)
        self._time_s = time_s
        return np.array(ids, np.int64), points

    def _drop_departed(self, matched: set[_Track], seen: Sightings) -> None:
        """End the tracks that have left the frame, or they would be taken for vehicles that enter it."""
        is_shown = seen.shows(np.array([track.mean[:2] for track in self._tracks]).reshape(-1, 2))
        self._tracks = [t for t, shown in zip(self._tracks, is_shown, strict=True) if shown or t in matched]

    def _retire(self, time_s: float) -> None:
        kept = []
        for track in self._tracks:
            track.unreported = [each for each in track.unreported if each[0] > time_s - CONFIRM_S]
            # However slow the frames, a track gets one chance to be matched.
            if time_s - track.last[0] <= (COAST_S if track.last[0] < self._time_s else CONFIRM_S):
                kept.append(track)
            elif track.id != UNTRACKED:
                self._lost.append(track)
        self._tracks = kept
        self._lost = [track for track in self._lost if time_s - track.last[0] <= ENDED_S]

    def _matched(self, step_s: float, seen: Sightings) -> dict[int, _Track]:
        """Move the tracks on, and give them the sightings by the most likely assignment."""
        tracks = self._tracks
        if not tracks:
            return {}
        length_px = np.array([track.length_px for track in tracks])
        # A bus is no more agile than a car, and a motorcycle no less.
        unit_px = np.clip(length_px, *np.median(length_px) * np.array([0.75, 1.25]))
        mean, covariance = np.array([t.mean for t in tracks]), np.array([t.covariance for t in tracks])
        mean, covariance = motion.predicted(mean, covariance, unit_px, step_s)

        reach_px = 4 * np.sqrt(covariance[:, 0, 0] + covariance[:, 1, 1]) + length_px
        track, row = np.nonzero(cdist(mean[:, :2], seen.centre_px) < reach_px[:, None])
        # A box that grew or shrank at one end has moved its centre by half as much.
        growth_px = seen.length_px[row] - length_px[track]
        error_px = np.hypot(motion.CENTRE_ERROR * length_px[track], growth_px / 3)
        distance, area = motion.misfit(mean[track], covariance[track], seen.centre_px[row], error_px)
        resized = np.log(seen.length_px[row] / length_px[track]) / _LENGTH_SPREAD * ~seen.is_cut[row]
        is_new = np.array([each.id == UNTRACKED for each in tracks])
        cost = distance / 2 + np.log(area / (motion.CENTRE_ERROR * unit_px[track]) ** 2) / 2
        cost += np.log1p(resized**2) + is_new[track] - np.log(seen.confidence[row]) / 2
        gain, errors_px = np.zeros((2, len(tracks), len(seen.confidence)))
        gain[track, row], errors_px[track, row] = (
            (_NEW_VEHICLE_COST - cost).clip(0) * (distance < _GATE),
            error_px,
        )
        track, row = linear_sum_assignment(gain, maximize=True)
        track, row = track[gain[track, row] > 0], row[gain[track, row] > 0]

        mean[track], covariance[track] = motion.corrected(
            mean[track], covariance[track], seen.centre_px[row], errors_px[track, row]
        )
        for each, *state in zip(tracks, mean, covariance, strict=True):
            each.mean, each.covariance = state
        return {int(r): tracks[t] for t, r in zip(track, row, strict=True)}

    def _started(self, seen: Sightings, row: int) -> _Track:
        unit_px = max(seen.length_px[row], 0.75 * np.median(seen.length_px))
        axis = seen.axis[row] if seen.axis[row].any() else self._lanes.axis_at(seen.centre_px[row], unit_px)
        track = _Track(*motion.started(seen.centre_px[row], unit_px, axis), seen.length_px[row])
        self._tracks.append(track)
        return track

    def _joined(self, new: _Track) -> int | None:
        """Return the id of the broken track that this one carries on, if any, and take over its votes."""
        ended = (old for old in self._lost + self._tracks if old.id != UNTRACKED)
        misfits = {old: misfit for old in ended if (misfit := _join_misfit(old, new)) < 1}
        best = min(misfits, key=misfits.__getitem__, default=None)
        if best is None:
            return None
        (self._lost if best in self._lost else self._tracks).remove(best)
        new.votes += best.votes
        return best.id


def _join_misfit(old: _Track, new: _Track) -> float:
    """Return how badly `new` carries `old` on, where 1 is the most that one vehicle could explain."""
    start_s, *start_px = new.unreported[0]
    gap_s, before, after = start_s - old.last[0], old.last[3:], new.mean[2:]
    if not 0 < gap_s <= JOIN_S:
        return np.inf
    # At a steady acceleration, it covered the gap at the mean of the two velocities.
    travel_px, length_px = gap_s * (before + after) / 2, min(old.length_px, new.length_px)
    off_px = np.hypot(*(old.last[1:3] + travel_px - start_px))
    astray = off_px / (_JOIN_LENGTHS * length_px + _JOIN_SHARE * np.hypot(*travel_px))
    swerve = np.hypot(*(after - before)) / (motion.ACCELERATION * length_px * (1.5 + gap_s))
    return float(max(astray, swerve))
