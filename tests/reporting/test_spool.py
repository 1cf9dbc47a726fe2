import gc
import json
from datetime import timedelta

import pytest

from cgrdqn.errors import InputError
from cgrdqn.protocol.counting.count_report import SiteReport
from cgrdqn.reporting import build_report, spool, write
from cgrdqn.reporting.period import check_size, most_site_days
from support.counted import BERLIN, MONDAY, crossroads_bin, junction, quarter


def test_a_report_that_is_left_on_the_disk_is_written_as_one_in_memory_is(tmp_path, monkeypatch):
    def report_on(*ids):
        bins = [crossroads_bin(quarter(28 + n), id, NBT=ord(id) + n) for id in ids for n in range(4)]
        return build_report([junction(id) for id in ids], bins, quarter(16), quarter(32), BERLIN)

    def held():
        gc.collect()
        return sum(type(each) is SiteReport for each in gc.get_objects())

    whole = report_on(*"aé")
    for id in "aé":
        spool.put_aside(report_on(id), tmp_path / id)
    monkeypatch.setattr(spool, "MAX_HELD_SITE_DAYS", 0.1)
    before, found = held(), spool.gathered([tmp_path / id for id in "aé"])
    assert held() <= before
    for form in ("html", "csv", "utdf"):
        assert write(found, form) == write(whole, form)
    assert json.loads(write(found, "json").content) == whole.model_dump(mode="json")


@pytest.mark.parametrize(
    ("form", "table", "is_compared", "takes_a_month"),
    [
        ("html", None, False, True),
        ("utdf", None, False, True),
        ("csv", "peaks", False, True),
        ("html", None, True, False),
        ("csv", None, False, False),
        ("xlsx", None, False, False),
    ],
)
def test_every_form_takes_a_week_of_40_sites_and_the_brief_ones_a_month_of_100(
    form, table, is_compared, takes_a_month
):
    most = most_site_days(form, table, is_compared)
    check_size(40, MONDAY, MONDAY + timedelta(days=7), most)
    if takes_a_month:
        check_size(100, MONDAY, MONDAY + timedelta(days=31), most)
    with pytest.raises(InputError, match="over the limit of 3,100" if takes_a_month else "limit of 310"):
        check_size(100, MONDAY, MONDAY + timedelta(days=32 if takes_a_month else 4), most)
