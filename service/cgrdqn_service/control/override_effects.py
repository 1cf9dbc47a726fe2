"""What an operator should know before setting an override: the harm that it may do, and whom it outranks."""

import math
from collections.abc import Iterator

from cgrdqn.model.flight import grounding
from cgrdqn.model.settings import AIR_FIELDS, TOP_LEVEL
from cgrdqn.protocol.changes import ForceDrone, Pause, SetLimits, SetPriority, SetWeather
from cgrdqn.protocol.overrides import Override
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.store.fleets import WholeFleet

_DOUBTFUL_ACCURACY = 0.5
_MOST_NAMED = 3


def warnings_of(whole: WholeFleet, new: Override) -> list[str]:
    fleet = whole.fleet
    match new.change:
        case SetLimits() as limits:
            effects = list(_of_limits(whole, limits))
        case SetPriority() as priority:
            effects = list(_of_priority(fleet, priority))
        case SetWeather() as weather:
            effects = list(_of_weather(fleet, weather))
        case _:
            effects = []
    return [*effects, *_clashes(fleet, new)]


def _of_limits(whole: WholeFleet, change: SetLimits) -> Iterator[str]:
    if change.min_accuracy is not None and change.min_accuracy < _DOUBTFUL_ACCURACY:
        threshold = f"{100 * change.min_accuracy:g} %"
        yield f"a site will count as met at an accuracy of only {threshold}, and drones will be switched off"
    if change.min_accuracy == 1:
        yield "no site can reach an accuracy of 100 %, so every site will be unmet"
    if change.max_active == 0:
        yield "a drone limit of 0 switches every drone off"
    if (reserve_pct := change.battery_reserve_pct) is not None:
        yield from _of_reserve(whole, reserve_pct)
    if change.max_power_w == 0 or whole.drones:
        yield from _of_power(whole, change)


def _of_power(whole: WholeFleet, change: SetLimits) -> Iterator[str]:
    fleet, cap_w = whole.fleet, change.max_power_w
    resource = fleet.spec.sensing.resource_by_level
    unit_w = min((drone.report.unit_power_w for drone in whole.drones), default=math.inf)
    now_active, now_w = fleet.limits_in(fleet.open_slot).for_fleet_of(len(whole.drones))
    fitting = int(now_w // (unit_w * resource[TOP_LEVEL]))
    if cap_w is not None and cap_w < unit_w * resource[1]:
        yield f"no drone can sense within a power cap of {cap_w:g} W, so every drone will be off"
    elif cap_w is None and (change.max_active or 0) > max(now_active, fitting):
        yield f"the power cap stays at {now_w:g} W, which is enough for {fitting} at the top level"


def _of_reserve(whole: WholeFleet, reserve_pct: float) -> Iterator[str]:
    now_pct = whole.fleet.limits_in(whole.fleet.open_slot).battery_reserve_pct
    charges_pct = [d.report.battery_pct for d in whole.drones if d.report.battery_pct is not None]
    barred = sum(now_pct <= charge_pct < reserve_pct for charge_pct in charges_pct)
    if reserve_pct == 100:
        yield "a battery reserve of 100 % switches off every drone that is not fully charged"
    elif barred:
        drones = f"{barred} of {len(whole.drones)} drones"
        yield f"a battery reserve of {reserve_pct:g} % keeps off {drones} that may sense now"
    elif reserve_pct < min(now_pct, whole.fleet.spec.limits.battery_reserve_pct):
        yield f"drones may run their batteries down to {reserve_pct:g} %, instead of {now_pct:g} %"


def _of_priority(fleet: Fleet, change: SetPriority) -> Iterator[str]:
    for site in fleet.spec.sites:
        if site.id == change.site and change.priority <= site.priority:
            effect = "the last to be covered" if change.priority == 0 else "covered no sooner"
            yield f"this is not above the site's own priority of {site.priority:g}, so it will be {effect}"


def _of_weather(fleet: Fleet, change: SetWeather) -> Iterator[str]:
    airframe, survey = fleet.spec.airframe, fleet.spec.survey
    if not (airframe and survey):
        if change.subjects.intersection(AIR_FIELDS):
            yield "wind and temperature change nothing in a fleet that has no docks"
        return
    now = fleet.weather_in(fleet.open_slot)
    if cause := grounding(airframe, now.model_copy(update=change.changed), survey.height_m):
        yield f"no drone may fly in this weather, as the {cause} is past the aircraft's limit"
    elif cause := grounding(airframe, now, survey.height_m):
        yield f"the {cause} now keeps the drones on the ground, and this would let them fly"


def _clashes(fleet: Fleet, new: Override) -> Iterator[str]:
    """Yield the overrides that `new` outranks, and any pause or forced drone that bears on it."""
    others = [o for o in fleet.overrides.all if o.until_slot > new.from_slot and o.id != new.id]
    outranked = [
        o for o in reversed(others) if o.change.subjects & new.change.subjects and o.change != new.change
    ]
    if isinstance(new.change, Pause):
        outranked = [o for o in reversed(others) if isinstance(o.change, ForceDrone) and o.change.level]
        if pauses := [o for o in others if isinstance(o.change, Pause)]:
            last = max(pauses, key=lambda pause: pause.until_slot)
            ends_at = max(last.expires_at, new.expires_at)
            yield (
                f'{last.author} has already paused the fleet ("{last.reason}"). '
                f"Sensing resumes once every pause has ended, at {ends_at:%Y-%m-%dT%H:%M:%SZ}"
            )
    for other in outranked[:_MOST_NAMED]:
        yield f'this outranks what {other.author} set: {other.summary} ("{other.reason}")'
    if len(outranked) > _MOST_NAMED:
        yield f"this outranks {len(outranked) - _MOST_NAMED} more"
