"""Melbourne's peaks for five days, watching a quarter of each hour: count error, energy and CPU time.

    cgrdqn scenario --counts COUNTS.csv --start 2006-10-16 --share 0.25 --out week.toml
    python benchmarks/sorties/melbourne_week.py week.toml COUNTS.csv [SEED]

Each real quarter-hour count is thinned to the seconds that the rehearsal watched. The estimates are given no
typical day, since the scenario's comes from the same counts.
"""

import sys
import time
from datetime import datetime, timedelta
from unittest import mock

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from cgrdqn.model.geodesy import earth_centred
from cgrdqn.model.survey import Dock
from cgrdqn.protocol.counting.counts import BIN_S, CountBin
from cgrdqn.sorties.planner import plain_rule, plan
from cgrdqn.sorties.spans import length_s, within
from cgrdqn.traffic.estimates import volumes
from cgrdqn.world.docks.rehearsal import rehearse
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.surveying import survey_problem
from cgrdqn.world.world import FIRST_TEST_SEED

DOCKS, HOUR_S = 10, 3_600


def with_docks(scenario, drones_a_site, **survey):
    """Return the scenario with a dock in the middle of each of ten clusters of sites."""
    places = np.array([(site.lat, site.lon) for site in scenario.sites])
    cluster = fcluster(linkage(earth_centred(places), "ward"), DOCKS, "maxclust")
    groups = [places[cluster == number] for number in np.unique(cluster)]
    docks = [
        Dock(
            id=f"d{at}", lat=each[:, 0].mean(), lon=each[:, 1].mean(), drones=round(drones_a_site * len(each))
        )
        for at, each in enumerate(groups)
    ]
    return scenario.model_copy(update={"docks": docks, "survey": scenario.survey.model_copy(update=survey)})


def real_counts(path):
    """Return each site's vehicles by day and quarter-hour, where every approach was counted."""
    table = pd.read_csv(path)
    days = table.groupby([table["SCATS Number"], pd.to_datetime(table["Start Time"], dayfirst=True).dt.date])
    is_whole = days.size() == days.size().groupby(level=0).transform("max")
    return days[list(table.loc[:, "0:00":"23:45"])].sum()[is_whole]


def hourly_errors(problem, watched, counts, rng):
    """Yield the estimate and the real count of each hour at each site."""
    for site in problem.sites:
        truth, bins = {}, []
        for since_s, until_s in problem.windows:
            for start_s in range(int(since_s), int(until_s), BIN_S):
                start = datetime.fromtimestamp(start_s, problem.timezone)
                if (key := (int(site.id), start.date())) in counts.index:
                    real = counts.loc[key].iloc[4 * start.hour + start.minute // 15]
                    truth[start_s // HOUR_S] = truth.get(start_s // HOUR_S, 0) + real
                    seconds = length_s(within(watched[site.id], start_s, start_s + BIN_S))
                    seen = {"watched_s": seconds, "unassigned": rng.binomial(real, seconds / BIN_S)}
                    bins += [CountBin(site=site.id, start=start, movements=[], approaches=[], **seen)] * (
                        seconds > 0
                    )
        since = problem.local(problem.windows[0][0])
        blank = site.model_copy(update={"hourly_vph": None})
        for hour in volumes(blank, bins, since, since + timedelta(days=5), problem.timezone, HOUR_S):
            if real := truth.get(hour.start.timestamp() // HOUR_S):
                yield hour.total.vehicles or 0, real


def main(scenario_file, counts_file, seed=FIRST_TEST_SEED):
    given, counts, seed = load_scenario(scenario_file), real_counts(counts_file), int(seed)
    # Every day is alike, so one stands for five.
    throughout = rehearse(with_docks(given, 3, share=1, days=1), seed)
    print(f"throughout: {throughout.watched_share:.1%} watched, {5 * throughout.energy_wh / 1000:.1f} kWh")
    scenario = with_docks(given, 1)
    problem = survey_problem(scenario, seed)
    for name, planner in (("planner", plan), ("plain rule", lambda *a: plain_rule(*a[:3]))):
        began_s = time.process_time()
        planned = planner(problem)
        with mock.patch("cgrdqn.sorties.upkeep.replanning.plan", planner):
            flown = rehearse(scenario, seed)
        took_s = time.process_time() - began_s
        found, real = np.transpose(
            [*hourly_errors(problem, flown.watched, counts, np.random.default_rng(seed))]
        )
        print(
            f"{name}: {len(flown.sorties)} sorties, {flown.watched_share:.1%} watched, "
            f"{flown.energy_wh / 1000:.1f} kWh ({planned.energy_wh / 1000:.1f} planned), "
            f"{flown.energy_wh / 5 / throughout.energy_wh:.1%} of throughout; {len(real)} hours, "
            f"mean error {np.mean(abs(found - real) / real):.1%}; {took_s:.0f} CPU s; {flown.repairs}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
