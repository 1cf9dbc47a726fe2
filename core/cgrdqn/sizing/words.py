"""A sizing as a table, in sentences, and as data."""

from dataclasses import asdict

from cgrdqn.model.settings import MAX_DRONES, Limits
from cgrdqn.sizing.check import Check
from cgrdqn.sizing.placement import MOST_AT_A_STATION
from cgrdqn.sizing.search import Answer, Sizing

_BARELY = 0.01


def table(sizing: Sizing) -> list[list[str]]:
    rows = [["weather", "drones", "stations", "most on", "met (95% interval)", "if all sensed"]]
    for answer in sizing.answers:
        if answer.cause or not answer.best:
            rows.append([answer.weather, "not reached", "-", "-", "-", "-"])
        else:
            rows.append(_row(answer.weather, len(set(answer.stations)), answer.best))
    if sizing.fleet and sizing.fleet_check and len(sizing.fleet.conditions.weather) > 1:
        stations = len({(drone.lat, drone.lon) for drone in sizing.fleet.drones})
        rows.append(_row("whole fleet", stations, sizing.fleet_check))
    return rows


def _row(name: str, stations: int, check: Check) -> list[str]:
    return [
        name,
        str(check.drones),
        str(stations),
        str(check.peak_active),
        check.show(),
        f"{check.modelled:.1%}",
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def verdict(sizing: Sizing) -> str:
    wanted = f"{counted(len(sizing.scenario.sites), 'site')} for {100 * sizing.target:g}% of the time"
    if not sizing.fleet:
        return f"No fleet was found that meets {wanted}."
    reached = ", ".join(answer.weather for answer in sizing.answers if answer.cause is None)
    missed = ", ".join(answer.weather for answer in sizing.answers if answer.cause)
    drones, but = counted(len(sizing.fleet.drones), "drone"), f", but not in {missed}" if missed else ""
    return f"You need {drones} to meet {wanted}, on average, in {reached}{but}."


def cautions(sizing: Sizing) -> list[str]:
    lines = [f"{answer.weather}: {why_not(answer, sizing)}" for answer in sizing.answers if answer.cause]
    for answer in sizing.answers:
        if dark := sum(share < _BARELY for share in answer.site_modelled):
            lines.append(
                f"{answer.weather}: {counted(dark, 'site')} would never be met. The map shows which."
            )
    if sizing.fleet_check and sizing.fleet_check.low < sizing.target:
        lines.append(f"Flown whole, the fleet met {sizing.fleet_check.show()}, so it may fall short.")
    return lines


def why_not(answer: Answer, sizing: Sizing) -> str | None:
    limits, best, unlimited = sizing.scenario.limits, answer.best, answer.unlimited
    if answer.cause is None:
        return None
    if answer.cause == "too_many_drones":
        return (
            f"even {MAX_DRONES:,} drones, the most in one fleet, would meet only {answer.modelled[-1]:.1%}."
        )
    if answer.cause == "share":
        return (
            "no fleet can promise that, since too many of a site's drones may be away at once. Ask for less."
        )
    if not best:
        return (
            f"with this airframe, no fleet of up to {MOST_AT_A_STATION} drones a station was found to meet "
            f"over {answer.modelled[-1]:.1%} at accuracy {limits.min_accuracy:g}. "
            "It takes a lower share or min_accuracy, better sensors, or less time away."
        )
    nearest = f"The best found was {best.show()}, with {counted(best.drones, 'drone')}."
    if not unlimited:
        return (
            f"no fleet was shown to reach it. {nearest} With all sensing, the model gives them "
            f"{best.modelled:.1%}, but a scheduler that saves power has misses that more drones do not cure. "
            "Ask for a lower share, or use --scheduler greedy, which keeps every drone on."
        )
    limit = f"the power cap ({_cap(limits)})"
    if answer.cause == "max_active":
        limit = f"K (max_active = {limits.max_active})"
    return (
        f"{limit} is too low. {nearest} Without K and the cap, {counted(unlimited.drones, 'drone')} met "
        f"{unlimited.show()}, with up to {unlimited.peak_active:,} on and {unlimited.peak_power_w:,.0f} W. "
        "Raise them under [limits], and size again."
    )


def _cap(limits: Limits) -> str:
    return "30 W for each of K" if limits.max_power_w is None else f"{limits.max_power_w:g} W"


def assumptions(sizing: Sizing, scheduler: str) -> list[str]:
    scenario = sizing.scenario
    airframe, limits = scenario.airframe, scenario.limits
    losses = ", ".join(f"{100 * loss:g}%" for loss in scenario.conditions.loss)
    most_on = "every drone" if limits.max_active is None else limits.max_active
    return [
        f"Drones carry {' and '.join(airframe.sensors)}, and circle their stations at "
        f"{airframe.circle_radius_m:g} m. A site is met at accuracy {limits.min_accuracy:g}.",
        f"On {airframe.battery_wh:g} Wh, hovering at {airframe.hover_power_w:g} W, a drone flies "
        f"{airframe.endurance_s(scenario) / 60:.0f} min and "
        f"is then away for {airframe.recharge_s:g} s, trip included: "
        f"{airframe.on_station_share(scenario):.0%} on station.",
        "Launches are staggered, no drone fails, and no wind grounds the fleet.",
        f"Packet loss is {losses}{', equally often' * (len(scenario.conditions.loss) > 1)}.",
        f"The scheduler is {scheduler}, K is {most_on}, and the power cap is {_cap(limits)}.",
    ]


def document(sizing: Sizing) -> dict[str, object]:
    scenario = sizing.scenario
    return {
        "scenario": scenario.name,
        "share": sizing.target,
        "sites": len(scenario.sites),
        "reached": all(answer.cause is None for answer in sizing.answers),
        "drones": len(sizing.fleet.drones) if sizing.fleet else None,
        "check": _check(sizing.fleet_check),
        "weathers": [
            {
                "weather": answer.weather,
                "reached": answer.cause is None,
                "drones": len(answer.stations) or None,
                "cause": answer.cause,
                "detail": why_not(answer, sizing),
                "check": _check(answer.best),
                "without_limits": _check(answer.unlimited),
                "all_checks": [_check(check) for check in answer.checks],
                "modelled_by_drones": answer.modelled.round(4).tolist(),
            }
            for answer in sizing.answers
        ],
        "assumed": {
            "airframe": scenario.airframe.model_dump(mode="json"),
            "limits": scenario.limits.model_dump(mode="json"),
            "loss": list(scenario.conditions.loss),
            "on_station_share": scenario.airframe.on_station_share(scenario),
        },
    }


def _check(check: Check | None) -> dict[str, object] | None:
    return asdict(check) | {"seeds": [check.seeds[0], check.seeds[-1]]} if check else None
