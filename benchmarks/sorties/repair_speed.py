"""The CPU time of a live repair for 200 drones, part way through a watch of 80 sites.

PYTHONPATH=tests python benchmarks/sorties/repair_speed.py
"""

import time
from dataclasses import replace

from speed import town

from cgrdqn.model.settings import Weather
from cgrdqn.protocol.flying.flights import FlightState
from cgrdqn.sorties.repair import repair
from cgrdqn.sorties.upkeep.standing import Heard, News, Standing


def timed(name, *arguments):
    began_s = time.process_time()
    standing, reasons = repair(*arguments)
    print(f"{name}: {time.process_time() - began_s:.2f} s, {len(standing.sorties)} sorties, {reasons}")
    return standing


def main():
    problem = town(80, 10, windows=["07:00-19:00"])
    begins_s, docked = problem.windows[0][0], FlightState(phase="docked", battery_pct=95)
    names, now_s = [name for dock in problem.docks for name in dock.drone_ids], begins_s + 30
    early = News(begins_s - 900, dict.fromkeys(names, Heard(docked, begins_s - 900)))
    standing = timed("first plan", problem, Standing(), early)
    aloft = [sortie for sortie in standing.sorties if sortie.launch.timestamp() < now_s]
    flying = {s.drone: FlightState(phase="on_station", battery_pct=91, sortie=s.id) for s in aloft}
    news = News(now_s, {name: Heard(flying.get(name, docked), now_s) for name in names})
    standing = timed("extended", problem, standing, news)
    timed("nothing new", problem, standing, news)
    timed("a drone recalled", problem, standing, replace(news, recalled=[aloft[0].drone]))
    timed("a dock grounded", problem, standing, replace(news, recalled=problem.docks[0].drone_ids))
    windy = replace(problem, forecast=[(0, Weather(sun_elevation_deg=45, wind_m_s=3, wind_from_deg=270))])
    timed("wind rises", windy, standing, news)


if __name__ == "__main__":
    main()
