import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub.constants
import pytest

from cgrdqn.errors import InputError, UnavailableError
from cgrdqn.video.models import DEFAULT_MODEL, model_file, open_camera
from support.detectors import tiny_detector
from support.videos import picture

REPO, _, FILE = DEFAULT_MODEL.rpartition("/")


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path.partition("?")[0], b"")
        self.send_response(self.server.status or (200 if content else 404))
        self.send_header("X-Repo-Commit", 40 * "a")
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def point_at(port, monkeypatch):
    """Does what HF_ENDPOINT does when the library is imported."""
    endpoint, constants = f"http://127.0.0.1:{port}", huggingface_hub.constants
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    assert huggingface_hub.hf_hub_url(REPO, FILE).startswith(endpoint)
    return endpoint


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        model = tiny_detector(tmp_path / "tiny.onnx", (128, 128)).read_bytes()
        server.asked, server.status = [], None
        server.files = {f"/{REPO}/resolve/main/{FILE}": model, "/town/cars/resolve/main/a/b.onnx": model}
        for repo, names in (("cars", ["README.md", "a/b.onnx"]), ("many", ["s.onnx", "m.onnx"])):
            listing = {"id": f"town/{repo}", "siblings": [{"rfilename": name} for name in names]}
            server.files[f"/api/models/town/{repo}"] = json.dumps(listing).encode()
        point_at(server.server_port, monkeypatch)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_default_model_is_fetched_once_with_its_licence_and_given_whole_frames(hub):
    said = []
    camera = open_camera(say=said.append)
    assert len(camera.detector.tiling(picture()).windows_px) == 1
    assert "CC BY 4.0" in said[0]
    assert "AGPL" in said[0]
    hub.asked.clear()
    open_camera(say=said.append)
    assert hub.asked == []


@pytest.mark.parametrize("name", ["town/cars", "town/cars/a/b.onnx"])
def test_another_model_is_fetched_by_name_and_given_tiles(hub, name):
    assert len(open_camera(name).detector.tiling(picture()).windows_px) > 1


@pytest.mark.parametrize(
    ("status", "cause"), [(403, r"refused it \(HTTP 403"), (503, "HTTP 503"), (404, "no such")]
)
def test_a_refusal_is_not_retried(hub, status, cause):
    hub.status = status
    with pytest.raises(UnavailableError, match=f"{cause}.*--detector"):
        open_camera()
    assert len(hub.asked) == 1


def test_a_hub_that_cannot_be_reached_is_named(hub, monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        endpoint = point_at(refusing.getsockname()[1], monkeypatch)
        with pytest.raises(UnavailableError, match=f"{endpoint} cannot be reached"):
            open_camera()


def test_a_choice_of_files_is_left_to_the_user(hub):
    with pytest.raises(InputError, match=r"holds 2 ONNX files. Name one, such as town/many/s.onnx"):
        model_file("town/many", print)


@pytest.mark.parametrize("path", ["gone.onnx", "nowhere/gone.onnx", "/nowhere/at/all.onnx", "../a/gone.onnx"])
def test_a_mistyped_path_is_not_sent_to_the_hub(hub, path):
    with pytest.raises(InputError, match="No such file"):
        open_camera(path)
    assert hub.asked == []
