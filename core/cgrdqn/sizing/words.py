"""A sizing in tables and sentences."""

from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.scenario_builder.surveys import in_words
from cgrdqn.sizing.figures import Figures, Prices
from cgrdqn.sizing.study import Sizing
from cgrdqn.sizing.weathers import Cause
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.spans import length_s

WHY: dict[Cause, str] = {
    "wind": "too much wind",
    "rain": "too wet to fly",
    "temperature": "heat or cold",
    "zone": "a zone over the site or in the way",
    "out_of_range": "no dock within range",
    "max_airborne": "limits.max_airborne is too low",
    "separation": "keeping drones apart",
    "too_few_drones": "too few drones",
    "weather": "no crew sees well enough",
    "max_active": "limits.max_active lets too few of those aloft sense",
    "power_cap": "limits.max_power_w lets too few of those aloft sense",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def heading(sizing: Sizing) -> str:
    return f"A survey of {counted(len(sizing.scenario.sites), 'site')}: {in_words(sizing.problem.survey)}."


def curve_table(sizing: Sizing, prices: Prices) -> list[list[str]]:
    rows = [["", "drones", "places", "watched", "count error", "kWh", "flight h", "cost"]]
    for each in sizing.curve:
        mark = "yours" if each is sizing.given else "needed" if each is sizing.needed else ""
        amounts = f"{each.energy_kwh:,.1f}", f"{each.flight_h:,.1f}", f"{each.cost(prices) or 0:,.0f}"
        sizes = f"{each.drones:,}", f"{len(each.docks):,}"
        rows.append([mark, *sizes, f"{each.share:.1%}", f"±{each.count_error:.1%}", *amounts])
    return rows if prices != Prices() else [row[:-1] for row in rows]


def dock_table(figures: Figures) -> list[list[str]]:
    rows = [[dock.id, f"{dock.lat:.5f}", f"{dock.lon:.5f}", str(dock.drones)] for dock in figures.docks]
    return [["place", "lat", "lon", "drones"], *rows]


def weather_table(sizing: Sizing) -> list[list[str]]:
    rows = [[f"to meet accuracy {sizing.scenario.limits.min_accuracy:g} in", "a site", "drones", "met"]]
    for name, found in sizing.by_weather:
        figures = (str(found.crew), f"{sum(found.fleet):,}", f"{found.share:.1%}") if found.fleet else "---"
        rows.append([f"{name}: {WHY[found.cause]}" if found.cause else name, *figures])
    return rows


def verdict(sizing: Sizing) -> list[str]:
    needed, given, lines = sizing.needed, sizing.given, []
    if sizing.cause:
        start = f"No fleet reaches {100 * sizing.request.share:g}%" if needed else "Nothing can be flown"
        lines.append(f"{start}: {WHY[sizing.cause]}.")
    if needed:
        crews = f", with crews for {' and '.join(names)}" if (names := sizing.request.weathers) else ""
        lines.append(
            f"You need {counted(needed.drones, 'drone')} and as many docks, at "
            f"{counted(len(needed.docks), 'place')}, to watch {needed.share:.1%} of the time asked{crews}."
            + _unwatched(needed)
        )
    if given:
        lines.append(
            f"With your {counted(given.drones, 'drone')}, at {counted(len(given.docks), 'place')}, "
            f"{given.share:.1%} is watched.{_unwatched(given)}"
        )
    unflyable = sizing.places.unflyable
    lines += [f"{quoted(site)} cannot be flown: {WHY[cause]}." for site, cause in unflyable.items()]
    if (written := sizing.written) and (
        dark := [site for site, share in written.site_shares.items() if not share and site not in unflyable]
    ):
        lines.append(f"Never watched: {quoted(*dark, most=len(dark))}.")
    if needed and not sizing.request.weathers and (poor := sizing.poor_light_share):
        lines.append(
            f"For {poor:.0%} of the survey's hours, light or air is too poor for one drone to meet a site. "
            "It is still watched, and spares join in. Add --weather dusk, or fog, to size for whole crews."
        )
    return [*lines, _hours_lost(sizing)]


def _unwatched(figures: Figures) -> str:
    parts = [f"{hours:,.1f} ({WHY[cause]})" for cause, hours in figures.unwatched_h.items() if hours >= 0.05]
    return f" Site-hours unwatched: {', '.join(parts)}." if parts else ""


def _hours_lost(sizing: Sizing) -> str:
    unknown = "The hours lost to weather are not known"
    if not sizing.scenario.weather:
        return f"{unknown}: there is no weather record. `cgrdqn scenario --weather FILE` adds one."
    if not (lost := sizing.lost):
        return f"{unknown}: the record has nothing at the survey's times of day."
    causes = ", ".join(f"{cause} {hours:,.1f}" for cause, hours in lost.lost_h.items())
    record = (
        f"From {lost.first_day} to {lost.last_day}, the record has {lost.recorded_h:,.1f} h "
        "at the survey's times"
        + (f", {lost.no_wind_h:,.1f} of them with no wind known" if lost.no_wind_h else "")
        + (f". Hours lost: {causes}." if causes else ".")
    )
    if lost.share is None:
        return f"{unknown}. {record}"
    survey_h = length_s(sizing.problem.windows) / 3_600
    return (
        f"Weather would have grounded the fleet for {lost.share:.1%} of the time, which is "
        f"{lost.share * survey_h:,.1f} of this survey's {survey_h:,g} h. {record}"
    )


def assumptions(sizing: Sizing) -> list[str]:
    airframe, limits, battery = sizing.scenario.airframe, sizing.scenario.limits, Battery(sizing.problem)
    name = (
        f"The dock is {airframe.preset}, whose figures are unchecked"
        if airframe.preset
        else "The dock is yours"
    )
    packs = f", and it swaps {airframe.packs} packs" if airframe.packs > 1 else ""
    suggested = (
        "The places are suggestions, near the sites and clear of the scenario's zones. Nothing is known of "
        "the ground, power, permission or radio there."
    )
    is_calm = all(air.wind_m_s is None and air.gust_m_s is None for _, air in sizing.problem.forecast)
    return [
        f"{name}: {airframe.battery_wh:g} Wh, {airframe.hover_power_w:g} W to hover, and "
        f"{battery.recharge_s / 60:.0f} min from landing to full{packs}. Drones land with "
        f"{limits.battery_reserve_pct:g}% even if they use {limits.energy_margin:.0%} more than modelled.",
        "The count error is half the 90% interval of an hour's volume on an ordinary day, from the time "
        "unwatched alone. A camera's own misses come on top.",
        "No drone or dock fails, so add spares.",
        *([] if sizing.scenario.docks else [suggested]),
        *(["No wind is known, so the air is taken as calm."] if is_calm else []),
        *sizing.problem.notes,
    ]
