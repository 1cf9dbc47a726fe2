from datetime import UTC, datetime

import numpy as np
import pytest

from cgrdqn.model.settings import WEATHERS, ConfidenceTable, Weather
from cgrdqn.model.weather import confidence_in, with_sun


def confidence(**weather):
    return confidence_in(Weather(**{"sun_elevation_deg": 45} | weather), ConfidenceTable())


def test_it_passes_through_the_five_named_points():
    found = {
        name: confidence_in(weather, ConfidenceTable()).round(9).tolist()
        for name, weather in WEATHERS.items()
    }
    assert found == {
        "day": [0.98, 0.92],
        "dusk": [0.80, 0.92],
        "night": [0.45, 0.92],
        "fog": [0.40, 0.75],
        "rain": [0.70, 0.78],
    }


@pytest.mark.parametrize(
    ("field", "worsening"),
    [
        ("sun_elevation_deg", np.linspace(90, -90, 400)),
        ("visibility_m", np.geomspace(1e5, 0.1, 400)),
        ("precipitation_mm_h", np.geomspace(1e-4, 200, 400)),
    ],
)
def test_it_falls_without_a_jump(field, worsening):
    steps = np.diff([confidence(**{field: value}) for value in worsening], axis=0)
    assert -0.03 < steps.min() < 0
    assert steps.max() <= 0


def test_a_foggy_night_is_worse_than_fog_or_night():
    assert confidence(sun_elevation_deg=-30, visibility_m=200) == pytest.approx([0.45 * 0.40 / 0.98, 0.75])


def test_the_sun_comes_from_place_and_time():
    midsummer_noon = datetime(2026, 6, 21, 11, 7, tzinfo=UTC)
    assert with_sun(Weather(), 52.44, 13.54, midsummer_noon).sun_elevation_deg == pytest.approx(61, abs=0.2)
    assert with_sun(Weather(), -37.8, 145, midsummer_noon).sun_elevation_deg < -30
