"""Wrong crossings on the labelled crossroads, and on the same clip slower, later, reversed and mirrored."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from cgrdqn.counting.lines import Line
from cgrdqn.video.crossings import Crossings, read_lines
from cgrdqn.video.follower import Follower
from cgrdqn.video.frames import Video
from cgrdqn.video.homography import inverse, mapped
from cgrdqn.video.models import open_camera

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="The folder that holds uavdt-crossroads and yolov8.")
data = parser.parse_args().data

clip = data / "uavdt-crossroads"
lines, labelled = read_lines(clip / "lines.json"), json.loads((clip / "derived_line_counts.json").read_text())
camera = open_camera(data / "yolov8/aerial-yolov8n.onnx", scaled=True)
found, search = {}, camera.vehicles_in


def searched_once(pixels):
    if id(pixels) not in found:
        found[id(pixels)] = search(pixels)
    return found[id(pixels)]


def run(name, frames, to_first, is_swapped=False):
    """Print the errors, and return each frame's homography. `to_first` is that of `frames[0]`."""
    ends = (mapped(inverse(to_first), np.array([line.start, line.end])) for line in lines)
    crossings = Crossings([Line(line.id, *map(tuple, each)) for line, each in zip(lines, ends, strict=True)])
    follower, placed, wrong = Follower(camera), [], 0
    for frame in frames:
        step = follower.step(replace(frame, time_s=abs(frame.time_s - frames[0].time_s)))
        crossings.add(step)
        placed.append(step.placement.to_first)
    for line, (forward, backward) in crossings.finish().items():
        is_forward = (labelled[line]["direction"] in ("-x", "+y")) != is_swapped
        along, against = (forward, backward) if is_forward else (backward, forward)
        wrong += abs(along - labelled[line]["count"]) + against
    print(f"{name:32} {wrong} wrong of 60", flush=True)
    return placed


camera.vehicles_in = searched_once
frames = [replace(frame, decoded=None) for frame in Video(clip / "M0703.mp4").frames(10, 0.45)]
placed = run("10 a second", frames, np.eye(3))
for every in (2, 3, 5):
    for first in (0, 1):
        some = [*frames[first:-1:every], frames[-1]]
        run(f"{10 / every:.2g} a second, from frame {3 * first + 1}", some, placed[first])
run("5 a second, reversed", frames[::-2], placed[-1], is_swapped=True)
mirrored = [replace(frame, pixels=frame.pixels[:, ::-1].copy()) for frame in frames[::2]]
run("5 a second, mirrored", mirrored, np.array([[-1.0, 0, 1024], [0, 1, 0], [0, 0, 1]]), is_swapped=True)
