"""Small docked scenarios, and a judge of dark sites that looks at the aircraft and not at the planner."""

import math
from collections import defaultdict

from cgrdqn.world.scenario import Scenario
from support.sorties.cases import lon_lat

REACTION_S, LOOK_S, LULL_S = 30, 300, 600


def docked(sites, docks, *, survey=(), **tables):
    """Return Dock 3s on a clear day. Places are metres east and north, and a dock comes with its drones."""

    def at(point):
        return dict(zip(("lon", "lat"), lon_lat(*point), strict=True))

    return Scenario.model_validate(
        {
            "format": 1,
            "name": "docked",
            "sites": [{"id": f"s{n}", **at(point)} for n, point in enumerate(sites)],
            "docks": [
                {"id": f"d{n}", "drones": drones, **at(point)} for n, (point, drones) in enumerate(docks)
            ],
            "survey": {"start": "2027-05-03", "timezone": "Europe/Berlin", "windows": ["10:00-11:00"]}
            | dict(survey),
            "airframe": {"preset": "dock3"},
            "conditions": {"weather": "day", "loss": 0},
        }
        | tables
    )


class DarkSites:
    """Finds the steps at which a site has no drone although a spare could have been there.

    A spare has sat ready for its flight time and `REACTION_S`. In that time no drone that was to serve the
    site has failed or lost its link, and the wind aloft has been under the limit for `LULL_S` before it.
    """

    def __init__(self, scenario, windows):
        self._scenario, self._windows = scenario, windows
        self._ready_since_s, self._surprise_s, self._windy_s = {}, defaultdict(float), 0
        self._due, self._turned = [], set()
        self.dark_s, self.needless = 0, []

    def add(self, step):
        (since_s, now_s), airfield, trouble = step
        airframe = self._scenario.airframe
        winds = [abs(airfield.air.wind_m_s(now_s - ago_s, 120)) for ago_s in (0, 3, 6)]
        self._windy_s = now_s if max(winds) > airframe.max_wind_m_s else self._windy_s
        lit, states = set(), {each.id: each.state for each in airfield.aircraft}
        for drone, loss in zip(airfield.aircraft, trouble.loss, strict=True):
            state, flight = states[drone.id], drone.flight
            if state.phase == "on_station":
                lit.add(flight.sortie.visits[len(flight.stays)].site)
            is_sound = state.drone_fit and state.dock_fit and loss < 0.5
            lost = [
                sortie for sortie in self._due if sortie.drone == drone.id and not is_sound and not flight
            ]
            if state.early in ("fault", "link") and state.sortie not in self._turned:
                self._turned.add(state.sortie)
                lost.append(flight.sortie)
            self._surprise_s.update({visit.site: now_s for sortie in lost for visit in sortie.visits})
            for site in self._scenario.sites:
                if (
                    is_sound
                    and not flight
                    and not state.ready_in_s
                    and self._is_charged(drone, site, winds[0])
                ):
                    self._ready_since_s.setdefault((drone.id, site.id), now_s)
                else:
                    self._ready_since_s.pop((drone.id, site.id), None)
        self._due = [
            s for s in airfield.dispatcher.standing.sorties if abs(s.launch.timestamp() - now_s) < 30
        ]
        if any(a < now_s < b for a, b in self._windows):
            for site in (site for site in self._scenario.sites if site.id not in lit):
                self.dark_s += now_s - since_s
                if any(self._could_be_there(drone, site, now_s, winds[0]) for drone in airfield.aircraft):
                    self.needless.append((now_s, site.id))

    def _could_be_there(self, drone, site, now_s, wind_m_s):
        known_s = max(self._surprise_s[site.id], self._windy_s + LULL_S)
        free_s = max(known_s, self._ready_since_s.get((drone.id, site.id), math.inf))
        return free_s + REACTION_S + self._flight_s(drone, site, wind_m_s) <= now_s

    def _is_charged(self, drone, site, wind_m_s):
        airframe = self._scenario.airframe
        needed_wh = 1.3 * airframe.hover_power_w * (2 * self._flight_s(drone, site, wind_m_s) + LOOK_S) / 3600
        return (
            drone.battery_pct
            >= self._scenario.limits.battery_reserve_pct + 100 * needed_wh / airframe.battery_wh
        )

    def _flight_s(self, drone, site, wind_m_s):
        airframe, dock = self._scenario.airframe, drone.dock
        metres = 111_300 * math.hypot(
            site.lat - dock.lat, (site.lon - dock.lon) * math.cos(math.radians(site.lat))
        )
        return metres / max(1, airframe.cruise_m_s - wind_m_s) + 120 / airframe.climb_m_s
