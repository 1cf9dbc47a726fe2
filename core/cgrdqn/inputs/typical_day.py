"""From readings on many days to one typical day a site.

Readings are a frame of `site`, `stream`, `time_s` (the interval's start), `interval_s` and `vehicles`.
"""

import numpy as np
import pandas as pd

from cgrdqn.inputs.times import DAY_S, HOUR_S
from cgrdqn.model.arrays import Floats


def infer_intervals_s(readings: pd.DataFrame, sites: int) -> Floats:
    """[sites]: the length of a count's interval, from the spacing of each site's times."""
    times = readings[["site", "time_s"]].drop_duplicates().sort_values(["site", "time_s"])
    gaps_s = times["time_s"].groupby(times["site"]).diff()
    # Missing rows only lengthen gaps, so a short one is right; the very shortest may be a slip.
    gap_s = gaps_s.groupby(times["site"]).quantile(0.1, interpolation="lower")
    times_a_day = (times["time_s"] % DAY_S).groupby(times["site"]).nunique()
    short_s = (HOUR_S / (HOUR_S / gap_s).round()).where(gap_s <= 1.1 * HOUR_S)
    # Counts at 08:00 and 17:00 are peak hours, not nine-hour intervals: long ones must fill the day.
    interval_s = short_s.fillna(gap_s.where((gap_s * times_a_day == DAY_S) & (times_a_day > 1)))
    if interval_s.notna().any():
        usual_s = interval_s.mode().iloc[0]
    else:
        usual_s = HOUR_S if (times["time_s"] % DAY_S).any() else DAY_S
    return interval_s.reindex(range(sites)).fillna(usual_s).to_numpy(float)


def typical_days_vph(readings: pd.DataFrame, sites: int) -> Floats:
    """[sites, 24]: vehicles an hour by hour of the day, NaN where never counted."""
    readings = readings[readings["interval_s"] < DAY_S]
    rates = readings.assign(vph=readings["vehicles"] * HOUR_S / readings["interval_s"])
    hours = np.ceil(rates["interval_s"].to_numpy() / HOUR_S).astype(int)
    if (hours > 1).any():
        rates = rates.loc[rates.index.repeat(hours)]
        rates["time_s"] += rates.groupby(level=0).cumcount() * HOUR_S
    rates = rates.groupby(["stream", "time_s"], sort=False, as_index=False).agg(
        site=("site", "first"), vph=("vph", "mean")
    )

    # Each stream's usual rate comes from all its days. They add up only as they were counted together at
    # the site's fullest, so that a missing approach takes nothing away and a renamed one adds nothing.
    rates["vph"] = rates.groupby(["stream", rates["time_s"] % DAY_S], sort=False)["vph"].transform("mean")
    moments = rates.groupby(["site", "time_s"], sort=False, as_index=False).agg(
        vph=("vph", "sum"), streams=("vph", "size")
    )
    moments["clock_s"] = moments["time_s"] % DAY_S
    moments["hour"] = moments["clock_s"] // HOUR_S
    fullest = moments[moments["streams"] == moments.groupby(["site", "hour"])["streams"].transform("max")]
    hourly = fullest.groupby(["site", "hour", "clock_s"])["vph"].mean().groupby(["site", "hour"]).mean()
    return hourly.unstack().reindex(index=range(sites), columns=range(24)).to_numpy(float)
