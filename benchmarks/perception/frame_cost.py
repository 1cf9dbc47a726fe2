"""The CPU time of a frame, from its bytes to vehicles on the ground, against bare ONNX Runtime calls.

Usage: python benchmarks/perception/frame_cost.py MODEL.onnx IMAGE [IMAGE ...]

Each image is timed as a PNG and as a JPEG. A tiled frame is held against as many bare calls as it makes.
The two take turns on one thread, and the ratio is the median of their pairs.
"""

import sys
import time
from io import BytesIO
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from cgrdqn.perception.camera import Camera
from cgrdqn.perception.camera.images import load_image
from cgrdqn.protocol.uploads import CameraPose

POSE = CameraPose(lat=52.4, lon=13.5, height_m=100, fov_deg=60)
CALLS = 15
MAX_RATIO = 1.3


def main(model: Path, *images: Path) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    bare, camera = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]), Camera(model)
    feed = {bare.get_inputs()[0].name: camera.detector.network.blank()}
    bare.run(None, feed)
    print("frame        format  calls  bare ms  frame ms  ratio")
    worst = 0.0
    for path in images:
        pixels = load_image(path)
        calls = -(-len(camera.detector.tiling(pixels).windows_px) // camera.detector.network.batch)
        for kind in ("PNG", "JPEG"):
            content, pairs_s = BytesIO(), []
            Image.fromarray(pixels).save(content, kind, quality=90)
            for _ in range(max(3, CALLS // calls)):
                start_s = time.process_time()
                for _ in range(calls):
                    bare.run(None, feed)
                middle_s = time.process_time()
                camera.find(content.getvalue(), POSE)
                pairs_s.append((middle_s - start_s, time.process_time() - middle_s))
            bare_ms, frame_ms = np.median(pairs_s, axis=0) * 1000
            ratio = float(np.median([frame_s / bare_s for bare_s, frame_s in pairs_s]))
            size, worst = f"{pixels.shape[1]} x {pixels.shape[0]}", max(worst, ratio)
            print(f"{size:11}  {kind:6}  {calls:5}  {bare_ms:7.0f}  {frame_ms:8.0f}  {ratio:5.2f}")
    if worst > MAX_RATIO:
        sys.exit(f"a frame costs {worst:.2f} times the bare call, and the target is {MAX_RATIO}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
