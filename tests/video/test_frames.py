import socket
import threading
import wave

import numpy as np
import pytest

from cgrdqn.errors import InputError
from cgrdqn.video.frames import Frame, Video
from cgrdqn.video.reader import FrameReader
from support.detectors import frame_with
from support.videos import picture, road, write_video


def read(source, **options):
    with Video(source) as video:
        return list(video.frames(**options))


def test_frames_are_taken_by_their_times_whatever_the_rate(tmp_path):
    times_s = [*np.arange(0, 1, 0.02), 1, 1.5, 3, 3.1, 3.2, 3.25]
    taken = [frame.time_s for frame in read(road(tmp_path / "v.mp4", times_s=times_s))]
    assert taken == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1, 1.5, 3, 3.2, 3.25])


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_rotated_video_is_read_as_a_player_shows_it(tmp_path, rotation):
    upright = picture([(40, 30)], seed=None)
    frame = read(
        write_video(tmp_path / "v.mp4", [(0, upright), (0.1, upright)], rotation=rotation), scale=0.5
    )[0]
    assert (frame.size_px, frame.pixels.shape) == ((320, 240), (120, 160, 3))
    assert frame.pixels[15, 20].min() > 200
    assert frame.at_scale(1)[30, 40].min() > 200


def test_time_goes_on_where_two_recordings_were_joined(tmp_path):
    path = road(tmp_path / "v.ts", times_s=np.arange(10) / 10)
    path.write_bytes(2 * path.read_bytes())
    assert [frame.time_s for frame in read(path, fps=2)] == pytest.approx([0, 0.5, 1, 1.5, 1.9])


@pytest.mark.parametrize(
    ("name", "options"), [("v.mp4", {"movflags": "faststart"}), ("v.mkv", {}), ("v.avi", {"codec": "mpeg4"})]
)
def test_a_cut_video_gives_its_frames_and_then_an_error(tmp_path, name, options):
    path = road(tmp_path / name, **options)
    assert read(path)[-1].time_s == pytest.approx(4.9)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    times_s = []
    with (
        pytest.raises(InputError, match=r"cut short: it ends at \d\.\d s of [45]\.\d s"),
        Video(path) as video,
    ):
        times_s.extend(frame.time_s for frame in video.frames())
    assert len(times_s) > 5


def sound(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("time,x,y\n" * 50), "not a video"),
        (lambda path: path.write_bytes(frame_with([])), "no video"),
        (lambda path: path.write_bytes(frame_with([], kind="JPEG")), "one picture"),
        (lambda path: path.write_bytes(road(path).read_bytes()[:9_000]), "cut short before its index"),
        (sound, "no video. Its content is WAV"),
    ],
)
def test_what_is_not_a_video_is_refused_with_the_cause(tmp_path, make, cause):
    make(tmp_path / "v.mp4")
    with pytest.raises(InputError, match=f"v.mp4: .*{cause}"):
        read(tmp_path / "v.mp4")


def test_a_stream_is_read_to_its_end(tmp_path):
    content = road(tmp_path / "v.ts").read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as server:

        def send():
            with server.accept()[0] as connection:
                connection.sendall(content)

        threading.Thread(target=send, daemon=True).start()
        assert len(read(f"tcp://127.0.0.1:{server.getsockname()[1]}")) == 26


def test_a_streams_password_stays_out_of_messages():
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{refusing.getsockname()[1]}/main"
        with pytest.raises(InputError, match=f"^rtsp://{place}: Connection refused$"):
            Video(f"rtsp://pilot:secret@{place}?key=secret")


def test_a_slow_reader_of_a_live_source_gets_the_newest_frame():
    sent = threading.Event()

    def frames():
        yield from (Frame(time_s, picture(), (320, 240)) for time_s in range(4))
        sent.set()

    reader = FrameReader(frames(), live=True)
    sent.wait()
    assert ([frame.time_s for frame in reader], reader.dropped) == ([3], 3)
