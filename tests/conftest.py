import functools
import http.server
import importlib.util
import logging
import os
import re
import string
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import udpipe_future
from udpipe_future import sample
from udpipe_future.cli.main import main
from udpipe_future.network import backend
from udpipe_future.support.hardware import Hardware

backend.load_tensorflow(Hardware())  # Before collecting the tests imports it with other settings.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def lacking():
    """Skip a test for want of something. CI has everything, so there it fails."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def shared(lacking):
    """The folder of treebanks, reference outputs and awkward inputs."""
    folder = Path(os.environ.get("UDPIPE_FUTURE_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "golden").is_dir():
        lacking(f"needs the reference data in {folder}; UDPIPE_FUTURE_SHARED names another folder")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UDPIPE_FUTURE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cli(capsys):
    """Run a command in this process, which saves importing TensorFlow again."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
            logger = logging.getLogger("udpipe_future")
            for name in ("handlers", "propagate"):  # The program sets these, and later tests need them as they were.
                patch.setattr(logger, name, getattr(logger, name))
            main([str(argument) for argument in arguments])
        return Result(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def program():
    """Run a command in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "udpipe_future", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
        return Result(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def treebank(shared):
    """The path of a UD 2.3 file, as in `treebank("lt_hse", "dev")`."""
    return lambda code, split: next(shared.glob(f"ud/2.3/*/{code}-ud-{split}.conllu"))


@pytest.fixture(scope="session")
def needs(lacking):
    """Require optional libraries."""

    def check(*modules):
        for module in modules:
            if not importlib.util.find_spec(module):
                lacking(f"needs {module}, from the extra `all`")

    return check


@pytest.fixture(scope="session")
def tiny():
    """Options for a training of seconds, where what it learns does not matter."""
    sizes = {"we_dim": 16, "cle_dim": 8, "rnn_cell_dim": 16, "parser_deprel_dim": 8, "variant_dim": 4}
    depth = {"rnn_layers": 1, "rnn_layers_tagger": 0, "rnn_layers_parser": 0}
    options = {**sizes, **depth, "epochs": "1:1e-2", "min_epoch_batches": 10, "tokenizer": "none"}
    return [item for name, value in options.items() for item in (f"--{name}", value)]


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A small model that has learned the bundled sample, with a tokenizer."""
    folder = tmp_path_factory.mktemp("models") / "sample"
    udpipe_future.train(folder, sample.TRAIN, **sample.SMALL_NETWORK)
    return folder


@pytest.fixture(scope="session")
def nlp(model):
    return udpipe_future.load(model)


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory, needs):
    """A BERT with random weights and a window of 64 subwords, which spells words in ASCII characters."""
    needs("torch", "transformers")
    os.environ.setdefault("USE_TF", "0")
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("tiny-bert")
    letters = string.ascii_lowercase + string.digits
    vocabulary = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *letters,
        *string.punctuation,
        *("##" + c for c in letters),
    ]
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=24,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=64,
        initializer_range=0.5,
    )
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_flair(tmp_path_factory, needs):
    """A folder with two language models of random weights."""
    needs("flair")
    from udpipe_future.embeddings.flair.library import FILES, import_flair

    flair, _ = import_flair(Hardware())
    folder, alphabet = tmp_path_factory.mktemp("tiny-flair"), flair.data.Dictionary()
    for character in string.printable:
        alphabet.add_item(character)
    for name, forward in FILES.items():
        flair.models.LanguageModel(alphabet, forward, hidden_size=10, nlayers=1, embedding_size=8).save(folder / name)
    return folder


@pytest.fixture
def web_server(tmp_path):
    """A local server, as its address and the folder that it serves."""
    folder = tmp_path / "served"
    folder.mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", folder
        server.shutdown()


@pytest.fixture(scope="session")
def cpu():
    return backend.start(Hardware(device="cpu"))


@pytest.fixture(scope="session")
def without_enhanced_graph():
    """Remove the empty nodes and DEPS from CoNLL-U text, as a new tree does."""

    def remove(text):
        text = re.sub(r"(?m)^[0-9]+\.[0-9]+\t.*\n", "", text)
        return re.sub(r"(?m)^([0-9]+(?:\t[^\t\n]*){7}\t)[^\t\n]*", r"\1_", text)

    return remove


@pytest.fixture(params=["ONNX Runtime", "TensorFlow"])
def each_runtime(request, monkeypatch):
    """Run the test once in each of the two libraries that can run a network."""
    monkeypatch.setattr("udpipe_future.runtime.starting.uses_tensorflow", lambda _: request.param == "TensorFlow")
