import pytest

from cgrdqn.errors import InputError
from cgrdqn.world.scenario import Scenario, built_in_text, load_scenario

GRID = "format = 1\n[grid]\nsites = 1\ndrones = 2\n"
SITE = '[[sites]]\nid = "s"\nlat = 1\nlon = 2\n'
DRONE = '[[drones]]\nid = "d"\nlat = 1\nlon = 2\n'


def test_the_commented_file_shows_the_real_defaults():
    stated = {"sites": 1, "drones": 10, "jitter_m": 0, "station_radius_m": 100}
    assert load_scenario("reference") == Scenario(
        format=1, name="reference", limits={"max_active": 5}, grid=stated
    )


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_with_a_byte_order_mark_and_other_line_ends_reads_the_same(tmp_path, newline):
    path = tmp_path / "reference.toml"
    path.write_text(built_in_text("reference"), encoding="utf-8-sig", newline=newline)
    assert load_scenario(str(path)) == load_scenario("reference")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no format"),
        ("format = 2", "has format = 2; this release reads"),
        ("format = 1\n[grid", "not valid TOML"),
        pytest.param("format = 1\nx = " + "[" * 100_000, "not valid TOML", id="deep"),
        pytest.param("#" * 4_000_001, "larger than the limit of 4 MB", id="large"),
        ("format = 1", r"give either \[grid\]"),
        (GRID + SITE, "not both"),
        (GRID + "[limits]\nmax_activ = 3", "limits.max_activ: unknown key"),
        (GRID + "[limits]\nmin_accuracy = 85", "limits.min_accuracy: .* less than or equal to 1"),
        (GRID + "[limits]\nmax_power_w = nan", "limits.max_power_w: .* finite"),
        (GRID + "[limits]\nmax_active = true", "limits.max_active: expected a number"),
        (GRID + "[airframe]\nunit_power_w = [13, 7]", "lower end comes first"),
        (GRID + "[sensing]\nfidelity = [1, 0.5, 0.2]", "must not fall"),
        (GRID + "[conditions]\nstart = 2026-01-01T08:00:00", "conditions.start: .* timezone"),
        (GRID + '[conditions]\nweather = "snow"', "conditions.weather.*'fog' or 'rain'"),
        ("format = 1\n" + SITE + DRONE + DRONE, "drone id 'd' is used twice"),
        ("format = 1\n" + SITE + DRONE.replace("lat = 1", "lat = 145"), r"drones\[0\].lat: .* 90$"),
    ],
)
def test_a_bad_file_names_itself_and_the_cause(tmp_path, text, message):
    path = tmp_path / "bad.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=f"bad.toml: .*{message}"):
        load_scenario(str(path))


def test_a_weather_needs_no_brackets_and_takes_any_case(tmp_path):
    path = tmp_path / "fog.toml"
    path.write_text(GRID + '[conditions]\nweather = "Fog"\nloss = 0.1\n[airframe]\nsensors = ["LiDAR"]')
    assert load_scenario(str(path)).airframe.sensors == ("lidar",)
    conditions = load_scenario(str(path)).conditions
    assert (conditions.weather, conditions.loss) == (("fog",), (0.1,))


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="reference, district, city, cameras"):
        load_scenario("distrct")
