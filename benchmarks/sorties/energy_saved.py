"""`reference`'s ten drones in docks 1 km away: planned, against each launching as soon as it is charged.

PYTHONPATH=tests python benchmarks/sorties/energy_saved.py [FIRST_SEED [MINUTES]]

Both are scheduled by cgr-dqn, in each of `reference`'s weathers and losses, from the same drawn moment.
"""

import sys
from dataclasses import replace
from datetime import timedelta
from itertools import product

import numpy as np

from cgrdqn.evaluation.contenders import contender
from cgrdqn.protocol.sorties import Sortie
from cgrdqn.scheduling.policy import Policy
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.demand import Station
from cgrdqn.sorties.drafts import HANDOVER_S, RoundTrip
from cgrdqn.sorties.planner import plan
from cgrdqn.sorties.separation.spots import Spots
from cgrdqn.sorties.sky import Sky
from cgrdqn.world.docks.dispatcher import Dispatcher
from cgrdqn.world.episode import Episode
from cgrdqn.world.metrics import Metrics
from cgrdqn.world.scenario import Scenario, load_scenario
from cgrdqn.world.world import FIRST_TEST_SEED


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
    tables = {"docks": [dock], "survey": survey, "episode_slots": 30 * minutes}
    return Scenario.model_validate(reference.model_dump() | tables)


def flown(scenario, seed, dispatch):
    episode, decide, metrics = (
        Episode(scenario, seed, None, dispatch),
        contender("cgr-dqn", Policy()),
        Metrics(),
    )
    for _ in range(scenario.episode_slots):
        metrics.add(episode.step(decide(episode)))
    return metrics.met_share, metrics.sensing_wh + metrics.flight_wh


def main(first_seed=FIRST_TEST_SEED, minutes=40):
    scenario, rows = with_docks(minutes), []
    print("weather, loss, share met planned and eager, Wh planned and eager")
    for at, (weather, loss) in enumerate(product(scenario.conditions.weather, scenario.conditions.loss)):
        planned, eager = (
            flown(scenario.under(weather, loss), first_seed + at, d) for d in (Dispatcher, Eager)
        )
        rows.append((planned[0], eager[0], planned[1], eager[1]))
        print(
            f"{weather:5} {loss:.2f} {planned[0]:6.1%} {eager[0]:6.1%} {planned[1]:5.0f} {eager[1]:5.0f}",
            flush=True,
        )
    met, eager_met, wh, eager_wh = np.mean(rows, axis=0)
    print(f"met {met:.1%} against {eager_met:.1%}, for {wh / eager_wh:.1%} of the energy")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
