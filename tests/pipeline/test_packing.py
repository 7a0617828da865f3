"""A packed file, or a repository on the Hub, serves wherever a model's folder does."""

import dataclasses
import hashlib
import http.server
import json
import os
import shutil
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest

import udpipe_future
from udpipe_future import InputError, read, sample
from udpipe_future.pipeline.folder import load_model, save_model, writing_model

TEXT = "The old farmer found a map. A bird sings."
VERSION_1 = Path(__file__).parents[1] / "formats/version1"


@pytest.fixture
def pack(cli, tmp_path):
    def run(model, *options, name="model.udpf"):
        result = cli("pack", model, "-o", tmp_path / name, *options)
        assert result.status == 0, result.err
        return tmp_path / name

    return run


def test_a_packed_model_is_smaller_and_annotates_alike(cli, pack, model, nlp):
    packed = pack(model)
    assert packed.stat().st_size < 0.75 * sum(path.stat().st_size for path in load_model(model).files)
    assert udpipe_future.load(packed)(TEXT) == nlp(TEXT)
    assert cli("predict", packed, sample.TEST, "--ensemble", packed).out == nlp(read(sample.TEST)).conllu()
    assert "is also an input" in cli("predict", packed, sample.TEST, "-o", packed).err
    assert "--overwrite" in cli("pack", model, "-o", packed).err
    assert pack(model, name="again/model.udpf").read_bytes() == packed.read_bytes()


def test_the_file_has_a_card_and_the_licence_and_none_of_the_users_paths(pack, model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "m")
    record = json.loads((folder / "training.json").read_bytes())
    record["inputs"]["train"] = [str(tmp_path / "private/en_x-ud-train.conllu")]
    (folder / "training.json").write_text(json.dumps(record))
    (tmp_path / "private").mkdir()
    (tmp_path / "private/LICENSE.txt").write_text("The treebank's terms.\n")
    (tmp_path / "mine.txt").write_text("My terms.\n")
    packed = pack(folder)
    assert b"private" not in packed.read_bytes()
    assert "`en_x-ud-train.conllu`" in zipfile.Path(packed, "README.md").read_text()
    assert "LAS " in zipfile.Path(packed, "README.md").read_text()
    assert zipfile.Path(packed, "LICENSE").read_text() == "The treebank's terms.\n"
    again = pack(packed, "--licence", tmp_path / "mine.txt", name="again.udpf")
    assert zipfile.Path(again, "LICENSE").read_text() == "The treebank's terms.\n\nMy terms.\n"


def test_a_faithful_model_keeps_every_bit(pack, model, tmp_path):
    loaded = load_model(model)
    with writing_model(tmp_path / "m"):
        save_model(
            dataclasses.replace(loaded, config=dataclasses.replace(loaded.config, faithful=True)), tmp_path / "m"
        )
    np.testing.assert_equal(load_model(pack(tmp_path / "m")).weights, loaded.weights)


def test_a_model_of_format_1_is_packed_with_its_graphs_and_word_vectors(pack):
    old, packed = load_model(VERSION_1 / "model"), load_model(pack(VERSION_1 / "model"))
    assert packed.graphs
    np.testing.assert_allclose(packed.word_vectors.table, old.word_vectors.table, atol=2e-3)


def test_a_packed_model_can_be_fine_tuned_and_can_teach(pack, model, tmp_path):
    packed = pack(model)
    options = {"init": packed, "teacher": packed, "text": sample.TRAIN, "epochs": "1:1e-9", "min_epoch_batches": 1}
    assert udpipe_future.train(tmp_path / "m", sample.TEST, **options)("A bird sings.")[0].words[1].upos == "NOUN"


@pytest.mark.parametrize("damage", ["cut", "flipped", "other archive", "bomb", "text"])
def test_a_damaged_file_is_refused_by_name(pack, model, damage):
    packed = pack(model)
    whole = packed.read_bytes()
    middle = len(whole) * 9 // 10
    contents = {"cut": whole[:middle], "flipped": whole[:middle] + b"damage" + whole[middle + 6 :], "text": b"words"}
    packed.write_bytes(contents.get(damage, b""))
    if damage not in contents:
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(*(("config.json", b" " * 10**7) if damage == "bomb" else ("notes.txt", b"words")))
    with pytest.raises(InputError, match=r"model\.udpf"):
        udpipe_future.load(packed)


class Hub(http.server.BaseHTTPRequestHandler):
    """It answers as the Hugging Face Hub does, with the files of `server.folder` for the repository org/model."""

    COMMIT = "c" * 40

    def do_GET(self):
        path = self.path.partition("?")[0]
        files = {file.name: file.read_bytes() for file in self.server.folder.iterdir() if file.is_file()}
        listing = {"id": "org/model", "sha": self.COMMIT, "siblings": [{"rfilename": name} for name in files]}
        if "/tree/" in path:
            listing = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
        body = files.get(path.rpartition("/")[2], json.dumps(listing).encode())
        self.send_response(200 if "org/model" in path else 404)
        self.send_header("X-Repo-Commit", self.COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("form", ["folder", "packed"])
def test_a_model_comes_from_the_hub_and_then_works_offline(program, pack, model, nlp, tmp_path, form):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    expected = nlp(read(sample.TEST)).conllu()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder = model if form == "folder" else pack(model, name="repository/en.udpf").parent
        environment |= {"HF_HOME": str(tmp_path / "home"), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        assert program("predict", "hf:org/model", sample.TEST, env=environment).out == expected
        assert "hf:org/other could not be had" in program("predict", "hf:org/other", sample.TEST, env=environment).err
        server.shutdown()
    assert program("predict", "hf:org/model", sample.TEST, env=environment).out == expected
