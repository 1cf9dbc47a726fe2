import pytest

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.options import CountOptions
from cgrdqn.reporting import build_report, write
from cgrdqn.reporting.comparison import compared
from cgrdqn.reporting.reference import read_reference
from support.counted import BERLIN, crossroads_bin, junction, quarter

QUARTERS = ("07:00", "07:15", "07:30", "07:45")


@pytest.fixture(scope="module")
def report():
    """On a Monday from 07:00, 440 an hour go north, 80 turn left from the west, and 20 are unassigned."""
    bins = [crossroads_bin(quarter(28 + n), NBT=110, EBL=20, unassigned=5) for n in range(4)]
    return build_report([junction(name="Market Square")], bins, quarter(28), quarter(32), BERLIN)


@pytest.fixture
def against(report, tmp_path):
    def compare(*lines, **aliases):
        (path := tmp_path / "city.csv").write_text("\n".join(lines))
        return compared(report, read_reference(path), aliases)

    return compare


def hours(report):
    return {h.part: (h.vehicles, h.reference_vehicles) for h in report.sites[0].comparison.hours}


def test_movements_approaches_and_totals_get_their_error_and_geh(against):
    found = against("site,date,time,NBT,EBL", *(f"market,2025-05-12,{time},100,25" for time in QUARTERS))
    assert hours(found) == {
        "total": (540, 500),
        "NB": (440, 400),
        "NBT": (440, 400),
        "EB": (80, 100),
        "EBL": (80, 100),
    }
    comparison = found.sites[0].comparison
    site, _, movements = comparison.agreement
    assert comparison.same_dates
    assert (site.error_pct, site.mean_geh) == pytest.approx((8, 1.7541), abs=1e-4)
    assert (movements.error_pct, movements.bias_pct) == pytest.approx((12, 4))
    assert movements.mean_geh == pytest.approx((1.9518 + 2.1082) / 2, abs=1e-4)


@pytest.mark.parametrize(
    "lines",
    [
        ["site,time,count", "market,2025-05-12 07:00,500", "market,2025-05-12 08:00,9"],
        ["site,time,count", "market,2025-05-12T05:00Z,500", "market,2025-05-12T06:00Z,9"],
        ["site;time;vph", *(f"{s};2025-05-12 {t};500" for s in ("MARKET SQUARE", "x") for t in QUARTERS)],
        ["site,date," + ",".join(QUARTERS), "market,2025-05-12,100,150,125,125", "other,2025-05-12,1,1,1,1"],
        [
            "site,lat,lon,direction,time,count",
            *(f"K7,52.4357,13.5434,{way},2025-05-12 0{hour}:00,250" for way in "NS" for hour in "78"),
            "K8,52.5,13.5434,N,2025-05-12 07:00,1",
        ],
    ],
    ids=["hourly", "in UTC", "rates by name", "wide", "parts by position"],
)
def test_any_count_file_gives_hourly_totals(report, tmp_path, lines):
    (path := tmp_path / "city.csv").write_text("\n".join(lines))
    reference = read_reference(path, CountOptions(timezone=report.timezone))
    assert hours(compared(report, reference, {})) == {"total": (540, 500)}


def test_other_dates_are_compared_by_kind_of_day_and_every_form_says_so(against):
    days = {"06": 400, "07": 600, "10": 9_000}  # The last is a Saturday.
    found = against(
        "site,time,count", *(f"market,2025-05-{d} 0{h}:00,{n}" for d, n in days.items() for h in "78")
    )
    assert hours(found) == {"total": (540, 500)}
    assert not found.sites[0].comparison.same_dates
    assert b"Different dates" in write(found, "html").content
    assert b"other dates: 2025-05-06 to 2025-05-07" in write(found, "csv").content


def test_an_hour_that_the_file_counted_in_part_is_not_compared(against):
    times = [*QUARTERS[:3], "08:00", "08:15", "08:30", "08:45"]
    found = against("site,time,count", *(f"market,2025-05-12 {time},100" for time in times))
    assert hours(found) == {}
    assert "Nothing is compared" in found.sites[0].comparison.note


def test_a_file_of_some_approaches_is_not_compared_with_the_whole_site(against):
    found = against("site,date,time,NBT,NBL", *(f"market,2025-05-12,{time},100,0" for time in QUARTERS))
    assert hours(found) == {"NB": (440, 400), "NBT": (440, 400), "NBL": (0, 0)}


def test_what_the_reader_skipped_is_said(against):
    found = against("site,time,count", *(f"market,2025-05-12 0{hour}:00,500" for hour in "7789"))
    assert "Rows skipped (a repeat of an earlier row's reading): 1." in found.sites[0].comparison.note


def test_a_site_of_another_name_needs_an_alias(against):
    lines = ["site,time,count", *(f"{s},2025-05-12 0{h}:00,{s}00" for s in "45" for h in "78")]
    with pytest.raises(InputError, match=r"\('4', '5'\).*give an alias"):
        against(*lines)
    with pytest.raises(InputError, match="has no site '6'"):
        against(*lines, market="6")
    assert hours(against(*lines, market="5")) == {"total": (540, 500)}


def test_daily_counts_are_refused(against):
    with pytest.raises(InputError, match="GEH needs hourly volumes"):
        against("site,date,count", "market,2025-05-12,9000", "market,2025-05-13,9100")
