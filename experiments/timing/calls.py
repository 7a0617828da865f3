"""The Python and REST interfaces as commands, so that they are timed as the others are."""

import importlib
import json
import subprocess
import sys
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

import udpipe_future


def libraries(model: str) -> None:
    """Only the imports that `predict` needs for the model."""
    from udpipe_future.embeddings.torch_runtime import configure_libraries

    from udpipe_future.network import backend
    from udpipe_future.support.hardware import Hardware

    backend.load_tensorflow(Hardware())
    importlib.import_module("keras")
    inputs = json.loads(Path(model, "config.json").read_bytes())["contextual"]
    if any(part["embedder"] and part["embedder"]["kind"] == "bert" for part in inputs):
        configure_libraries(Hardware())
        for name in ("auto.tokenization_auto", "auto.modeling_auto", "bert.modeling_bert"):
            importlib.import_module(f"transformers.models.{name}")


def read(path: str) -> None:
    udpipe_future.read(path)


def write(path: str) -> None:
    udpipe_future.read(path).conllu()


def score(gold: str, system: str) -> None:
    udpipe_future.evaluate(gold, system)


def call(model: str, text: str, threads: str) -> None:
    udpipe_future.load(model, threads=int(threads))(_text(text)).conllu()


def pipe(model: str, path: str, threads: str) -> None:
    list(udpipe_future.load(model, threads=int(threads)).pipe(udpipe_future.read(path)))


def spacy(model: str, text: str) -> None:
    nlp = importlib.import_module("spacy").blank("xx")
    nlp.add_pipe("udpipe_future", config={"model": model})
    nlp.max_length = sys.maxsize
    nlp(_text(text))


def rest(model: str, text: str, threads: str) -> None:
    body = urlencode({"data": _text(text), "tokenizer": "", "tagger": "", "parser": ""}).encode()
    options = ["--port", "0", "--threads", threads, "--max-body", str(len(body))]
    command = [sys.executable, "-m", "udpipe_future", "serve", model, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr or () if line.startswith("Serving at")).split()[-1]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/process", body) as reply:
                json.load(reply)
        finally:
            server.terminate()


def python_embed(embedder: str, path: str, work: str, threads: str) -> None:
    udpipe_future.embed(embedder, path, Path(work, "output.npz"), threads=int(threads))


def python_train(path: str, work: str, threads: str) -> None:
    udpipe_future.train(
        Path(work, "model"), path, preset="paper", tokenizer="none", epochs="1:1e-3", min_epoch_batches=1,
        threads=int(threads),
    )  # fmt: skip


def _text(path: str) -> str:
    return Path(path).read_text(encoding="utf-8")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
