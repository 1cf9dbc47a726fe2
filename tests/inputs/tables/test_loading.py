import gzip

import pytest

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.reader import read_counts
from cgrdqn.inputs.fleet import read_fleet
from cgrdqn.inputs.sites import read_sites
from cgrdqn.inputs.tables.loading import load
from cgrdqn.inputs.weather.reader import read_weather
from support.running import ROOT

READERS = {
    "counts.csv": read_counts,
    "sites.geojson": read_sites,
    "fleet.csv": read_fleet,
    "weather.txt": read_weather,
}


@pytest.mark.parametrize(("name", "read"), READERS.items())
def test_a_gzipped_file_reads_as_the_plain_one(tmp_path, name, read):
    plain, packed = ROOT / "examples" / name, tmp_path / f"{name}.gz"
    packed.write_bytes(gzip.compress(plain.read_bytes()))
    assert read(packed) == read(plain)
    packed.write_bytes(packed.read_bytes()[:-20])
    with pytest.raises(InputError, match=rf"{name}\.gz: its gzip data is cut short"):
        read(packed)


def test_the_limit_holds_for_all_that_a_file_unpacks_to(tmp_path):
    (path := tmp_path / "two.gz").write_bytes(2 * gzip.compress(bytes(500_000)))
    assert len(load(path, 1_000_000)) == 1_000_000
    path.write_bytes(path.read_bytes() + gzip.compress(b"!"))
    with pytest.raises(InputError, match="unpacks to over the limit of 1 MB"):
        load(path, 1_000_000)
