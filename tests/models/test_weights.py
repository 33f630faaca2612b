"""Finding and downloading weights, against a hub on loopback."""

import hashlib
import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from deskhand.config.environment import Environment
from deskhand.errors import ModelUnavailable
from deskhand.models.local import weights
from deskhand.models.local.weights import PREFERRED, SUBSTITUTE, Weights, choose_files

COMMIT = "a" * 40
CONTENT = b"GGUF" * 500_000


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        self.server.requests.append(self.path)
        status, body = 200, CONTENT
        if not any(name in self.path for name in self.server.repositories):
            status, body = 403, b"{}"
        elif self.path.startswith("/api/"):
            files = [{"rfilename": name} for name in ("m-Q8_0.gguf", "m-Q4_K_M.gguf")]
            body = json.dumps({"id": "a/b", "sha": COMMIT, "siblings": files}).encode()
        elif self.command == "GET" and self.server.drops_downloads:
            status, body = 400, b"{}"
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.end_headers()
        return body


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.repositories = [], [PREFERRED, SUBSTITUTE]
        server.drops_downloads = False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def store(hub, tmp_path):
    variables = {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "DESKHAND_CACHE_DIR": str(tmp_path / "cache"),
    }
    return Weights(Environment(variables), tmp_path)


def test_a_download_is_announced_and_happens_once(store, hub, tmp_path, caplog, capsys):
    caplog.set_level(logging.INFO, "deskhand.models")
    path = store.fetch("")
    assert (path.name, path.read_bytes()) == ("m-Q4_K_M.gguf", CONTENT)
    assert path.is_relative_to(tmp_path / "cache")
    assert f"Downloading {PREFERRED} (2 MB)" in caplog.text
    assert "100%" in capsys.readouterr().err
    hub.requests.clear()
    assert store.fetch("") == path
    assert hub.requests == []


def test_a_refused_default_gives_way_to_its_substitute(store, hub, caplog):
    hub.repositories.remove(PREFERRED)
    assert "SmolLM2" in str(store.fetch(""))
    assert "refused" in caplog.text
    assert store.default() == SUBSTITUTE
    with pytest.raises(ModelUnavailable, match="HTTP 403"):
        store.fetch(PREFERRED)


def test_a_failed_download_can_be_tried_again(store, hub):
    hub.drops_downloads = True
    with pytest.raises(ModelUnavailable, match="try again"):
        store.fetch("")
    hub.drops_downloads = False
    assert store.fetch("").read_bytes() == CONTENT


@pytest.mark.parametrize("ending", [":q8_0", "/m-Q8_0.gguf"])
def test_a_file_of_a_repository_can_be_named(store, ending):
    assert store.fetch(PREFERRED + ending).name == "m-Q8_0.gguf"


def test_all_shards_are_taken_and_no_projector():
    shards = ["m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_M-00002-of-00002.gguf"]
    assert choose_files("a/b", ["a-mmproj-Q4_K_M.gguf", "m-F16.gguf", *shards]) == shards


def test_a_model_that_cannot_be_converted_leaves_nothing(store, tmp_path):
    (folder := tmp_path / "model").mkdir()
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        (folder / name).write_text('{"model_type": "qwen3"}')
    with pytest.raises(ModelUnavailable, match=r"architecture \(qwen3\).*GGUF"):
        store.fetch("model")
    assert [path for path in (tmp_path / "cache").rglob("*.*") if path.suffix != ".lock"] == []


def test_a_missing_extra_is_named(store, monkeypatch):
    monkeypatch.setattr(weights, "find_spec", lambda name: None)
    with pytest.raises(ModelUnavailable, match=r"deskhand\[local\]"):
        store.fetch("")
