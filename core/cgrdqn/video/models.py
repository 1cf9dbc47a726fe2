"""The detector for a video: a file, or one fetched by name from the Hugging Face hub."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import constants
from huggingface_hub.errors import HfHubHTTPError

from cgrdqn.errors import InputError, UnavailableError
from cgrdqn.perception.camera import Camera
from cgrdqn.video.tracker import WEAKEST_BOX

DEFAULT_MODEL = "rfonod/geo-trax/geotrax_hbb_yolov8s_1920_v1.onnx"
DEFAULT_LICENCE = (
    "Its authors, of Geo-trax, publish it under CC BY 4.0. "
    "It was trained with Ultralytics' code, and Ultralytics holds that such models are under AGPL-3.0."
)
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/((?:\w[\w.-]*/)*\w[\w.-]*\.onnx))?", re.ASCII)
_ANSWER_S = 5
_ADVICE = "Get an ONNX file another way, and give its path with --detector"


def open_camera(
    model: str | Path | None = None,
    *,
    scaled: bool = False,
    tiled: bool | None = None,
    vehicles: Collection[str] = (),
    bicycles: bool = False,
    threads: int | None = None,
    say: Callable[[str], None] = print,
) -> Camera:
    """Return a camera for tracking. `model` is a path, OWNER/REPO or OWNER/REPO/FILE.onnx.

    Frames that are `scaled` already are not enlarged to fill the network. Large frames are searched in tiles,
    except by the default model, which learned from whole frames.
    """
    path = model_file(str(model or DEFAULT_MODEL), say)
    return Camera(
        path,
        threads or min(max((os.cpu_count() or 1) - 1, 1), 4),  # One core is left to decode.
        vehicles=vehicles,
        bicycles=bicycles,
        tiled=path.name != Path(DEFAULT_MODEL).name if tiled is None else tiled,
        enlarges=not scaled,
        min_confidence=WEAKEST_BOX,
    )


def model_file(model: str, say: Callable[[str], None]) -> Path:
    """Return the model's file, downloading it into the hub's cache if it is not there yet."""
    named = _HUB_NAME.fullmatch(model)
    if not named or named[1].endswith((".onnx", ".pt")) or Path(model.partition("/")[0]).exists():
        return Path(model)
    repo, endpoint = named[1], constants.ENDPOINT
    licence = DEFAULT_LICENCE if DEFAULT_MODEL.startswith(f"{repo}/") else "Its licence is on that page."
    say(f"The detector is {model}, from {endpoint}/{repo}. {licence}")
    try:
        file = named[2] or _only_onnx_file(repo)
        if isinstance(cached := hub.try_to_load_from_cache(repo, file), str):
            return Path(cached)
        # The download retries for a long time, so one quick request goes first.
        hub.get_hf_file_metadata(hub.hf_hub_url(repo, file), timeout=_ANSWER_S)
        return Path(hub.hf_hub_download(repo, file))
    except InputError:
        raise
    except HfHubHTTPError as error:
        status = error.response.status_code
        cause = "there is no such model or file" if status == 404 else f"the hub refused it (HTTP {status})"
    except Exception as error:  # Its HTTP library differs between its versions, and so do the errors.
        cause = f"{endpoint} cannot be reached, or the download failed ({' '.join(str(error).split()):.120})"
    raise UnavailableError(f"cannot fetch the detector {model}: {cause}. {_ADVICE}")


def _only_onnx_file(repo: str) -> str:
    listed = hub.HfApi().model_info(repo, timeout=_ANSWER_S).siblings or []
    files = [each.rfilename for each in listed if each.rfilename.endswith(".onnx")]
    if len(files) != 1:
        choice = f"Name one, such as {repo}/{files[0]:.100}" if files else _ADVICE
        raise InputError(f"{repo} holds {len(files)} ONNX files. {choice}")
    return files[0]
