"""The drones that one station takes in an endless watch (Arribas, Cholvi and Mancuso, arXiv 2205.12656)."""

from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.drafts import RoundTrip
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.spans import length_s


def drones_for_station(problem: Problem, trip: RoundTrip) -> float:
    """Return (f + c) / (f - 2g) times the share asked, for flight time f, ground time c and round trip 2g."""
    survey, battery = problem.survey, Battery(problem)
    share, stay_s = survey.share, trip.stay_s(battery.usable_wh(battery.full_wh))
    if survey.once_min:
        share, stay_s = (
            min(1, 60 * survey.once_min / length_s(problem.windows)),
            min(stay_s, 60 * survey.once_min),
        )
    elif share < 1:
        stay_s = min(stay_s, 3_600 * share)
    flight_s, charging_s = trip.seconds + stay_s, trip.energy_wh(stay_s) / battery.charge_wh_s
    pack_round_s = flight_s + battery.turnaround_s + charging_s
    return share * max(flight_s + battery.turnaround_s, pack_round_s / problem.airframe.packs) / stay_s
