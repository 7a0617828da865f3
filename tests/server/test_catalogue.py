"""Several models are served at once, with their variants and encoders."""

import json
import logging
import shutil

import pytest

import udpipe_future
from udpipe_future import sample
from udpipe_future.cli.main import main
from udpipe_future.treebank.conllu import parse_conllu

WORDS = ["The", "dog", "sleeps", "."]


def process(client, name):
    reply = client.post("/process", data={"data": " ".join(WORDS), "input": "horizontal", "parser": "", "model": name})
    assert reply.status_code == 200, reply.text
    return reply.json()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tiny, tiny_bert):
    """It has the models `one`, of one encoder and the variants x and y, and `two`, of two encoders.

    Both encoders have moved since the training, to the subfolders `first` and `second`.
    """
    import transformers

    folder = tmp_path_factory.mktemp("served")
    first = shutil.copytree(tiny_bert, folder / "old-first")
    second = shutil.copytree(tiny_bert, folder / "old-second")
    transformers.BertModel(transformers.BertConfig.from_pretrained(first)).save_pretrained(second)
    variants = ["--train", sample.TEST, "--variant", "x", "--train", sample.TEST, "--variant", "y"]
    trainings = {
        "one": [*variants, "--contextual", f"bert:{second}"],
        "two": ["--train", sample.TEST, "--contextual", f"bert:{first}", "--contextual", f"bert:{second}"],
    }
    logger = logging.getLogger("udpipe_future")
    for name, options in trainings.items():
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
            for setting in ("handlers", "propagate"):  # The command changes these, and later tests need them.
                patch.setattr(logger, setting, getattr(logger, setting))
            main(list(map(str, ["train", folder / name, *options, *tiny])))
        assert stop.value.code == 0
    first.rename(folder / "first")
    second.rename(folder / "second")
    return folder


@pytest.fixture
def copies(folder):
    return [f"bert:{folder / 'first'}", f"bert:{folder / 'second'}"]


@pytest.fixture
def never_listening(needs, monkeypatch):
    """Fail a `serve` that gets past its checks, which would otherwise run for ever."""
    needs("fastapi", "uvicorn")
    monkeypatch.setattr("udpipe_future.server.serving.listen", lambda *_: pytest.fail("the server started"))


def test_models_load_on_demand_and_share_their_encoder(serving, folder, copies, tmp_path):
    others = [shutil.copytree(folder / "one", tmp_path / name) for name in "bc"]
    with serving([folder / "one", f"{others[0]}@y", f"{others[1]}@x"], max_loaded=2, contextual=copies[1:]) as client:
        assert list(client.get("/models").json()["models"]) == ["one-x", "one-y", "b", "c"]
        assert not client.catalogue.loaded
        results = [process(client, name)["result"] for name in "ybc"]
        assert list(client.catalogue.loaded) == others
        [first], [second] = (
            pipeline.loader.load(pipeline.models[0].config.contextual, False, "")
            for pipeline in client.catalogue.loaded.values()
        )
        assert first is second
        assert "no tokenizer" in client.post("/process", data={"data": "a", "tokenizer": ""}).text
    [expected] = udpipe_future.load(folder / "one", contextual=copies[1:])(WORDS, tag=False, variant="y")
    assert parse_conllu(results[0])[0].words == expected.words


def test_local_copies_serve_a_model_of_two_encoders_beside_a_model_of_one(serving, folder, copies):
    with serving([folder / "two", folder / "one"], contextual=copies) as client:
        for name, own_copies in (("two", copies), ("one", copies[1:])):
            [expected] = udpipe_future.load(folder / name, contextual=own_copies)(WORDS, tag=False)
            assert parse_conllu(process(client, name)["result"])[0].words == expected.words


@pytest.mark.parametrize(("name", "reason"), [("first", "was trained with"), ("secnod", "secnod")])
def test_a_copy_that_no_model_can_use_is_an_error_at_the_start(cli, model, folder, never_listening, name, reason):
    status, _, err = cli("serve", model, folder / "one", "--contextual", f"bert:{folder / name}")
    assert status != 0
    summary, details = err.split("\n", 1)
    assert f"No served model can use --contextual bert:{folder / name}" in summary
    assert reason in details


def test_damaged_weights_of_any_model_are_an_error_at_the_start(cli, model, never_listening, tmp_path):
    weights = shutil.copytree(model, tmp_path / "damaged") / "weights.npz"
    content = bytearray(weights.read_bytes())
    content[len(content) // 2] ^= 1
    weights.write_bytes(content)
    status, _, err = cli("serve", model, weights.parent)
    assert status != 0
    assert f"{weights} is damaged" in err


def test_a_bare_name_means_the_default_variant(serving, model, folder, tmp_path):
    config = shutil.copytree(folder / "one", tmp_path / "en") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"default_variant": "y"}))
    with serving([f"english:eng={config.parent}", f"en-old={model}", config.parent]) as client:
        assert client.get("/models").json()["default_model"] == "english-y"
        for name, expected in {"english": "english-y", "eng": "english-y", "en": "en-y", "en-x": "en-x"}.items():
            assert client.get("/process", params={"data": "", "model": name}).json()["model"] == expected
