"""The drones, and the places under the cap on those in the air, as sorties are given out."""

import heapq
import math
from bisect import bisect_right, insort

from cgrdqn.sorties.drafts import Block, Draft
from cgrdqn.sorties.problem import DroneStatus


class Fleet:
    def __init__(self, block: Block) -> None:
        self._battery = battery = block.battery
        self._drones = {name: drone for drones in block.docks for name, drone in drones.items()}
        self._queues = [
            sorted((battery.rested_s(drone), name, drone) for name, drone in drones.items())
            for drones in block.docks
        ]
        self._lanes = sorted((free_s, lane) for lane, free_s in enumerate(block.lanes_s))

    def __getitem__(self, name: str) -> DroneStatus:
        return self._drones[name]

    def next_at(self, dock: int) -> str:
        """Return the drone that will be charged first at a dock."""
        queue = self._queues[dock]
        while queue[0][2] is not self._drones[queue[0][1]]:  # It has flown since it was queued.
            heapq.heappop(queue)
        return queue[0][1]

    @property
    def lane_free_s(self) -> float:
        return self._lanes[0][0] if self._lanes else 0

    def lane_for(self, launch_s: float) -> int:
        """Return the lane that came free last before a launch."""
        return self._lanes[bisect_right(self._lanes, (launch_s, math.inf)) - 1][1] if self._lanes else 0

    def fly(self, draft: Draft) -> None:
        flight = draft.pack, draft.launch_s, draft.land_s, draft.energy_wh
        self._drones[draft.drone] = drone = self._battery.after(self._drones[draft.drone], *flight)
        heapq.heappush(self._queues[draft.dock], (self._battery.rested_s(drone), draft.drone, drone))
        if self._lanes:
            self._lanes = [lane for lane in self._lanes if lane[1] != draft.lane]
            insort(self._lanes, (draft.land_s + 1, draft.lane))
