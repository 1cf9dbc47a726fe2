"""A plan as one HTML page, with no script and nothing to fetch."""

from cgrdqn.missions import timeline
from cgrdqn.missions.briefing import PREDICTION, UNFLOWN, Briefing
from cgrdqn.missions.survey_map import SurveyMap, shortened
from cgrdqn.protocol.flying.gap_words import GAP_WORDS
from cgrdqn.reporting.templating import templates
from cgrdqn.reporting.words import legible

_MOST_SORTIES, _MOST_REASONS = 200, 40


def write_page(briefing: Briefing) -> str:
    periods = timeline.periods(briefing.problem)
    page = templates("cgrdqn.missions").get_template("plan.html")
    text = page.render(
        briefing=briefing,
        map=SurveyMap(briefing),
        timelines=(timeline.Timeline(briefing, period) for period in periods[: timeline.MOST_TIMELINES]),
        periods=len(periods),
        layout=timeline,
        limit_m_s=timeline.wind_limit_m_s(briefing.problem),
        causes=list(briefing.causes()),
        gap_words=GAP_WORDS,
        shortened=shortened,
        prediction=PREDICTION,
        unflown=UNFLOWN,
        most_sorties=_MOST_SORTIES,
        most_reasons=_MOST_REASONS,
    )
    return "\n".join(map(legible, text.split("\n")))
