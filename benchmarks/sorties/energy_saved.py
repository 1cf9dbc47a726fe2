"""`reference`'s ten drones in docks 1 km away: planned, against each launching as soon as it is charged.

PYTHONPATH=tests python benchmarks/sorties/energy_saved.py [FIRST_SEED [MINUTES]]

Both are scheduled by cgr-dqn, in each of `reference`'s weathers and losses, from the same drawn moment.
Each row has the share met, planned and eager, then their watts, and the ratio of those.
"""

import sys
from dataclasses import replace
from datetime import timedelta
from itertools import product

import numpy as np

from cgrdqn.evaluation.contenders import contender
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn.scheduling.policy import Policy
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.demand import Station
from cgrdqn.sorties.drafts import HANDOVER_S, RoundTrip
from cgrdqn.sorties.planner import plan
from cgrdqn.sorties.separation.spots import Spots
from cgrdqn.sorties.sky import Sky
from cgrdqn.world.docks.dispatcher import ROUND_S, Dispatcher
from cgrdqn.world.episode import Episode
from cgrdqn.world.faults import Faults, Trouble
from cgrdqn.world.metrics import Metrics
from cgrdqn.world.scenario import Scenario, load_scenario
from cgrdqn.world.world import FIRST_TEST_SEED

STEADY_H = 2


class Eager(Dispatcher):
    """Sends each drone, when it is full, for as long as the planner's margins allow, to a spot of its own."""

    def __init__(self, problem, air):
        super().__init__(problem, air)
        since_s, battery = problem.windows[0][0], Battery(problem)
        problem = replace(problem, forecast=[(0, air.observed(since_s))])
        sky = Sky(problem, since_s, since_s + 1)
        self._sortie = plan(problem, until_s=since_s + 3_600, effort=0).sorties[0]
        trip = RoundTrip.of(next(sky.openings(0)).hops, 0, 1)
        self._stay = timedelta(seconds=HANDOVER_S + trip.stay_s(battery.usable_wh(battery.full_wh)))
        spots = Spots(sky.chart.places, 1).of(Station(0, 0))
        self._spots = sky.chart.to_degrees(np.array([(spot.real, spot.imag) for spot in spots])).tolist()
        self._first_s = None

    @property
    def next_launch_s(self):
        return 1

    def run_round(self, now_s, linked):
        self._first_s = self._first_s or now_s
        for drone in linked:
            number, state = int(drone.id.split("-")[1]) - 1, drone.state
            is_full = state.battery_pct >= self.problem.airframe.full_pct and not state.ready_in_s
            # First launches are staggered, or all would go and come together and leave the site dark.
            if is_full and state.phase == "docked" and now_s >= self._first_s + 240 * number:
                drone.accept(self._to_spot(drone.id, tuple(self._spots[number % len(self._spots)]), now_s))

    def _to_spot(self, drone, spot, now_s):
        model, launch = self._sortie, self.problem.local(now_s)
        out, home, visit = model.transits[0], model.transits[-1], model.visits[0]
        arrive = launch + (visit.arrive - model.launch)
        return Sortie.model_validate(
            dict(model)
            | {
                "id": "",
                "drone": drone,
                "launch": launch,
                "visits": [visit.model_copy(update={"arrive": arrive, "leave": arrive + self._stay})],
                "land": arrive + self._stay + (model.land - model.visits[-1].leave),
                "transits": [
                    out.model_copy(update={"path": [out.path[0], spot]}),
                    home.model_copy(update={"path": [spot, home.path[-1]]}),
                ],
            }
        )


def with_docks(minutes):
    reference = load_scenario("reference")
    dock = {
        "id": "dock",
        "lat": reference.grid.lat + 1_000 / 111_270,
        "lon": reference.grid.lon,
        "drones": 10,
    }
    survey = {"start": "2027-05-03", "timezone": "Europe/Berlin", "windows": ["08:00-14:00"]}
    tables = {"docks": [dock], "survey": survey, "episode_slots": 30 * (minutes + 60 * STEADY_H)}
    return Scenario.model_validate(reference.model_dump() | tables)


def flown(scenario, seed, dispatch, minutes):
    """Return the share met in an episode, and the mean power over the hours of flying that follow it."""
    episode, decide = Episode(scenario, seed, None, dispatch), contender("cgr-dqn", Policy())
    metrics, airfield, on_station_s = Metrics(), episode.world.airfield, 0
    for _ in range(30 * minutes):
        on_station_s += scenario.slot_s * airfield.on_station.sum()
        metrics.add(episode.step(decide(episode)))
    drones, sensing_w, energy_wh = len(airfield.aircraft), 3_600 * metrics.sensing_wh / on_station_s, 0
    untroubled = Trouble.at_start(Faults(), airfield.problem.loss, drones, np.random.default_rng(seed))
    for _ in range(STEADY_H * 3_600 // ROUND_S):
        energy_wh += sensing_w * airfield.on_station.sum() * ROUND_S / 3_600
        energy_wh += airfield.advance(ROUND_S, np.full(drones, sensing_w), untroubled)
    return metrics.met_share, energy_wh / STEADY_H


def main(first_seed=FIRST_TEST_SEED, minutes=10):
    scenario, rows = with_docks(minutes), {}
    for at, (loss, weather) in enumerate(product(scenario.conditions.loss, scenario.conditions.weather)):
        pair = [
            flown(scenario.under(weather, loss), first_seed + at, d, minutes) for d in (Dispatcher, Eager)
        ]
        rows.setdefault(weather, []).append(pair)
        show(f"{weather}, loss {loss}", [pair])
    for weather, pairs in rows.items():
        show(weather, pairs)
    show("all", [pair for pairs in rows.values() for pair in pairs])


def show(name, pairs):
    (met, power_w), (eager_met, eager_w) = np.mean(pairs, axis=0)
    cells = f"{met:.1%}", f"{eager_met:.1%}", f"{power_w:.0f}", f"{eager_w:.0f}", f"{power_w / eager_w:.1%}"
    print("", name, *cells, "", sep=" | ", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
