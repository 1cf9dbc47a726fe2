"""What a docked fleet's aircraft really did, slot by slot."""

from collections import Counter
from typing import NamedTuple

from cgrdqn.protocol.flying.flights import FlownSortie
from cgrdqn.world.docks.aircraft import Aircraft
from cgrdqn.world.docks.airfield import Airfield
from cgrdqn_drones.summary import Flights

_HANDOVER_S = 10
"""A drone relieves another if it arrives at most this long after the other has left."""


class Launch(NamedTuple):
    drone: str
    sites: list[str]


class Arrival(NamedTuple):
    drone: str
    site: str
    relieves: str | None


Event = Launch | Arrival | FlownSortie
_Station = tuple[str, int]


class Logbook:
    def __init__(self, airfield: Airfield, sites: int) -> None:
        self._airfield, self._sites = airfield, sites
        self._flying = {each.id for each in airfield.aircraft if each.flight}
        self._stations = self._stations_now()
        self._holders = {station: (drone, airfield.now_s) for drone, station in self._stations.items()}
        self._landed: list[FlownSortie] = []
        self._launches = self._reliefs = self._slots = self._watched = 0

    def note_slot(self) -> list[Event]:
        """Return what has happened since the last slot."""
        events: list[Event] = [event for each in self._airfield.aircraft for event in self._movements(each)]
        stations, now_s = self._stations_now(), self._airfield.now_s
        for drone, station in stations.items():
            holder, seen_s = self._holders.get(station, (drone, now_s))
            if self._stations.get(drone) != station:
                relieves = holder if holder != drone and now_s - seen_s <= _HANDOVER_S else None
                self._reliefs += bool(relieves)
                events.append(Arrival(drone, station[0], relieves))
                holder = drone
            if holder == drone:
                self._holders[station] = drone, now_s
        self._stations, self._slots = stations, self._slots + 1
        self._watched += len({site for site, _ in stations.values()})
        return events

    def summary(self) -> Flights:
        return Flights(
            launches=self._launches,
            reliefs=self._reliefs,
            landings=len(self._landed),
            came_home_early=Counter(flown.early for flown in self._landed if flown.early),
            lowest_landing_pct=min((flown.landing_pct for flown in self._landed), default=None),
            on_station_share=self._watched / max(1, self._slots * self._sites),
            phases=Counter(each.phase for each in self._airfield.aircraft),
        )

    def _movements(self, aircraft: Aircraft) -> list[Event]:
        if aircraft.flight and aircraft.id not in self._flying:
            self._flying.add(aircraft.id)
            self._launches += 1
            return [Launch(aircraft.id, [visit.site for visit in aircraft.flight.sortie.visits])]
        if not aircraft.flight and aircraft.id in self._flying:
            self._flying.remove(aircraft.id)
            self._landed.append(aircraft.flown[-1])
            return [aircraft.flown[-1]]
        return []

    def _stations_now(self) -> dict[str, _Station]:
        flights = ((each.id, each.flight) for each in self._airfield.aircraft)
        visits = (
            (name, f.sortie.visits[len(f.stays)]) for name, f in flights if f and f.phase == "on_station"
        )
        return {drone: (visit.site, visit.station) for drone, visit in visits}
