import numpy as np
import pandas as pd
import pytest

from cgrdqn.traffic.forecast import forecast
from support.needs import real_data

QUARTER = np.arange(96)
WORKDAY = 200 + 1500 * np.exp(-(((QUARTER - 32) / 10) ** 2))
WEEKEND = 200 + 600 * np.exp(-(((QUARTER - 52) / 14) ** 2))
WEEKS = np.tile(np.concatenate([WORKDAY] * 5 + [WEEKEND] * 2), 4)


@pytest.mark.parametrize("day", [21, 23, 26, 27])
def test_it_knows_the_morning_peak_of_workdays_from_weekends(day):
    end = day * 96 + 22
    assert forecast(WEEKS[:end], 4) == pytest.approx(WEEKS[end : end + 4], rel=0.05)


def test_it_follows_a_day_that_is_busier_than_usual():
    end = 23 * 96 + 32
    history = np.append(WEEKS[: end - 12], 1.5 * WEEKS[end - 12 : end])
    assert forecast(history, 1)[0] == pytest.approx(1.5 * WEEKS[end], rel=0.08)


def test_gaps_are_not_taken_for_empty_roads():
    end = 23 * 96 + 30
    history = np.where(np.random.default_rng(0).random(end) < 0.4, np.nan, WEEKS[:end])
    history[-30:] = np.nan
    assert forecast(history, 4) == pytest.approx(WEEKS[end : end + 4], rel=0.25)


def test_a_short_history_is_carried_forward():
    assert forecast(np.array([300.0, np.nan]), 4) == pytest.approx([300] * 4)
    assert forecast(np.zeros(900), 200) == pytest.approx(np.zeros(200), abs=1e-9)


@pytest.mark.parametrize("history", [[], [np.nan], [np.inf, -1], [300] + [np.nan] * 40])
def test_with_nothing_to_go_on_it_says_so(history):
    assert np.isnan(forecast(np.array(history, float), 4)).tolist() == [True] * 4


def test_it_beats_now_and_last_week_on_real_counts():
    errors = []
    for _, approach in pd.read_csv(
        real_data("melbourne-scats/scats_boroondara_2006-10.csv"), nrows=620
    ).groupby("Location"):
        flow = 4.0 * approach.loc[:, "0:00":"23:45"].to_numpy().ravel()
        for end in range(14 * 96, 21 * 96, 29) if len(approach) == 31 else ():
            guesses = forecast(flow[:end], 4), np.full(4, flow[end - 1]), flow[end - 672 :][:4]
            errors.append(np.abs(np.array(guesses) - flow[end : end + 4]))
    ours, now, last_week = np.mean(errors, axis=0)
    assert (ours < np.minimum(now, last_week)).all()
