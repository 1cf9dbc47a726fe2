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
from cgrdqn.scheduling.cgr_dqn import Reliability
from cgrdqn.scheduling.emphasis import Emphasis
from cgrdqn.scheduling.features import NEIGHBOURS, PLAN_FEATURES, STATE_FEATURES, Features, Scaling, Singles

FORMAT = 2
_RELIABILITY_OUTPUTS = {"1": ["trust"], "2": ["trust", "lost", "weakened"]}
"""By format. A policy of format 1 expects no setbacks."""
FORMAT_KEY, MANIFEST_KEY = "cgrdqn.format", "cgrdqn.manifest"
SHIPPED = Path(cgrdqn_models.__file__).with_name("policy.onnx")
RETIRED = {"e09ccba3ba69": SHIPPED.with_name("policy-0.2.onnx")}
"""By digest, what earlier releases shipped, so that the slots that they decided can be replayed."""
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
        stated = self.manifest.emphasis.model_dump(exclude_unset=True)
        self.emphasis = Emphasis(**{"foresight": 0, "load_doubt": 0} | stated)  # Format 1 had neither.
        state, plan = (
            Scaling({name: (low, high) for name, low, high in self.manifest.features if name in known})
            for known in (STATE_FEATURES, PLAN_FEATURES)
        )
        self.scalings = state, plan
        self._run(
            [*self._outputs, "prices"], self._without_plan(np.zeros((2, len(state.ranges)), np.float32))
        )

    def reliability(self, state_features: Singles) -> Reliability:
        outputs = self._run(self._outputs, self._without_plan(state_features))
        if len(outputs) == 1:
            return Reliability(outputs[0], np.zeros((*outputs[0].shape, 2)))
        return Reliability(outputs[0], outputs[1:].transpose(1, 2, 0))

    def prices(self, features: Features) -> Floats:
        prices: Floats = self._run(["prices"], features)[0]
        return prices

    def _run(self, outputs: list[str], features: Features) -> Floats:
        """Return (outputs, N, 3)."""
        inputs = {"state": features.state, "plan": features.plan, "neighbours": features.neighbours}
        try:
            result = np.array(self._session.run(outputs, inputs), np.float64)
        except Exception as error:
            raise InputError(f"{self.path}: its network does not run: {error!s:.200}") from None
        if result.shape[1:] != (len(features.state), TOP_LEVEL) or not np.isfinite(result).all():
            raise InputError(f"{self.path}: its output is not three finite numbers for each drone")
        return result

    def _without_plan(self, state_features: Singles) -> Features:
        """Return features with an empty plan: reliability comes before the plan, and does not read it."""
        drones = len(state_features)
        plan = np.zeros((drones, len(self.scalings[1].ranges)), np.float32)
        return Features(state_features, plan, np.zeros((drones, NEIGHBOURS), np.int64))

    def _read_manifest(self) -> Manifest:
        metadata = self._session.get_modelmeta().custom_metadata_map
        if FORMAT_KEY not in metadata:
            raise InputError(f"{self.path}: an ONNX network, but not a cgrdqn policy")
        if metadata[FORMAT_KEY] not in _RELIABILITY_OUTPUTS:
            raise InputError(
                f"{self.path}: policy format {metadata[FORMAT_KEY]:.20}; this release reads up to {FORMAT}"
            )
        self._outputs = _RELIABILITY_OUTPUTS[metadata[FORMAT_KEY]]
        try:
            manifest = Manifest.model_validate_json(metadata.get(MANIFEST_KEY, ""))
        except ValidationError as error:
            raise InputError(f"{self.path}: bad manifest: {describe_invalid(error.errors())}") from None
        for name, low, high in manifest.features:
            if name not in STATE_FEATURES | PLAN_FEATURES or not low < high:
                raise InputError(
                    f"{self.path}: this release cannot give it the feature {name!r:.50}. Retrain it"
                )
        return manifest
