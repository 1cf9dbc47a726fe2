"""Every rule that a plan must keep, checked from its JSON and the problem's numbers."""

import json
from types import SimpleNamespace

from support.sorties import coverage, safety
from support.sorties.physics import unix

_NOT_BEGUN = SimpleNamespace(now_s=0, drones={}, out_of_service=frozenset(), visits=(), sorties=())


def as_json(model):
    return json.loads(model.model_dump_json())


def faults(problem, plan, progress=None):
    """Return each rule that a plan's JSON breaks, with a detail."""
    progress, found = progress or _NOT_BEGUN, []
    new = sorted(plan["sorties"], key=lambda sortie: unix(sortie["launch"]))
    every = sorted([*new, *map(as_json, progress.sorties)], key=lambda sortie: unix(sortie["launch"]))
    drones = {(dock.id, f"{dock.id}-{at + 1}") for dock in problem.docks for at in range(dock.drones)}
    for sortie in new:
        found += safety.flight(problem, sortie)
        is_allowed = (sortie["dock"], sortie["drone"]) in drones and sortie[
            "drone"
        ] not in progress.out_of_service
        if not is_allowed or unix(sortie["launch"]) < progress.now_s:
            found.append(("launch", sortie["drone"]))
    booked = [sortie for sortie in every if sortie in new or sortie["drone"] not in progress.drones]
    found += safety.batteries(problem, booked, progress.drones)
    found += safety.separation(problem, every)
    if (cap := problem.rules.limits.max_airborne) is not None and safety.most_aloft(every) > cap:
        found.append(("cap", cap))
    found += coverage.accounts(problem, plan, map(as_json, progress.visits), progress.now_s)
    return found + [
        ("cause", gap) for gap in plan["unwatched"] if not coverage.is_true(problem, gap, every, progress)
    ]
