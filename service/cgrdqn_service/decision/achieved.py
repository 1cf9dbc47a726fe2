"""What ended slots achieved: the sensing model's accuracy, given the levels run and the data that arrived."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.outcome import achieved_accuracy, is_met
from cgrdqn.model.settings import ROUNDING
from cgrdqn.model.state import Drones, FleetState, sensor_table
from cgrdqn_service.decision.ledger import Closing, has_ended
from cgrdqn_service.decision.state import deliveries_in
from cgrdqn_service.fleet import Drone
from cgrdqn_service.store.decisions import Claim
from cgrdqn_service.store.fleets import WholeFleet
from cgrdqn_service.store.history import HistoryStore, Span
from cgrdqn_service.store.inputs import Inputs
from cgrdqn_service.store.records import HistoryEntry
from cgrdqn_service.tally import Achievement, crc_of

_STEPS = 10_000
"""A site's accuracy is stored in so many steps, rounded down so that an unmet site never seems met."""


class Unclosed(NamedTuple):
    """What closing the books reads from the store."""

    inputs: dict[int, bytes]
    histories: list[list[HistoryEntry]] | None = None
    """None if each drone's last two entries are enough."""

    @staticmethod
    async def read(store: HistoryStore, claim: Claim) -> "Unclosed":
        """Read what a decision closes: `slot - 2`, which its claim holds, or after a gap the last two."""
        slot, memory, histories = claim.slot, claim.memory, None
        tallies = [tally for tally in memory.unended if has_ended(tally, slot)]
        if not tallies:
            return Unclosed({})
        first, last = tallies[0].first_slot, tallies[-1].first_slot
        if (first, memory.ran_slot) == (slot - 2, slot - 3):
            inputs = {first: claim.ended_inputs} if claim.ended_inputs else {}
        else:
            histories = await store.load(
                claim.fleet, claim.drone_ids, Span(last - first + 2, first - 1, last)
            )
            inputs = await store.packed_inputs(claim.fleet, Span(len(tallies), first, last))
        kept = (tally.first_slot for tally in tallies if tally.achieved_slots)
        return Unclosed({each: inputs[each] for each in kept if each in inputs}, histories)


@dataclass(frozen=True)
class Ended:
    """The records of the slots whose books a decision closes."""

    whole: WholeFleet
    histories: list[list[HistoryEntry]]
    inputs: dict[int, bytes]
    """Packed, oldest first. A slot is missing if release 0.2 decided it, or if it is past the retention."""

    def closing(self) -> Closing:
        memory, ids = self.whole.memory, [drone.id for drone in self.whole.drones]
        ran_slot, ran, achieved = memory.ran_slot, memory.ran, {}
        for slot, packed in self.inputs.items():
            if ran_slot != slot - 1:
                ran = list(compress(ids, deliveries_in(self.whole, self.histories, slot - 1).run.tolist()))
            deliveries, planned = deliveries_in(self.whole, self.histories, slot), Inputs.unpack(packed).state
            with suppress(InputError):  # Too crowded to work out, which must not cost a slot its schedule.
                achieved[slot] = (
                    planned.sites.ids,
                    self._achievement(slot, planned, deliveries.delivered, ran),
                )
            ran_slot, ran = slot, list(compress(ids, deliveries.run.tolist()))
        return Closing(self.histories, achieved, ran_slot, ran)

    def _achievement(self, slot: int, planned: FleetState, delivered: Ints, warm: list[str]) -> Achievement:
        levels = delivered.tolist()
        drones = list(compress(self.whole.drones, levels))
        reports = [
            next((e for e in each if e.slot == slot), None) for each in compress(self.histories, levels)
        ]
        state = replace(planned, drones=_as_run(drones, reports, planned.drones, set(warm)))
        accuracy = achieved_accuracy(state, delivered[delivered > 0])
        return Achievement(
            slot=slot,
            accuracy=state.sites.weight @ accuracy,
            sites_crc=crc_of(state.sites.ids),
            site_accuracy=(np.floor((accuracy + ROUNDING) * _STEPS) / _STEPS).tolist(),
            unmet=np.flatnonzero(~is_met(state, accuracy)).tolist(),
        )


def _as_run(
    drones: list[Drone], reports: list[HistoryEntry | None], planned: Drones, warm: set[str]
) -> Drones:
    """Return the drones as they reported in a slot, and as the decision expected where they did not say."""
    count, index = len(drones), {name: place for place, name in enumerate(planned.ids)}
    places = np.array([index.get(drone.id, -1) for drone in drones], np.int64)
    # The last row, which index -1 picks, is for a drone that joined after the slot was decided.
    expected = np.vstack([np.column_stack([planned.position, planned.load]), (np.nan, np.nan, 0)])
    table: Floats = expected[places]
    if said := {n: (e.lat, e.lon, e.load or 0) for n, e in enumerate(reports) if e and e.level}:
        table[list(said)] = np.array(list(said.values()), float)
    return Drones(
        ids=tuple(drone.id for drone in drones),
        position=table[:, :2],
        velocity_m_s=np.zeros((count, 2)),
        sensors=sensor_table(drone.report.sensors for drone in drones),
        unit_power_w=np.zeros(count),
        battery_pct=np.full(count, np.nan),
        load=table[:, 2],
        load_trend=np.zeros(count),
        delivery=np.ones(count),
        delivery_evidence=np.zeros(count),
        level=np.array([drone.id in warm for drone in drones], np.int64),
        silent=np.zeros(count, np.bool_),
    )
