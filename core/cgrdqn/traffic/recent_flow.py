"""The flow that weights a site: its lately counted one, which fades to that of its typical day."""

from collections.abc import Iterable
from datetime import datetime

from cgrdqn.model.site import WatchedSite
from cgrdqn.traffic.decay import DecayingMean

_MEMORY_S = 300
_PRIOR_S = 30
"""The weight of the usual flow, in seconds watched."""


def counted_flow(looks: Iterable[tuple[float, int, float]]) -> DecayingMean:
    """Return the mean hourly flow of looks, each a time, its vehicles and its seconds watched, in order."""
    flow = DecayingMean()
    for time_s, vehicles, watched_s in looks:
        if watched_s:
            flow = flow.decayed_to(time_s, _MEMORY_S).plus(3600 * vehicles / watched_s, watched_s)
    return flow


def present_flow_vph(site: WatchedSite, counted: DecayingMean | None, local_time: datetime) -> float:
    usual_vph = site.traffic_vph
    if day := site.hourly_vph:  # Interpolated between the middles of the hours.
        hour, past = divmod(local_time.hour + local_time.minute / 60 - 0.5, 1)
        usual_vph = (1 - past) * day[int(hour)] + past * day[int(hour + 1) % 24]
    if not counted:
        return usual_vph
    return counted.decayed_to(local_time.timestamp(), _MEMORY_S).plus(usual_vph, _PRIOR_S).mean
