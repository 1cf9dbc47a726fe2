import pytest

from cgrdqn.model.energy import Airframe
from cgrdqn.model.flight import Wind, flight_power_w, ground_speed_m_s, grounding, wind_at
from cgrdqn.model.settings import Weather


def test_unknown_wind_is_not_calm():
    assert wind_at(Weather(), 100) is None
    assert wind_at(Weather(wind_m_s=0), 100) == (0, 0, None)


def test_wind_grows_with_height():
    assert wind_at(Weather(wind_m_s=4, gust_m_s=7, wind_from_deg=90), 100) == pytest.approx(
        (7.11, 12.45, 90), abs=0.01
    )


@pytest.mark.parametrize(
    ("preset", "weather", "height_m", "cause"),
    [
        ("dock3", Weather(wind_m_s=4, gust_m_s=6.5), 100, None),
        ("dock3", Weather(wind_m_s=4, gust_m_s=7), 100, "wind"),
        ("dock3", Weather(wind_m_s=6), 100, "wind"),
        ("dock3", Weather(gust_m_s=9), 20, None),
        ("dock2", Weather(gust_m_s=9), 20, "wind"),
        ("dock3", Weather(precipitation_mm_h=5), 100, "rain"),
        ("dock3", Weather(temperature_c=47), 100, None),
        ("dock2", Weather(temperature_c=47), 100, "temperature"),
    ],
)
def test_what_grounds_a_drone(preset, weather, height_m, cause):
    assert grounding(Airframe(preset=preset), weather, height_m) == cause


@pytest.mark.parametrize(("from_deg", "speed_m_s"), [(0, 8), (180, 18), (90, 12), (None, 8)])
def test_the_wind_triangle(from_deg, speed_m_s):
    assert ground_speed_m_s(13, Wind(5, 5, from_deg), 0) == pytest.approx(speed_m_s)


def test_cruising_takes_less_than_hovering_and_climbing_more():
    airframe = Airframe(hover_power_w=470)
    assert flight_power_w(airframe, 0) == 470
    assert flight_power_w(airframe, 9) < 470 < flight_power_w(airframe, 20)
    assert flight_power_w(airframe, 0, 3) == pytest.approx(470 * (1 + 3 * 0.067))
