"""What drones really delivered in a slot, and how that changes their track records."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.record import Fault, TrackRecord
from cgrdqn.model.settings import ROUNDING
from cgrdqn.model.state import FleetState

NO_REPORT = -1
_MEMORY_S, _BURST_MEMORY_S = 180, 6
_FAULTY_AT = 4
"""A dark streak is a fault once packet loss would explain it less than once in 10,000 times."""
_LEAST_CHANCE, _MOST_CHANCE = 0.04, 0.4
"""Bounds on the chance of one dark slot, so that a fault takes at least 3 of them and at most 11."""
_FIRST_BACKOFF_S, _LONGEST_BACKOFF_S = 30, 300


@dataclass(frozen=True)
class Deliveries:
    """What the service learned about N drones in one slot that has ended."""

    commanded: Ints
    reported: Ints
    """The level that the drone said it was running, or NO_REPORT."""
    uploaded: Bools
    """At least one upload arrived."""
    records_on_board: Bools
    """No upload is expected of it, so its report is the only evidence."""
    shadowed: Bools
    """It is not expected to follow the schedule: a bridge only watches it, or its sortie has it away."""

    @cached_property
    def run(self) -> Ints:
        """(N,) the levels run. An upload shows that a drone ran as commanded if no report says how."""
        return np.where(self.reported > 0, self.reported, self.commanded * self.uploaded)

    @cached_property
    def delivered(self) -> Ints:
        """(N,) the levels run by the drones whose data arrived or was recorded; 0 for the others."""
        return self.run * (self.uploaded | self.records_on_board)


def updated_record(
    record: TrackRecord,
    slot: Deliveries,
    uploads: Floats,
    lease_loss: Floats,
    upload_loss: Floats,
    position: Floats,
    elapsed_s: float,
) -> TrackRecord:
    """Return the records after `slot`.

    `uploads` is (N, 2), those newly sent and newly lost. `lease_loss` and `upload_loss` are each link's
    chance of losing a slot's lease, and one upload.
    """
    heard, judged = slot.reported != NO_REPORT, (slot.commanded > 0) & ~slot.shadowed
    sound = judged & (slot.delivered >= slot.commanded)
    dark, not_running = judged & heard & ~sound, slot.run < slot.commanded
    sent, lost = uploads.T
    chance = np.where(not_running, lease_loss, upload_loss**sent * (sent > 0))
    # A missing report shows that the link is down, which explains the dark slots around it.
    suspect = dark & (record.unheard_streak == 0)
    surprise = -np.log10(chance.clip(_LEAST_CHANCE, _MOST_CHANCE))
    suspicion = (heard & ~sound) * (record.suspicion + suspect * surprise)

    was_faulty = record.fault > 0
    fails = suspect & np.where(was_faulty, record.retry_in_s <= 0, suspicion >= _FAULTY_AT)
    kept, kept_briefly = np.exp(-elapsed_s / _MEMORY_S), np.exp(-elapsed_s / _BURST_MEMORY_S)
    longer_s = (2 * record.backoff_s).clip(_FIRST_BACKOFF_S, _LONGEST_BACKOFF_S)
    at_post = ~np.isnan(position[:, 0]) & ((slot.run > 0) | (record.leases == 0))
    updated = TrackRecord(
        slots=kept * record.slots + 1,
        unheard=kept * record.unheard + ~heard,
        leases=kept * record.leases + (judged & heard),
        leases_missed=kept * record.leases_missed + (dark & not_running),
        latest_uploads=kept_briefly * record.latest_uploads + sent,
        latest_uploads_lost=kept_briefly * record.latest_uploads_lost + lost,
        unheard_streak=~heard * (record.unheard_streak + 1),
        dark_streak=~sound * (record.dark_streak + dark),
        suspicion=suspicion,
        fault=np.where(
            fails, np.where(not_running, Fault.NOT_RUNNING, Fault.NO_UPLOADS), ~sound * record.fault
        ),
        trial_level=np.where(fails, slot.commanded, record.trial_level),
        retry_in_s=np.where(fails, longer_s, was_faulty * (record.retry_in_s - elapsed_s)),
        backoff_s=np.where(fails, longer_s, record.backoff_s * np.where(was_faulty, 1, kept)),
        post_lat=np.where(at_post, position[:, 0], record.post_lat),
        post_lon=np.where(at_post, position[:, 1], record.post_lon),
    )
    return TrackRecord.unpack(updated.pack())  # As precise as when stored, so that a replay is exact.


def has_failed_trials(record: TrackRecord, trials: int) -> Bools:
    """Return (N,) whether each drone is faulty, and its wait has been doubled so many times."""
    return (record.fault > 0) & (record.backoff_s >= _FIRST_BACKOFF_S << trials)


def with_trials(state: FleetState, levels: Ints, barred: Bools | None = None) -> Ints:
    """Return `levels`, with each faulty drone whose trial is due switched on if a place and power are spare.

    No site counts on a drone on trial, so a trial that fails costs no accuracy.
    """
    record = state.drones.record
    if not record.fault.any():
        return levels
    levels, due = levels.copy(), record.trial_due & state.available & (levels == 0)
    for drone in np.flatnonzero(due if barred is None else due & ~barred):
        level = int(record.trial_level[drone])
        fits = state.total_power_w(levels) + state.power_w[drone, level] <= state.max_power_w + ROUNDING / 2
        if fits and np.count_nonzero(levels) < state.max_active:
            levels[drone] = level
    return levels
