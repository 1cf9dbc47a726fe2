import struct
import subprocess
import sys
import zlib
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from cgrdqn.errors import InputError
from cgrdqn.perception.camera.images import check_image, read_image

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8))


def saved(image, kind, **options):
    content = BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def png_stating(width, height, rows):
    """Grey, with a true checksum on whatever it states."""
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows, 1), b"IEND")
    return PNG[:8] + b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)


def jpeg_stating(width, height):
    at = JPEG.index(b"\xff\xc0") + 5
    return JPEG[:at] + struct.pack(">HH", height, width) + JPEG[at + 4 :]


PNG, JPEG = saved(NOISE, "PNG"), saved(NOISE, "JPEG")
PROGRESSIVE = saved(NOISE, "JPEG", progressive=True)
WITH_THUMBNAIL = JPEG[:2] + b"\xff\xe5" + (len(JPEG) + 2).to_bytes(2) + JPEG + JPEG[2:]


@pytest.mark.parametrize(
    "content",
    [PNG, JPEG, PROGRESSIVE, WITH_THUMBNAIL, JPEG + JPEG, saved(NOISE, "JPEG", restart_marker_blocks=1)],
    ids=["png", "jpeg", "progressive", "thumbnail", "preview after it", "restarts"],
)
def test_a_whole_image_is_read_as_pillow_reads_it(content):
    check_image(content, None)
    assert np.array_equal(read_image(content), Image.open(BytesIO(content)))


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "rgb"),
    [
        ("1", 1, "PNG", (255, 255, 255)),
        ("L", 90, "JPEG", (90, 90, 90)),
        ("L", 0, "PNG", (0, 0, 0)),
        ("LA", (90, 10), "PNG", (90, 90, 90)),
        ("P", (200, 30, 60), "PNG", (200, 30, 60)),
        ("RGBA", (200, 30, 60, 99), "PNG", (200, 30, 60)),
        ("I;16", 90 * 257, "PNG", (90, 90, 90)),
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
    ],
)
def test_every_kind_of_pixel_becomes_rgb(mode, colour, kind, rgb):
    pixels = read_image(saved(Image.new(mode, (13, 7), colour), kind))
    assert (pixels.dtype, pixels.shape) == (np.uint8, (7, 13, 3))
    assert np.abs(pixels.astype(int) - rgb).max() <= 1


def test_strips_join_up():
    grey = (np.arange(1_200)[:, None] + np.arange(1_000)).astype(np.uint8)
    assert np.array_equal(read_image(saved(Image.fromarray(grey), "PNG"))[..., 1], grey)


@pytest.mark.parametrize("orientation", range(10))
def test_it_is_turned_upright(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(NOISE, "JPEG", exif=exif)
    assert np.array_equal(read_image(content), ImageOps.exif_transpose(Image.open(BytesIO(content))))


@pytest.mark.parametrize("content", [PNG, JPEG, PROGRESSIVE, WITH_THUMBNAIL], ids=range(4))
def test_any_truncation_is_noticed_without_decoding(content):
    for length in [*range(8, len(content), 7), len(content) - 1]:
        with pytest.raises(InputError, match="truncated"):
            check_image(content[:length], None)


@pytest.mark.parametrize(
    "content", [JPEG[:-300] + JPEG[-2:], png_stating(8, 8, bytes([0, *[9] * 8]) * 4)], ids=["jpeg", "png"]
)
def test_missing_rows_behind_a_proper_ending_do_not_pass_for_an_empty_road(content):
    with pytest.raises(InputError, match="truncated"):
        read_image(content)


def test_the_label_must_agree_with_the_bytes():
    for label in (None, "application/octet-stream", "image/jpeg", "Image/JPG; q=1"):
        check_image(JPEG, label)
    with pytest.raises(InputError, match="labelled as image/png, but its content is image/jpeg"):
        check_image(JPEG, "image/png")
    with pytest.raises(InputError, match="labelled as image/jpeg, but its content is image/png"):
        check_image(PNG, "image/jpeg")
    with pytest.raises(InputError, match="not a JPEG or PNG"):
        check_image(saved(NOISE, "GIF"), "image/png")


@given(st.sampled_from([PNG, JPEG, PROGRESSIVE]), st.integers(0, 700), st.binary(min_size=1, max_size=2))
def test_damage_gives_pixels_or_a_refusal(content, at, junk):
    try:
        outcome = read_image(content[:at] + junk + content[at + len(junk) :]).shape[2] == 3
    except InputError as error:
        outcome = "\n" not in str(error)
    assert outcome


CAPPED = """
import resource, sys
from pathlib import Path
from cgrdqn.errors import InputError
from cgrdqn.perception.camera.images import load_image

cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 150_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        print(load_image(path).shape)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_bad_images_are_refused_under_a_memory_cap(tmp_path):
    cases = [
        (png_stating(60_000, 60_000, bytes(99)), "60,000 x 60,000 px. The limits are 105 megapixels"),
        (png_stating(1, 40_000_000, bytes(99)), "20,000 px a side"),
        (jpeg_stating(65_000, 65_000), "105 megapixels"),
        (jpeg_stating(7_000, 7_000), "too little memory to decode 7000 x 7000 px"),
        (jpeg_stating(2_000, 2_000), "truncated"),
        (PNG[:-20], "truncated"),
        (PROGRESSIVE[:-2] + PROGRESSIVE[PROGRESSIVE.rindex(b"\xff\xda") : -2] * 99 + b"\xff\xd9", "scans"),
        (b"<html>", "not a JPEG or PNG"),
        (saved(Image.new("RGB", (4_000, 2_000)), "JPEG"), "(2000, 4000, 3)"),
    ]
    for number, (content, _) in enumerate(cases):
        (tmp_path / str(number)).write_bytes(content)
    run = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True, timeout=60)
    assert run.stderr == ""
    for line, (_, expected) in zip(run.stdout.splitlines(), cases, strict=True):
        assert expected in line


@pytest.mark.parametrize("size_px", [(8_192, 6_144), (9_504, 6_336), (11_664, 8_750)], ids=str)
def test_the_stills_of_50_61_and_100_megapixel_cameras_are_within_the_limits(size_px):
    check_image(jpeg_stating(*size_px), "image/jpeg")
