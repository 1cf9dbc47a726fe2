"""Precision and recall of vehicles in labelled frames, with and without tiling.

Usage: python benchmarks/perception/tiling.py MODEL.onnx FOLDER

Beside each image lies a .txt of YOLO labels with the model's class numbers. A match needs IoU 0.5, and the
kinds of vehicle are not told apart.
"""

import sys
from pathlib import Path

import numpy as np

from cgrdqn.evaluation.matching import Score, score
from cgrdqn.perception.camera import Camera
from cgrdqn.perception.camera.boxes import iou
from cgrdqn.perception.camera.images import load_image


def main(model: Path, folder: Path) -> None:
    images = sorted(path for path in folder.iterdir() if path.suffix.lower() in (".png", ".jpg", ".jpeg"))
    print("tiles  network calls  labelled  detected  matched  precision  recall")
    for tiled in (False, True):
        camera, total, calls = Camera(model, tiled=tiled), Score(), 0
        for path in images:
            pixels = load_image(path)
            labels = np.array(path.with_suffix(".txt").read_text().split(), float).reshape(-1, 5)
            labels = labels[[camera.detector.names[int(kind)] in camera.vehicles for kind in labels[:, 0]]]
            centre, half = labels[:, 1:3], labels[:, 3:] / 2
            truth = np.hstack([centre - half, centre + half]) * np.tile(pixels.shape[1::-1], 2)
            total += score(iou(camera.vehicles_in(pixels).corners_px[:, None], truth) >= 0.5)
            calls += len(camera.detector.tiling(pixels).windows_px)
        figures = f"{total.present:8}  {total.detected:8}  {total.matched:7}  {total.precision or 0:9.3f}"
        print(f"{'yes' if tiled else 'no':5}  {calls:13}  {figures}  {total.recall or 0:6.3f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
