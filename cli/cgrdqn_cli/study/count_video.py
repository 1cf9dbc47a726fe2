"""cgrdqn count, for a video or a stream."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from zoneinfo import ZoneInfo

from cgrdqn.agent import Agent
from cgrdqn.counting.lines import Line
from cgrdqn.errors import CgrdqnError, InputError
from cgrdqn.video.crossings import Crossings, read_lines
from cgrdqn.video.drawing import AnnotatedVideo, TrackPicture
from cgrdqn.video.follower import Follower, Step
from cgrdqn.video.frames import DEFAULT_FPS, Video
from cgrdqn.video.models import open_camera
from cgrdqn.video.reader import FrameReader, paced
from cgrdqn.video.turns import Turns
from cgrdqn_cli.study import video_upload
from cgrdqn_cli.study.video_options import VideoOptions
from cgrdqn_cli.study.video_place import Place, place_of
from cgrdqn_cli.study.video_results import Counting, Results
from cgrdqn_cli.terminal import notes, print_line, progress_bar

_PROGRESS_LINE_S = 10
_Consumer = Callable[[Step], None]


def count_video(
    source: str,
    model: str | None,
    options: VideoOptions,
    counting: Counting,
    agent: Agent | None,
    as_json: bool,
) -> None:
    """Print what was counted. If the video fails partway, raise its error afterwards."""
    _check(options, counting)
    lines = read_lines(options.lines) if options.lines else []
    results, failure = Results(counting, Crossings(lines) if lines else None), None
    with ExitStack() as outputs:
        video = outputs.enter_context(Video(source))
        rest = video.frames(options.fps or DEFAULT_FPS, options.scale or 1)
        first, opened_s = next(rest), time.time()
        frames = chain([first], rest)
        place = place_of(source, first.size_px, options) if counting.sites or agent else None
        if place and counting.sites:
            start_s, results.zone = _start(counting, place, opened_s if video.is_live else None)
            results.turns = Turns(counting.sites, place.ground, start_s)
        follower = _follower(model, options, counting.bicycles)
        names = follower.camera.detector.names
        consumers = [results.add, *_drawings(options, lines, names, outputs)]
        consumers.append(outputs.enter_context(_progress(video)))

        def consume(step: Step) -> None:
            for consumer in consumers:
                consumer(step)

        try:
            if agent and place:
                played = paced(frames) if video.duration_s else frames
                asyncio.run(video_upload.fly(agent, played, follower, place, consume))
            else:
                for frame in outputs.enter_context(closing(FrameReader(frames, live=video.is_live))):
                    consume(follower.step(frame))
        except CgrdqnError as error:
            failure = error
        except KeyboardInterrupt:  # It is the only way to end a live stream.
            failure = None if video.is_stream else InputError(f"{video.name}: stopped before its end")
        # Before the drawings are written, so that a full disk loses no count.
        if results.frames > 1 or not failure:
            results.show(as_json, failure, is_leased=agent is not None)
    if failure:
        raise failure


def _check(options: VideoOptions, counting: Counting) -> None:
    if not (options.lines or counting.sites or options.drone or options.picture or options.annotated):
        raise InputError(
            "say what to count, with --lines or --sites. --picture FILE.png shows where lines go"
        )
    if (counting.reports.forms or counting.write_sites) and not counting.sites:
        raise InputError("--report and --write-sites are of turning counts, so they need --sites")
    if options.drone and counting.sites:
        raise InputError("with --drone the service counts at its own sites, so leave out --sites")
    if (options.pose or options.srt or options.control_points) and not (counting.sites or options.drone):
        raise InputError("a pose, --srt or --control-points needs --sites or --drone. Lines need none")
    for name, value, low, high in (("--scale", options.scale, 0.02, 8), ("--fps", options.fps, 1, 30)):
        if value is not None and not low <= value <= high:
            raise InputError(f"{name} must be from {low} to {high}")
    for name, path, suffixes in (
        ("--picture", options.picture, (".png", ".jpg", ".jpeg")),
        ("--annotated", options.annotated, (".mp4", ".mkv", ".mov")),
    ):
        if path and path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: {name} must end in one of {', '.join(suffixes)}")
    for path in (options.picture, options.annotated, counting.write_sites, *counting.reports.forms):
        if path and not path.parent.is_dir():
            raise InputError(f"{path}: its folder does not exist")


def _start(counting: Counting, place: Place, live_since_s: float | None) -> tuple[float, ZoneInfo]:
    """Return the first frame's Unix time, and the zone to show times in."""
    if start := counting.start or place.began:
        return start.replace(tzinfo=start.tzinfo or counting.zone).timestamp(), counting.zone
    return (live_since_s, counting.zone) if live_since_s else (0, ZoneInfo("UTC"))


def _follower(model: str | None, options: VideoOptions, bicycles: bool) -> Follower:
    camera = open_camera(
        model,
        scaled=options.scale is not None,
        tiled=options.tiles,
        vehicles=options.vehicles or (),
        bicycles=bicycles,
        threads=options.threads,
        say=lambda text: print_line(text, notes),
    )
    print_line(f"Counted as vehicles: {', '.join(camera.vehicles)}", notes)
    return Follower(camera)


def _drawings(
    options: VideoOptions, lines: list[Line], names: Sequence[str], outputs: ExitStack
) -> Iterator[_Consumer]:
    if options.picture:
        yield outputs.enter_context(closing(TrackPicture(options.picture, lines))).add
    if options.annotated:
        yield outputs.enter_context(closing(AnnotatedVideo(options.annotated, lines, names))).add


@contextmanager
def _progress(video: Video) -> Iterator[_Consumer]:
    """Show the seconds of video done: as a bar on a terminal, and otherwise as a line now and then."""
    total_s, shown_s = round(video.duration_s) if video.duration_s else None, time.monotonic()

    def say(step: Step) -> None:
        nonlocal shown_s
        if time.monotonic() >= shown_s + _PROGRESS_LINE_S:
            shown_s = time.monotonic()
            print_line(f"{step.frame.time_s:.0f} s done{f', of {total_s}' if total_s else ''}", notes)

    if not notes.is_terminal:
        yield say
        return
    with progress_bar() as bar:
        task = bar.add_task("Seconds of video", total=total_s)
        yield lambda step: bar.update(task, completed=round(step.frame.time_s))
