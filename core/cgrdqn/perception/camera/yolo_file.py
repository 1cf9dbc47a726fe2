"""Opens and runs a YOLOv8 detection export in ONNX, and refuses any other kind of network."""

import ast
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from cgrdqn.errors import InputError

HOW_TO_EXPORT = "Export a detection model with `yolo export model=YOURS.pt format=onnx`"
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_USUAL_SIZE_PX, _USUAL_STRIDE_PX = 640, 32
_MAX_INPUT_VALUES = 200_000_000

Tensor = NDArray[np.floating]


class YoloFile:
    def __init__(self, path: Path, threads: int = 1) -> None:
        self.path = path
        self._session = self._opened(threads)
        self._metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self._check_kind()
        given = self._session.get_inputs()[0]
        batch, channels, height, width = (n if isinstance(n, int) and n > 0 else None for n in given.shape)
        usual_height, usual_width = self._stated_size_px()
        self.batch: int = batch or 1
        self.channels: int = channels or 3
        self.size_px: tuple[int, int] = (width or usual_width, height or usual_height)
        """Width and height."""
        self.dtype = _TYPES[given.type]
        self._input_name: str = given.name
        input_values = self.batch * 3 * np.prod(self.size_px, dtype=float)
        if self.channels not in (1, 3) or input_values > _MAX_INPUT_VALUES:
            raise self._refusal(f"its input is {given.shape}, not [batch, 3, height, width] of a usable size")
        self.names = self._class_names(self.run(self.blank()))

    def blank(self) -> Tensor:
        """Return an input filled with the grey that YOLO pads with."""
        return np.full((self.batch, self.channels, *self.size_px[::-1]), 114 / 255, self.dtype)

    def run(self, images: Tensor) -> Tensor:
        """Return (batch, 4 + classes, anchors) for (batch, channels, height, width) images in 0..1."""
        try:
            output: Tensor = self._session.run(None, {self._input_name: images})[0]
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise InputError(f"{self.path}: the network fails to run: {_gist(error)}") from None
        return output

    def _opened(self, threads: int) -> onnxruntime.InferenceSession:
        try:
            self.path.open("rb").close()
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        try:  # By path, so that weights in a file beside it are found.
            return onnxruntime.InferenceSession(self.path, options, ["CPUExecutionProvider"])
        except Exception as error:
            cause = "it is not ONNX" if "INVALID_PROTOBUF" in str(error) else _gist(error)
            raise self._refusal(f"ONNX Runtime cannot load it: {cause}") from None

    def _check_kind(self) -> None:
        task, arguments = self._metadata.get("task", "detect"), self._stated("args")
        if task != "detect":
            raise self._refusal(f"it is a model for the task {task!r:.30}, not 'detect'")
        if self._stated("end2end") or (isinstance(arguments, dict) and arguments.get("nms")):
            raise self._refusal("it selects its own boxes (nms=True or end2end)")
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _TYPES:
            raise self._refusal("it does not take one batch of images in 32-bit or 16-bit floats")
        if len(outputs) != 1 or outputs[0].type not in _TYPES:
            raise self._refusal("it does not give just one array of boxes and scores")

    def _stated_size_px(self) -> tuple[int, int]:
        """Return the height and width to use if the network takes any multiple of its stride."""
        size, stride = self._stated("imgsz"), self._stated("stride")
        sides = size if isinstance(size, list | tuple) and len(size) == 2 else (size, size)
        step = stride if isinstance(stride, int) and stride > 0 else _USUAL_STRIDE_PX
        height, width = (
            -(-n // step) * step if isinstance(n, int) and n > 0 else _USUAL_SIZE_PX for n in sides
        )
        return height, width

    def _class_names(self, output: Tensor) -> tuple[str, ...]:
        shape, names = list(output.shape), self._stated("names")
        if isinstance(names, dict):
            by_number = {str(number): name for number, name in names.items()}
            names = [by_number.get(str(number), number) for number in range(len(names))]
        if len(shape) != 3 or shape[0] != self.batch or shape[1] < 5:
            raise self._refusal(f"its output is {shape}, not [batch, 4 + classes, anchors]")
        if not isinstance(names, list | tuple):
            names = range(shape[1] - 4) if shape[1] < shape[2] else ()
        if shape[1] != 4 + len(names):
            raise self._refusal(f"its output is {shape}, not [batch, 4 + {len(names) or 'classes'}, anchors]")
        if not np.all((output[:, 4:] >= -1e-3) & (output[:, 4:] <= 1 + 1e-3)):
            raise self._refusal("what should be its class scores is not between 0 and 1")
        if 0 < output[:, :4].max(initial=0) <= 2:
            raise self._refusal("its boxes are not in pixels")
        return tuple(map(str, names))

    def _stated(self, key: str) -> object:
        try:
            return ast.literal_eval(self._metadata.get(key, "None"))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return None

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path}: not a usable YOLOv8 detector: {cause}. {HOW_TO_EXPORT}")


def _gist(error: Exception) -> str:
    return " ".join(str(error).split())[-160:]
