"""The policy file: an ONNX network that carries its format, features and training recipe."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from pydantic import ValidationError

import cgrdqn_models
from cgrdqn.errors import InputError, describe_invalid
from cgrdqn.files import read_bytes
from cgrdqn.model.arrays import Floats
from cgrdqn.model.settings import TOP_LEVEL, Frozen
from cgrdqn.scheduling.cgr_dqn import Emphasis
from cgrdqn.scheduling.features import NEIGHBOURS, PLAN_FEATURES, STATE_FEATURES, Features, Singles

FORMAT = 1
FORMAT_KEY, MANIFEST_KEY = "cgrdqn.format", "cgrdqn.manifest"
SHIPPED = Path(cgrdqn_models.__file__).with_name("policy.onnx")
MAX_BYTES = 50_000_000


class Manifest(Frozen):
    features: list[tuple[str, float, float]]
    """Name, low and high of each, in order."""
    emphasis: Emphasis
    recipe: dict[str, Any]


def feature_list() -> list[tuple[str, float, float]]:
    return [(name, low, high) for name, (low, high) in (STATE_FEATURES | PLAN_FEATURES).items()]


def open_network(content: bytes, path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception:  # ONNX Runtime's errors share no other base.
        raise InputError(f"{path}: not an ONNX network. `cgrdqn train` writes policy files") from None


class Policy:
    """A checked policy file, run by ONNX Runtime."""

    def __init__(self, path: Path = SHIPPED, content: bytes | None = None) -> None:
        """Load the file at `path`. If `content` is given, `path` only names it in messages."""
        self.path, self.content = path, read_bytes(path, MAX_BYTES) if content is None else content
        self.digest = hashlib.sha256(self.content).hexdigest()[:12]
        self._session = open_network(self.content, path)
        self.manifest = self._read_manifest()
        self.emphasis = self.manifest.emphasis
        for output in ("trust", "prices"):
            self._run(output, _without_plan(np.zeros((2, len(STATE_FEATURES)), np.float32)))

    def trust(self, state_features: Singles) -> Floats:
        return self._run("trust", _without_plan(state_features))

    def prices(self, features: Features) -> Floats:
        return self._run("prices", features)

    def _run(self, output: str, features: Features) -> Floats:
        inputs = {"state": features.state, "plan": features.plan, "neighbours": features.neighbours}
        try:
            result = np.asarray(self._session.run([output], inputs)[0], np.float64)
        except Exception as error:
            raise InputError(f"{self.path}: its network does not run: {error!s:.200}") from None
        if result.shape != (len(features.state), TOP_LEVEL) or not np.isfinite(result).all():
            raise InputError(f"{self.path}: its {output} output is not three finite numbers for each drone")
        return result

    def _read_manifest(self) -> Manifest:
        metadata = self._session.get_modelmeta().custom_metadata_map
        if FORMAT_KEY not in metadata:
            raise InputError(f"{self.path}: an ONNX network, but not a cgrdqn policy")
        if metadata[FORMAT_KEY] != str(FORMAT):
            raise InputError(
                f"{self.path}: policy format {metadata[FORMAT_KEY]:.20}; this release reads {FORMAT}"
            )
        try:
            manifest = Manifest.model_validate_json(metadata.get(MANIFEST_KEY, ""))
        except ValidationError as error:
            raise InputError(f"{self.path}: bad manifest: {describe_invalid(error.errors())}") from None
        if manifest.features != feature_list():
            raise InputError(
                f"{self.path}: trained on other features or scaling than this release's. Retrain it"
            )
        return manifest


def _without_plan(state_features: Singles) -> Features:
    """Return features with an all-zero plan. Trust is computed before the plan, and ignores it."""
    drones = len(state_features)
    plan = np.zeros((drones, len(PLAN_FEATURES)), np.float32)
    return Features(state_features, plan, np.zeros((drones, NEIGHBOURS), np.int64))
