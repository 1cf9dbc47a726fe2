"""From a user's scenario to what is sized: its sites, one kind of drone, and one weather at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Floats
from cgrdqn.model.energy import Airframe
from cgrdqn.model.settings import MODALITIES, WEATHERS, Confidence, WeatherName
from cgrdqn.world.scenario import DroneEntry, Scenario
from cgrdqn.world.world import World

_OBSERVED_MOMENTS = 200


@dataclass(frozen=True)
class Case:
    scenario: Scenario
    """With one named weather, no clock and no data files."""
    confidence: Floats
    """(W, 2): one row for a standard weather, or one for each moment drawn from an observed one."""

    @property
    def weather(self) -> WeatherName:
        return self.scenario.conditions.weather[0]

    def changed(self, **changes: object) -> "Case":
        return replace(self, scenario=self.scenario.model_copy(update=changes))

    def one_moment(self, rng: np.random.Generator) -> "Case":
        """With a confidence that the simulation will hold throughout."""
        drawn = self.confidence[[rng.integers(len(self.confidence))]]
        held: dict[str, Confidence] = {self.weather: Confidence(rgb=drawn[0, 0], lidar=drawn[0, 1])}
        return replace(
            self.changed(confidence=self.scenario.confidence.model_copy(update=held)), confidence=drawn
        )


@dataclass(frozen=True)
class Cases:
    scenario: Scenario
    """The user's, with its sites laid out and its kind of drone in the airframe."""
    by_weather: list[Case]
    notes: list[str]
    """What was made of the scenario, where its author might expect otherwise."""

    def fleet(self, drones: tuple[DroneEntry, ...], weathers: Sequence[WeatherName]) -> Scenario:
        conditions = self.scenario.conditions.model_copy(update={"weather": tuple(weathers)})
        return self.scenario.model_copy(update={"drones": drones, "conditions": conditions})


def cases_of(scenario: Scenario, weathers: Sequence[str] | None = None) -> Cases:
    wanted = scenario.conditions.weather if weathers is None else weathers
    if unknown := [name for name in wanted if name not in WEATHERS]:
        raise InputError(f"no weather {unknown[0][:40]!r}. Choose from {', '.join(WEATHERS)}")
    laid_out = {
        "grid": None,
        "sites": World(scenario, seed=0).placement.sites,
        "drones": (DroneEntry(id="probe", lat=0, lon=0),),
        "airframe": _airframe(scenario),
    }
    notes = _notes(scenario)
    scenario = scenario.model_copy(update=laid_out)
    timeless = {"conditions": scenario.conditions.model_copy(update={"start": None}), "tracks": None}
    by_weather = []
    for name in (name for name in WEATHERS if name in wanted):
        one = scenario.model_copy(update=timeless).under(name)
        weather_replay = one.model_copy(update={"sites": one.sites[:1]})
        seeds = range(_OBSERVED_MOMENTS if one.weather else 1)
        confidence = np.array([World(weather_replay, seed).confidence for seed in seeds])
        by_weather.append(Case(one.model_copy(update={"weather": None}), confidence))
    return Cases(scenario, by_weather, notes)


def _kinds(scenario: Scenario) -> Counter[tuple[str, ...]]:
    carried = (drone.sensors or scenario.airframe.sensors for drone in scenario.drones)
    return Counter(tuple(m for m in MODALITIES if m in sensors) for sensors in carried)


def _airframe(scenario: Scenario) -> Airframe:
    """What the scenario's drones say of themselves outranks its airframe."""
    airframe = scenario.airframe
    if not scenario.drones:
        return airframe
    unit_power_w = [
        watts
        for drone in scenario.drones
        for watts in ([drone.unit_power_w] if drone.unit_power_w else airframe.unit_power_w)
    ]
    sensors = _kinds(scenario).most_common(1)[0][0]
    return airframe.model_copy(
        update={"sensors": sensors, "unit_power_w": (min(unit_power_w), max(unit_power_w))}
    )


def _notes(scenario: Scenario) -> list[str]:
    notes = {
        "The grid's sites are where seed 0 lays them out.": scenario.grid,
        "The scenario's drones differ in their sensors. All are sized as the commonest kind.": (
            len(_kinds(scenario)) > 1
        ),
        f"Each weather is {_OBSERVED_MOMENTS} moments drawn from the observations, with their light. "
        "One that was never observed is the standard one.": scenario.weather,
        "The start is not used: a long run goes through every light.": scenario.conditions.start,
    }
    return [note for note, applies in notes.items() if applies]
