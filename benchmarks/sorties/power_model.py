"""The flight power model against a real quadcopter's flights (Rodrigues et al. 2021).

    python benchmarks/sorties/power_model.py FOLDER

Alternate days of flying are held out. The model's shape is fitted on the others, and so is the hover power,
which a user would give. Each model is then scored by its error in each held-out flight's energy.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from cgrdqn.model.flight import ROTOR, Rotor

AIRCRAFT_KG = 3.715


def airborne(path):
    """Return a flight a second at a time, from take-off to landing."""
    log = pd.read_csv(path)
    log["power_w"] = log.battery_voltage * log.battery_current
    log = log.groupby(log.time // 1).mean()
    log["climb_m_s"] = np.gradient(log.position_z, log.time)
    flying = np.flatnonzero(log.power_w > 250)
    return log.iloc[flying[0] : flying[-1] + 1] if len(flying) > 30 else None


def main(folder):
    flights = pd.read_csv(folder / "parameters.csv").set_index("flight")
    logs = {n: airborne(path) for n in flights.index if (path := folder / "flights" / f"{n}.csv.gz").exists()}
    log = pd.concat({n: each for n, each in logs.items() if each is not None}, names=["flight", "second"])
    log = log.join(flights[["payload", "date"]])
    log["heaviness"] = (1 + log.payload / 1000 / AIRCRAFT_KG) ** 1.5  # Momentum theory.
    held_out = log.date.isin(sorted(log.date.unique())[1::2])
    fitting, test = log[~held_out], log[held_out]

    def shape(rotor, rows):
        return rows.heaviness * np.vectorize(rotor.power_ratio)(rows.wind_speed, rows.climb_m_s)

    fit = least_squares(
        lambda x: x[0] * shape(Rotor(*x[1:]), fitting) - fitting.power_w,
        [470, *ROTOR],
        bounds=(0, np.inf),
        x_scale="jac",
    )
    print(f"fitted: {fit.x[0]:.0f} W to hover, {Rotor(*(float(f'{x:.3g}') for x in fit.x[1:]))}")
    for name, ratio in (
        ("the shipped model", lambda rows: shape(ROTOR, rows)),
        ("one power for each payload", lambda rows: rows.heaviness),
        ("one power", lambda rows: 1 + 0 * rows.heaviness),
    ):
        modelled = ratio(test) * fitting.power_w.sum() / ratio(fitting).sum()
        error = modelled.groupby("flight").sum() / test.power_w.groupby("flight").sum() - 1
        print(
            f"{name}: {error.abs().mean():.1%} mean error on {len(error)} flights, worst {error.min():+.1%}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
