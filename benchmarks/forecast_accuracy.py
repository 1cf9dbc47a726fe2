"""The forecast beside simple rules on Melbourne's SCATS counts of October 2006 (VicRoads).

Usage: python benchmarks/forecast_accuracy.py SCATS_CSV [--validation]
"""

import sys
import time

import numpy as np
import pandas as pd

from cgrdqn.traffic.forecast import forecast

DAY, WEEK, STEPS = 96, 672, 4
VALIDATION_DAYS, TEST_DAYS = (14, 21), (21, 31)
"""Counted from 0, so the 15th to the 21st, and the 22nd to the 31st."""
STRIDE = 5
"""Quarter-hours between forecasts. It shares no factor with a day, so every time of day has its turn."""


def site_flows_vph(path):
    """(sites, quarter-hours). A day on which a site lacks one of its approaches is unseen."""
    table = pd.read_csv(path)
    day = pd.to_datetime(table["Start Time"], dayfirst=True).dt.day - 1
    quarters = list(table.loc[:, "0:00":"23:45"])
    for _, site in table.groupby("SCATS Number"):
        days = site.groupby(day)
        whole = days[quarters].sum()[days.size() == days.size().mode().max()]
        yield 4.0 * whole.reindex(range(31)).to_numpy(float).ravel()


def rules(history):
    weeks = np.array([history[end:][:STEPS] for end in range(len(history) - WEEK, -1, -WEEK)])
    before = np.array([history[end - 1] for end in range(len(history) - WEEK, 0, -WEEK)])
    mean = np.ma.masked_invalid(weeks).mean(axis=0).filled(np.nan)
    shift = history[-1] - np.ma.masked_invalid(before).mean()
    return {
        "same as now": np.full(STEPS, history[-1]),
        "same time last week": weeks[0],
        "mean of earlier weeks": mean,
        "that, plus half of today's excess": mean + np.ma.filled(shift, np.nan) / 2,
    }


def errors_vph(flows, days, kept=slice(None), unseen=0.0):
    """Absolute errors by method, (cases, STEPS), where every method has an answer; and the mean flow."""
    rng, cases, truths, spent_s = np.random.default_rng(0), [], [], []
    for flow in flows:
        seen = np.where(rng.random(len(flow)) < unseen, np.nan, flow)
        for end in range(days[0] * DAY, days[1] * DAY - STEPS + 1, STRIDE):
            answers, truth = rules(flow[:end]), flow[end : end + STEPS]
            if np.isfinite([truth, *answers.values()]).all():
                start_s = time.process_time()
                answers["forecast"] = forecast(seen[:end][kept], STEPS)
                spent_s.append(time.process_time() - start_s)
                cases.append(answers)
                truths.append(truth)
    errors = {name: np.abs(np.array([case[name] for case in cases]) - truths) for name in cases[0]}
    return errors, np.mean(truths), np.median(spent_s)


def show(name, errors):
    print(f"{name:36}", *(f"{mean:6.1f}" for mean in errors.mean(axis=0)), flush=True)


if __name__ == "__main__":
    flows, days = (
        list(site_flows_vph(sys.argv[1])),
        VALIDATION_DAYS if "--validation" in sys.argv else TEST_DAYS,
    )
    errors, mean_vph, spent_s = errors_vph(flows, days)
    print(f"{len(flows)} sites, {len(errors['forecast'])} forecasts, mean flow {mean_vph:.0f} an hour")
    print(f"{1000 * spent_s:.2f} ms a call. Mean absolute error in vehicles an hour, 15 to 60 minutes ahead:")
    for name, each in errors.items():
        show(name, each)
    show("forecast, 30 % of history unseen", errors_vph(flows, days, unseen=0.3)[0]["forecast"])
    show("forecast, from three days", errors_vph(flows, days, slice(-3 * DAY, None))[0]["forecast"])
    show("forecast, from six hours", errors_vph(flows, days, slice(-24, None))[0]["forecast"])
