"""Where a run joins its survey. The drones have flown it offline until then, so it is under way at once."""

from itertools import pairwise

from cgrdqn.world.docks.dispatcher import Dispatcher
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.surveying import survey_problem
from cgrdqn.world.world import World

_INTO_WINDOW_S = 120
_BEFORE_RELIEF_S = 30
"""Time for the service to hear the drones, make its first plan and give notice of the launch."""
_LATEST_RELIEF_S = 1_800


def world_under_way(scenario: Scenario, seed: int) -> World:
    """Return a docked world early in its first window: just before a relief launches, if one soon does.

    A start, a weather file, or a weather that names its own light sets the moment instead.
    """
    conditions = scenario.conditions
    if conditions.start or scenario.weather or set(conditions.weather) <= {"dusk", "night"}:
        return World(scenario, seed, dispatch=Dispatcher)
    # As the planner does, take clear air if the scenario allows it.
    scenario = scenario.under("day") if "day" in conditions.weather else scenario
    problem = survey_problem(scenario, seed)

    def world_at(time_s: float) -> World:
        timed = scenario.conditions.model_copy(update={"start": problem.local(time_s)})
        return World(scenario.model_copy(update={"conditions": timed}), seed, dispatch=Dispatcher)

    since_s, until_s = problem.windows[0]
    world = world_at(start_s := since_s + min(_INTO_WINDOW_S, (until_s - since_s) // 2))
    moments_s = (launch_s - _BEFORE_RELIEF_S for launch_s in _relief_launches_s(world))
    moment_s = min((at_s for at_s in moments_s if 0 < at_s - start_s <= _LATEST_RELIEF_S), default=None)
    return world_at(round(moment_s)) if moment_s else world


def _relief_launches_s(world: World) -> list[float]:
    assert world.airfield
    assert world.airfield.dispatcher
    sorties = world.airfield.dispatcher.standing.sorties
    visits = sorted((v.site, v.station, v.arrive, v.leave, s.launch) for s in sorties for v in s.visits)
    return [
        launch.timestamp()
        for (*held, _, leave, _), (*station, arrive, _, launch) in pairwise(visits)
        if station == held and arrive <= leave
    ]
