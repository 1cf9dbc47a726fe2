"""The PointNet file: an ONNX network that carries its format, features, threshold and training recipe."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError
from scipy.special import expit

import cgrdqn_models
from cgrdqn.errors import InputError, describe_invalid
from cgrdqn.files import read_bytes
from cgrdqn.model.arrays import Floats
from cgrdqn.model.settings import Frozen
from cgrdqn.perception.lidar.clusters import CLUSTER_FEATURES, NEARBY_POINTS, OWN_POINTS, POINT_FEATURES
from cgrdqn.scheduling.policy import MAX_BYTES, open_network

FORMAT = 1
FORMAT_KEY, MANIFEST_KEY = "cgrdqn.pointnet.format", "cgrdqn.pointnet.manifest"
SHIPPED = Path(cgrdqn_models.__file__).with_name("pointnet.onnx")
FEATURES = (*POINT_FEATURES, *CLUSTER_FEATURES)
_REMEDY = "`cgrdqn train-pointnet` writes one"
_BATCH = 128


class Manifest(Frozen):
    features: tuple[str, ...]
    threshold: Annotated[float, Field(gt=0, lt=1)]
    """The least score of a vehicle, chosen on validation scenes."""
    recipe: dict[str, Any]


class PointNet:
    """A PointNet file, checked when it is opened and run by ONNX Runtime."""

    def __init__(self, path: Path = SHIPPED) -> None:
        self.path, content = path, read_bytes(path, MAX_BYTES)
        try:
            self._session = open_network(content, path)
        except InputError:
            raise InputError(f"{path}: not an ONNX network. {_REMEDY}") from None
        stored = self._session.get_modelmeta().custom_metadata_map
        if (version := stored.get(FORMAT_KEY)) != str(FORMAT):
            what = f"PointNet format {version:.20}" if version else "not a cgrdqn PointNet"
            raise InputError(f"{path}: {what}; this release reads PointNet format {FORMAT}. {_REMEDY}")
        try:
            self.manifest = Manifest.model_validate_json(stored.get(MANIFEST_KEY, ""))
        except ValidationError as error:
            raise InputError(f"{path}: bad manifest: {describe_invalid(error.errors())}") from None
        if self.manifest.features != FEATURES:
            raise InputError(f"{path}: trained on other features than this release's. {_REMEDY}")
        points = np.zeros((2, OWN_POINTS + NEARBY_POINTS, len(POINT_FEATURES)), np.float32)
        self.judge(points, np.zeros((2, len(CLUSTER_FEATURES)), np.float32))

    def judge(self, points: NDArray[np.float32], summary: NDArray[np.float32]) -> tuple[Floats, Floats]:
        """Return (C,) each cluster's score as a vehicle, and (C, 2) metres along and across to its centre."""
        verdicts = np.empty((len(points), 3))
        for start in range(0, len(points), _BATCH):
            batch = slice(start, start + _BATCH)
            inputs = {"points": points[batch], "summary": summary[batch]}
            try:
                [verdict] = self._session.run(["verdict"], inputs)
            except Exception as error:  # ONNX Runtime's errors share no other base.
                raise InputError(f"{self.path}: its network does not run: {error!s:.200}") from None
            if verdict.shape != verdicts[batch].shape or not np.isfinite(verdict).all():
                raise InputError(f"{self.path}: its output is not three finite numbers for each cluster")
            verdicts[batch] = verdict
        return expit(verdicts[:, 0]), verdicts[:, 1:]
