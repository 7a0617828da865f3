"""Downloading an encoder, from a local server that answers as the Hugging Face Hub does."""

import hashlib
import http.server
import json
import os
import subprocess
import sys
import threading
import types

import pytest

COMMIT = "a" * 40
FILES = {
    "config.json": json.dumps({"num_hidden_layers": 2, "hidden_size": 4, "num_attention_heads": 1}).encode(),
    "tokenizer_config.json": b"{}",
    "vocab.txt": b"a\n",
    "model.safetensors": b"safe weights",
    "pytorch_model.bin": b"pickled weights",
    "bpe.codes": b"a b 1\n",
}
# Models store this hash, so the files that it covers and their order are fixed.
HASHED = ["config.json", "tokenizer_config.json", "vocab.txt", "model.safetensors"]
HASH = hashlib.sha256("".join(hashlib.sha256(FILES[name]).hexdigest() for name in HASHED).encode()).hexdigest()
# huggingface_hub reads its address and its folders when it is imported, so it needs a process of its own.
PRINT_HASH = """
from udpipe_future.features.contextual.embedder import EmbedderRequest, load_embedder
from udpipe_future.support.hardware import Hardware
print(load_embedder(EmbedderRequest.parse("bert:org/encoder"), Hardware()).record.weights)
"""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        path = self.path.partition("?")[0]
        name = path.rpartition("/")[2]
        if "/tree/" in path:
            body = json.dumps([{"type": "file", "path": file, "size": len(FILES[file]), "oid": "0"} for file in FILES])
        else:
            body = json.dumps({"id": "org/encoder", "sha": COMMIT, "siblings": [{"rfilename": file} for file in FILES]})
        body = FILES.get(name, body.encode())
        self.send_response(403 if any(part in path for part in self.server.refused) else 200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(needs, tmp_path):
    needs("huggingface_hub")
    repository = tmp_path / "hub/models--org--encoder"
    snapshot = repository / "snapshots" / COMMIT

    def fill_cache(*names):
        snapshot.mkdir(parents=True)
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text(COMMIT)
        for name in names:
            (snapshot / name).write_bytes(FILES[name])

    def print_hash():
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        return subprocess.run([sys.executable, "-c", PRINT_HASH], env=environment, capture_output=True, text=True)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.refused = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield types.SimpleNamespace(server=server, snapshot=snapshot, fill_cache=fill_cache, print_hash=print_hash)
        server.shutdown()


def test_all_of_the_tokenizer_is_downloaded_and_the_hub_is_not_asked_again(hub):
    assert hub.print_hash().stdout.strip() == HASH
    assert {path.name for path in hub.snapshot.iterdir()} == {*HASHED, "bpe.codes"}
    hub.server.requests.clear()
    assert hub.print_hash().stdout.strip() == HASH
    assert hub.server.requests == []


@pytest.mark.parametrize("weights", ["pytorch_model.bin", "model.safetensors"])
def test_files_that_the_cache_lacks_are_fetched(hub, weights):
    hub.fill_cache("config.json", "vocab.txt", weights)
    assert hub.print_hash().stdout.strip() == HASH


def test_a_broken_download_is_an_error_and_is_completed_later(hub):
    hub.fill_cache("config.json", "vocab.txt", "model.safetensors")
    hub.server.refused.append("tokenizer_config.json")
    assert "could not be downloaded" in hub.print_hash().stderr
    hub.server.refused.clear()
    assert hub.print_hash().stdout.strip() == HASH


def test_a_cached_encoder_works_without_the_hub(hub):
    hub.fill_cache(*HASHED)
    hub.server.refused.append("/")
    assert hub.print_hash().stdout.strip() == HASH
