"""What a frame of video costs beside the bare detector's call, and whether memory grows.

Times are CPU time over all threads, so other work on the machine hardly changes them.
"""

import argparse
import resource
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from cgrdqn.video.crossings import Crossings, read_lines
from cgrdqn.video.follower import Follower
from cgrdqn.video.frames import Video
from cgrdqn.video.models import open_camera
from cgrdqn.video.reader import FrameReader

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="The folder that holds uavdt-crossroads and yolov8.")
parser.add_argument("--loops", type=int, default=5, help="How often to play the clip.")
arguments = parser.parse_args()

clip = arguments.data / "uavdt-crossroads"
camera = open_camera(arguments.data / "yolov8/aerial-yolov8n.onnx", scaled=True, threads=1)
follower, crossings = Follower(camera), Crossings(read_lines(clip / "lines.json"))
network, bare_s = camera.detector.network, []
run = network.run


def timed_run(images):
    began_s = time.thread_time()
    output = run(images)
    bare_s.append(time.thread_time() - began_s)
    return output


network.run = timed_run
print("video s  network ms  all ms  ratio  peak MB")
for loop in range(arguments.loops):
    bare_s.clear()
    began_s = time.process_time()
    with (
        Video(clip / "M0703.mp4") as video,
        closing(FrameReader(video.frames(scale=0.45), live=False)) as frames,
    ):
        for frame in frames:
            crossings.add(follower.step(replace(frame, time_s=frame.time_s + loop * video.duration_s)))
    all_ms, bare_ms = 1000 * (time.process_time() - began_s) / len(bare_s), 1000 * sum(bare_s) / len(bare_s)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    played_s = (loop + 1) * video.duration_s
    print(f"{played_s:7.0f}  {bare_ms:10.1f}  {all_ms:6.1f}  {all_ms / bare_ms:5.2f}  {peak_mb:7.0f}")
