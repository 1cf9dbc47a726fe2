"""Published weather and track files, against counts made here with the standard library alone."""

import csv
import gzip
import re
from collections import Counter

import numpy as np
import pytest

from cgrdqn.inputs.tracks.reader import read_tracks
from cgrdqn.inputs.weather.options import WeatherOptions
from cgrdqn.inputs.weather.reader import read_weather
from support.needs import real_data


def test_jfk_decoded_and_raw(tmp_path):
    path = real_data("metar-jfk/asos.txt")
    every = list(csv.DictReader(path.read_text().splitlines()))
    rows, found = [row for row in every if row["vsby"] != "M"], read_weather(path)
    assert (len(found.air), found.skipped_rows) == (len(rows), len(every) - len(rows)) == (11_277, 3)
    assert [f"{time:%Y-%m-%d %H:%M}" for time in found.air] == [row["valid"] for row in rows]
    air = list(found.air.values())
    assert [each.visibility_m for each in air] == [round(float(row["vsby"]) * 1609.344) for row in rows]
    assert [each.rain for each in air] == [bool(re.search("RA|DZ", row["wxcodes"])) for row in rows]
    reported = [bool({"FG", "FZFG"} & set(row["wxcodes"].split())) for row in rows]
    assert [each.fog for each, fog in zip(air, reported, strict=True) if fog] == [True] * 126
    assert [each.visibility_m < 1_000 for each, fog in zip(air, reported, strict=True) if each.fog > fog] == [
        True
    ] * 3

    # The same fourteen months as bare reports, which the Mesonet's own decoding then checks.
    (tmp_path / "raw.txt").write_text("\n".join(row["metar"] for row in every))
    raw = read_weather(tmp_path / "raw.txt", WeatherOptions(month="2019-11")).air
    assert list(raw) == list(found.air)
    assert [(a.fog, a.rain, a.precipitation_mm_h) for a in raw.values()] == [
        (a.fog, a.rain, a.precipitation_mm_h) for a in air
    ]
    assert max(abs(a.visibility_m - b.visibility_m) for a, b in zip(raw.values(), air, strict=True)) < 10
    for name, column in (("wind_m_s", "sknt"), ("gust_m_s", "gust")):
        decoded = [None if row[column] == "M" else round(float(row[column]) * 1852 / 3600, 2) for row in rows]
        read = [getattr(each, name) for each in raw.values()]
        assert read == [getattr(each, name) for each in air]
        # The Mesonet took the one wind written "04015 KT" for 15 m/s.
        unlike = [(ours, theirs) for ours, theirs in zip(read, decoded, strict=True) if ours != theirs]
        assert unlike == ([(7.72, 15)] if column == "sknt" else [])


def test_berlin():
    path = real_data("sumo-berlin/fcd.xml.gz")
    pattern = r'<vehicle id="(.*?)" x="(.*?)" y="(.*?)" .* type="(.*?)" speed="(.*?)"'
    every = re.findall(pattern, gzip.decompress(path.read_bytes()).decode())
    rows, found = [row for row in every if row[3] not in ("bicycle", "pt_tram")], read_tracks(path)
    assert Counter(found.ids[number] for number in found.vehicle) == Counter(row[0] for row in rows)
    assert (len(found.ids), len(rows), found.duration_s, found.skipped_rows) == (435, 23_904, 600, 0)
    assert found.left_out == {"bicycle": len({row[0] for row in every if row[3] == "bicycle"})}
    sums = np.array([(row[2], row[1], row[4]) for row in rows], float).sum(axis=0)
    assert (*found.position.sum(axis=0), found.speed_m_s.sum()) == pytest.approx(sums, rel=1e-12)


def test_songdo():
    path = real_data("songdo-drone-tracks/trajectories.csv")
    rows, found = list(csv.DictReader(path.read_text().splitlines())), read_tracks(path)
    assert Counter(found.ids[number] for number in found.vehicle) == Counter(r["Vehicle_ID"] for r in rows)
    assert (len(found.ids), len(rows), found.skipped_rows) == (144, 19_787, 0)
    assert len(set(found.time_s)) == len({row["Frame_Number"] for row in rows}) == 150
    assert found.duration_s == pytest.approx(5, abs=0.01)
    assert found.position[:, 0].sum() == pytest.approx(sum(float(r["Latitude"]) for r in rows), rel=1e-12)
