from pathlib import Path

import pytest

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.reader import read_counts
from cgrdqn.scenario_builder.candidates import gather_candidates
from cgrdqn.scenario_builder.stationing import sites_within_reach, station_fleet
from cgrdqn.world.scenario import parse_scenario

COUNTS = '''site,lat,lon,time,count
quiet,52.40,13.50,2026-03-02 07:00,10
quiet,52.40,13.50,2026-03-02 08:00,30
"say ""busy""",52.41,13.50,2026-03-02 07:00,900
"say ""busy""",52.41,13.50,2026-03-02 08:00,700
middle,52.42,13.50,2026-03-02 07:00,100
middle,52.42,13.50,2026-03-02 08:00,200
lost,,,2026-03-02 07:00,5000
lost,,,2026-03-02 08:00,5000
'''


@pytest.fixture
def counts(tmp_path):
    (tmp_path / "counts.csv").write_text(COUNTS)
    return read_counts(tmp_path / "counts.csv")


def station(counts, drones, drones_per_site):
    sites, _ = gather_candidates(counts, listed=(), tracks=None, most_proposed=0)
    return station_fleet(sites, drones, drones_per_site)


def scenario_of(plan):
    return parse_scenario(plan.text, Path("made.toml"))


def test_too_few_drones_take_the_busiest_sites(counts):
    plan = station(counts, drones=2, drones_per_site=1)
    assert (plan.watched, plan.too_few_drones, plan.no_position) == (
        ['say "busy"', "middle"],
        ["quiet"],
        ["lost"],
    )
    assert [drone.lat for drone in scenario_of(plan).drones] == [52.41, 52.42]
    assert station(counts, drones=3, drones_per_site=2).watched == ['say "busy"']
    with pytest.raises(InputError, match="too few for one site"):
        station(counts, drones=1, drones_per_site=2)


def test_hours_never_counted_take_the_quietest_and_the_file_says_so(counts):
    plan = station(counts, drones=1, drones_per_site=1)
    assert scenario_of(plan).sites[0].hourly_vph == (700,) * 7 + (900,) + (700,) * 16
    assert "22 hours were never counted" in plan.text


def test_spare_drones_go_to_the_busiest_and_widen_the_weathers(counts):
    two, seven = (scenario_of(station(counts, drones, 1)) for drones in (2, 7))
    assert [drone.lat for drone in seven.drones].count(52.41) == 3
    assert sites_within_reach(two) == {"day": 2, "dusk": 0, "night": 0, "fog": 0, "rain": 0}
    assert sites_within_reach(seven) == {"day": 3, "dusk": 3, "night": 3, "fog": 1, "rain": 3}
