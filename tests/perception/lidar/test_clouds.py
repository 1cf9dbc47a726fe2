import struct
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cgrdqn.errors import InputError
from cgrdqn.perception.lidar.clouds import KITTI, PCD, check_cloud, pcd_bytes, read_cloud
from cgrdqn.perception.lidar.pcd import read_pcd

POINTS = np.array([[1.5, -2, 3], [40, 5.25, -6], [-7, 8, 9]], np.float32)
RECORD = np.dtype([("ring", "<u2"), ("z", "<f8"), ("normal", "<f4", 3), ("x", "<f4"), ("y", "<f4")])


def pcd(encoding, body, points=3, fields="FIELDS x y z\nSIZE 4 4 4\nTYPE F F F"):
    return (
        f"# .PCD v0.7\n{fields}\nWIDTH {points}\nHEIGHT 1\nPOINTS {points}\nDATA {encoding}\n".encode() + body
    )


def packed(data, size_bytes):
    return struct.pack("<II", len(data), size_bytes) + data


def shuffled_fields(encoding):
    """POINTS among other fields, with a NaN row and a zero row."""
    records = np.zeros(5, RECORD)
    records["ring"], records["normal"] = 7, 0.5
    records["x"], records["y"], records["z"] = np.insert(POINTS, 1, [[np.nan] * 3, [0] * 3], axis=0).T
    columns = b"".join(records[name].tobytes() for name in RECORD.names)
    runs = [columns[at : at + 32] for at in range(0, len(columns), 32)]
    body = {
        "ascii": "".join(f"7 {z}\t.5 .5 .5 {x} {y} \r\n" for _, z, _, x, y in records).encode(),
        "binary": records.tobytes() + bytes(100),
        "binary_compressed": packed(b"".join(bytes([len(run) - 1]) + run for run in runs), len(columns)),
    }[encoding]
    return pcd(encoding, body, 5, "FIELDS ring z normal x y\nSIZE 2 8 4 4 4\nTYPE U F F F F\nCOUNT 1 1 3 1 1")


GOOD = {
    **{name: (shuffled_fields(name), PCD) for name in ("ascii", "binary", "binary_compressed")},
    "written here": (pcd_bytes(POINTS), "Application/X-PCD; v=0.7"),
    "kitti": (np.c_[POINTS, [0, 0.5, 1]].astype("<f4").tobytes(), KITTI),
}
SPREAD = np.random.default_rng(0).uniform(-50, 50, (80, 3))
BOMB = b"\0a" + b"\xe0\xff\0" * 2_000_000  # 6 MB that would unpack to 528 MB.
BAD = [
    (b"", None, "empty"),
    (pcd_bytes(POINTS)[:-1], PCD, "truncated: 35 of 36 bytes"),
    (pcd_bytes(POINTS)[:60], None, "no DATA line"),
    (pcd_bytes(POINTS) + b"12345678", PCD, "more data"),
    (pcd("ascii", b"1 2 3\n4 5 6\n"), PCD, "truncated: 2 of 3 rows"),
    (pcd("ascii", b"1 2 3\n4 5 6\n7 8"), PCD, "truncated: its last row"),
    (pcd("ascii", b"1,5 2 3\n" * 3), PCD, "3 numbers with spaces"),
    (pcd("ascii", b"1 2 3 4\n" * 3), PCD, "have 4 numbers"),
    (pcd("binary_compressed", packed(b"\x1f" + bytes(32), 36)[:-5]), PCD, "truncated"),
    (pcd("binary_compressed", packed(b"\0a", 2**32 - 1)), PCD, "unpacks to 4,294,967,295"),
    (pcd("binary", b"", 10**12), PCD, "limit is 524,288"),
    (
        pcd("binary", b"", 3, "FIELDS x y z a\nSIZE 4 4 4 8\nTYPE F F F F\nCOUNT 1 1 1 999999999"),
        PCD,
        "limit is",
    ),
    (pcd("binary", b"", -3), PCD, "whole number"),
    (pcd("binary", b"", 0), PCD, "no points"),
    (pcd("zipped", b""), PCD, "expected ascii"),
    (pcd_bytes(POINTS).replace(b"x y z", b"x y i"), PCD, "name x, y and z"),
    (pcd_bytes(POINTS).replace(b"F F F", b"I I I"), PCD, "one float"),
    (pcd_bytes(POINTS).replace(b"HEIGHT 1", b"HEIGHT 2"), PCD, "WIDTH times HEIGHT"),
    (pcd_bytes(POINTS).replace(b"POINT 0 0 0", b"POINT 9 0 0"), PCD, "VIEWPOINT"),
    (pcd_bytes(POINTS), KITTI, "is a PCD file"),
    (pcd_bytes(POINTS), "image/png", "media type"),
    (GOOD["kitti"][0], PCD, "PCD header"),
    (GOOD["kitti"][0][:-3], KITTI, "multiple of 16"),
    (b"\x89PNG\r\n\x1a\n" + bytes(24), KITTI, "PNG image"),
    (b"\xff\xd8\xff\xe0" + bytes(28), PCD, "JPEG image"),
    (b"1.0 2.0 3.0 0.5\n" * 4, KITTI, "text"),
    (np.random.default_rng(0).bytes(1600), None, "not plausible"),
    (SPREAD.astype("<f4").tobytes(), KITTI, "not plausible"),
    (np.c_[SPREAD, np.ones((80, 2))].astype("<f4").tobytes(), KITTI, "not plausible"),
    (np.c_[SPREAD, np.ones(80)].tobytes(), KITTI, "not plausible"),
    (np.arange(400, dtype="<i4").tobytes(), KITTI, "not plausible"),
]


@pytest.mark.parametrize(("content", "media_type"), GOOD.values(), ids=GOOD)
def test_every_format_gives_the_same_points(content, media_type):
    for label in (media_type, None, "application/octet-stream"):
        check_cloud(content, label)
    np.testing.assert_array_equal(read_cloud(content), POINTS, strict=True)


@pytest.mark.parametrize(("content", "media_type", "cause"), BAD, ids=[cause for *_, cause in BAD])
def test_the_cheap_check_names_what_is_wrong(content, media_type, cause):
    with pytest.raises(InputError, match=cause):
        check_cloud(content, media_type)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pcd("ascii", b"1 2 3\n4 x 6\n7 8 9\n"), "'x'"),
        (pcd("ascii", b"1 2 3\n4 6\n7 8 9\n"), "3 numbers"),
        (pcd("ascii", b"1 2 3\n" * 4), "has 4 rows"),
        (pcd("binary_compressed", packed(b"\x20\x05", 36)), "damaged"),
        (pcd("binary_compressed", packed(b"", 36)), "damaged"),
        (pcd("binary_compressed", packed(b"\0a", 36)), "damaged"),
        (pcd_bytes(POINTS * 1000), "millimetres"),
    ],
)
def test_reading_finds_the_rest(content, cause):
    with pytest.raises(InputError, match=cause):
        read_cloud(content)


def test_lzf_copies_may_overlap_what_they_write():
    # "abc", 3 bytes from 3 back, then 9 + 2 bytes from 2 back.
    body = packed(b"\x02abc\x20\x02\xe0\x02\x01", 17)
    points = read_pcd(pcd("binary_compressed", body, 1, "FIELDS a x y z\nSIZE 1 8 4 4\nTYPE U F F F"))
    assert struct.pack("<cdff", b"a", *points[0]) == b"abcabc" + b"bcbcbcbcbcb"


def test_other_fields_may_repeat_a_name_or_be_empty():
    fields = "FIELDS a X a y \u00e9 z\nSIZE 4 4 4 4 4 4\nTYPE u f F F F F\nCOUNT 1 1 1 1 0 1"
    content = pcd("BINARY", np.insert(POINTS, [0, 1], 9, axis=1).tobytes(), 3, fields)
    np.testing.assert_array_equal(read_cloud(content), POINTS, strict=True)


@given(st.sampled_from(list(GOOD)), st.integers(0, 400), st.integers(0, 4), st.binary(max_size=4))
def test_a_damaged_file_gives_finite_points_or_a_refusal(name, at, cut, put):
    content = GOOD[name][0]
    at %= len(content)
    try:
        points = read_cloud(content[:at] + put + content[at + cut :])
    except InputError:
        return
    assert points.shape[1] == 3
    assert np.isfinite(points).all()


UNDER_A_CAP = """
import resource, sys
from pathlib import Path
from cgrdqn.errors import InputError
from cgrdqn.perception.lidar.clouds import check_cloud, read_cloud

cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 150_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    content = Path(path).read_bytes()
    try:
        check_cloud(content, None)
        print(len(read_cloud(content)), "points")
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is set from /proc")
def test_hostile_clouds_are_refused_within_150_mb(tmp_path):
    wide = "FIELDS x y z a\nSIZE 4 4 4 1\nTYPE F F F U\nCOUNT 1 1 1 7000000"
    cases = [
        (pcd("binary", bytes(7_000_012), 1, wide), "over 10,000 numbers a point"),
        (pcd("binary_compressed", packed(BOMB, 6_000_000), 500_000), "damaged"),
        (pcd("binary", bytes(99), 4_000_000_000), "limit is 524,288"),
        (pcd("ascii", b"1 2 3\n" + b"1 " * 4_000_000 + b"\n1 2 3\n"), "3 numbers"),
        (pcd("ascii", b"1 2 3\n" + b"1" * 8_000_000 + b"\n1 2 3\n"), "3 numbers"),
        (pcd("ascii", b"1 2 3\n" * 1_300_000), "has 1,300,000 rows"),
        (pcd("ascii", b"1 2 3\n" * 5_300_000), "has 5,300,000 rows"),
        (bytes(32_000_016), "limit of 32 MB"),
        (bytes(16 * 524_289), "limit is 524,288"),
        (b"\x89PNG" + bytes(7_999_996), "PNG image"),
        (np.ones((500_000, 4), "<f4").tobytes(), "500000 points"),
    ]
    paths = [tmp_path / str(number) for number in range(len(cases))]
    for path, (content, _) in zip(paths, cases, strict=True):
        path.write_bytes(content)
    run = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *paths], capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 0, run.stderr
    for line, (_, cause) in zip(run.stdout.splitlines(), cases, strict=True):
        assert cause in line
