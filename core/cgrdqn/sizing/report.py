"""A sizing as data: size.json."""

from dataclasses import asdict

from cgrdqn.sizing.figures import Figures, Prices
from cgrdqn.sizing.lost_hours import LostHours
from cgrdqn.sizing.study import Sizing
from cgrdqn.sizing.words import WHY
from cgrdqn.sorties.spans import length_s


def document(sizing: Sizing, prices: Prices) -> dict[str, object]:
    scenario, needed, given = sizing.scenario, sizing.needed, sizing.given
    return {
        "scenario": scenario.name,
        "share": sizing.request.share,
        "sites": len(scenario.sites),
        "reached": sizing.cause is None,
        "cause": sizing.cause,
        "drones": needed and needed.drones,
        "check": needed and _figures(needed, prices),
        "given": given and _figures(given, prices),
        "curve": [_figures(each, prices) for each in sizing.curve],
        "places_suggested": not scenario.docks,
        "unflyable": [{"site": site, "cause": cause} for site, cause in sizing.places.unflyable.items()],
        "weather_lost": sizing.lost and _lost(sizing.lost, length_s(sizing.problem.windows) / 3_600),
        "weathers": [
            {
                "weather": name,
                "reached": found.cause is None,
                "crew": found.crew,
                "drones": found.fleet and sum(found.fleet),
                "cause": found.cause,
                "detail": found.cause and WHY[found.cause],
                "check": found.fleet and {"drones": sum(found.fleet), "share": found.share},
            }
            for name, found in sizing.by_weather
        ],
        "assumed": {
            "survey": sizing.problem.survey.model_dump(mode="json"),
            "airframe": scenario.airframe.model_dump(mode="json"),
            "limits": scenario.limits.model_dump(mode="json"),
            "loss": list(scenario.conditions.loss),
            "prices": asdict(prices),
        },
    }


def _figures(figures: Figures, prices: Prices) -> dict[str, object]:
    return {
        "drones": figures.drones,
        "docks": [dock.model_dump() for dock in figures.docks],
        "share": figures.share,
        "predicted_count_error": round(figures.count_error, 4),
        "sorties": figures.sorties,
        "energy_kwh": round(figures.energy_kwh, 3),
        "flight_h": round(figures.flight_h, 2),
        "cost": figures.cost(prices),
        "unwatched_site_h": {cause: round(hours, 3) for cause, hours in figures.unwatched_h.items()},
    }


def _lost(lost: LostHours, survey_h: float) -> dict[str, object]:
    return asdict(lost) | {
        "first_day": lost.first_day.isoformat(),
        "last_day": lost.last_day.isoformat(),
        "share": lost.share,
        "survey_h": survey_h,
        "survey_lost_h": lost.share and lost.share * survey_h,
    }
