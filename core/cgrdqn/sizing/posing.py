"""From a user's scenario to the one that is sized: its sites, a survey, and one kind of drone."""

from collections import Counter
from datetime import date

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.energy import Airframe
from cgrdqn.model.presets import PresetName
from cgrdqn.model.settings import MODALITIES
from cgrdqn.scenario_builder.surveys import DEFAULT_PRESET, SurveyChoice, in_words
from cgrdqn.world.placement import draw_sites
from cgrdqn.world.scenario import Scenario

_DOCK_FIGURES = {"charge_w", "full_pct", "turnaround_s", "packs"}


def posed(scenario: Scenario, preset: PresetName | None, today: date) -> tuple[Scenario, list[str]]:
    """Return the scenario to size, and notes on what was made of it. `preset` replaces its airframe's."""
    notes = ["The grid's sites are where seed 0 lays them out."] if scenario.grid else []
    survey = scenario.survey
    if not survey:
        start = scenario.conditions.start
        survey = SurveyChoice(today, {"start": start.date()} if start else {}).table(scenario.weather)
        notes.append(f"The scenario has no [survey], so this one is assumed: {in_words(survey)}.")
    airframe = _airframe(scenario, preset, notes)
    if scenario.limits.battery_reserve_pct >= airframe.full_pct:
        raise InputError("limits.battery_reserve_pct must be under airframe.full_pct")
    sites = draw_sites(scenario, np.random.default_rng(0))
    changes = {"grid": None, "sites": sites, "drones": (), "survey": survey, "airframe": airframe}
    return scenario.model_copy(update=changes), notes


def _airframe(scenario: Scenario, preset: PresetName | None, notes: list[str]) -> Airframe:
    airframe = scenario.airframe
    own = {name: getattr(airframe, name) for name in airframe.model_fields_set}
    if preset and preset != airframe.preset:
        filled = Airframe(preset=preset).model_fields_set | Airframe(preset=airframe.preset).model_fields_set
        own = {name: value for name, value in own.items() if name not in filled} | {"preset": preset}
    elif not airframe.preset and not own.keys() & _DOCK_FIGURES:
        own["preset"] = DEFAULT_PRESET
        notes.append(
            f"[airframe] describes no dock, so the {DEFAULT_PRESET} preset fills what it leaves out."
        )
    return Airframe.model_validate(own | _of_listed_drones(scenario, notes))


def _of_listed_drones(scenario: Scenario, notes: list[str]) -> dict[str, object]:
    """Return what the scenario's drones say of themselves, which outranks its airframe."""
    if not scenario.drones:
        return {}
    airframe = scenario.airframe
    carried = (drone.sensors or airframe.sensors for drone in scenario.drones)
    kinds = Counter(tuple(m for m in MODALITIES if m in sensors) for sensors in carried)
    if len(kinds) > 1:
        notes.append("The scenario's drones differ in their sensors. All are sized as the commonest kind.")
    unit_power_w = [
        watts
        for drone in scenario.drones
        for watts in ([drone.unit_power_w] if drone.unit_power_w else airframe.unit_power_w)
    ]
    return {"sensors": kinds.most_common(1)[0][0], "unit_power_w": (min(unit_power_w), max(unit_power_w))}
