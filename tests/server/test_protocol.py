import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from udpipe_future import sample
from udpipe_future.treebank.conllu import parse_conllu

TEXT = "The  dog sleeps.\r\n\r\nA z\u0307ubr waits."
ALL = {"tokenizer": "", "tagger": "", "parser": ""}


def result(client, **parameters):
    reply = client.post("/process", data=parameters)
    assert reply.status_code == 200, reply.text
    return reply.json()["result"]


def without_header(text):
    return text.split("\n", 2)[2]


def test_every_way_of_passing_parameters_gives_predicts_annotation(client, nlp):
    form = {"Content-Type": "application/x-www-form-urlencoded; charset=utf-8"}
    replies = [
        client.get("/process", params={"data": TEXT, **ALL}),
        client.post("/process?data=overridden", data={"data": TEXT, **ALL}),
        client.post("/process?tagger&parser=0", content=f"tokenizer&data={TEXT}".encode(), headers=form),
        client.post("/process", data=ALL, files={"data": ("in.txt", TEXT.encode("utf-8-sig"))}),
    ]
    for reply in replies:
        assert reply.json()["model"] == "english-sample-1"
        assert reply.json()["result"].startswith("# generator = udpipe-future")
        assert without_header(reply.json()["result"]) == nlp(TEXT).conllu()
        assert (reply.headers["x-billing-input-nfc-len"], reply.headers["access-control-allow-origin"]) == ("24", "*")
    assert result(client, data="", **ALL) == ""


def test_a_request_of_many_pieces_equals_predict(client, cli, model):
    data = sample.TRAIN.read_text(encoding="utf-8")
    expected = cli("predict", model, sample.TRAIN).out
    assert without_header(result(client, data=2 * data, tagger="", parser="")) == 2 * expected


def test_weblicht_runs_one_step_at_a_time(client, nlp):
    text = TEXT
    for step, filled in (("tokenize", []), ("parse", ["head"]), ("tag", ["head", "upos"])):
        reply = client.post(f"/weblicht/{step}?model=en&output=epe", content=text.encode())
        word = parse_conllu(text := reply.text)[0].words[0]
        assert [column for column in ("head", "upos") if getattr(word, column) not in (None, "_")] == filled
    assert (text, reply.headers["content-type"]) == (nlp(TEXT).conllu(), "application/conllu")


def test_aliases_are_prefixes_and_the_first_model_wins(client, model):
    components = ["tokenizer", "tagger", "parser"]
    assert client.get("/models").json() == client.post("/models").json() == {
        "models": {"english-sample-1": components, "english-other": components}, "default_model": "english-sample-1",
    }  # fmt: skip
    found = [client.get("/process", params={"data": "", "model": name}) for name in ("english", "en", "english-other")]
    assert [reply.json()["model"] for reply in found] == ["english-sample-1", "english-sample-1", "english-other"]
    for name in ("", "English", "engl", str(model)):
        assert client.get("/process", params={"data": "", "model": name}).status_code == 400


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"tokenizer": "", "output": "plaintext"}, "The  dog sleeps.\nIt waits.\n\nWe left."),
        ({"tokenizer": "normalized_spaces", "output": "plaintext"}, "The dog sleeps. It waits. We left."),
        (
            {"tokenizer": "presegmented", "output": "plaintext=normalized_spaces"},
            "The dog sleeps.\nIt waits.\n\nWe left.\n",
        ),
        (
            {"input": "generic_tokenizer=presegmented", "output": "horizontal"},
            "The dog sleeps .\nIt waits .\nWe left .\n",
        ),
        ({"input": "horizontal", "output": "horizontal=paragraphs"}, "The dog sleeps.\nIt waits.\n\nWe left.\n"),
        ({"input": "vertical", "output": "vertical"}, "The  dog sleeps.\nIt waits.\n\nWe left.\n\n"),
    ],
)
def test_formats(client, parameters, expected):
    assert result(client, data="The  dog sleeps.\nIt waits.\n\nWe left.", **parameters) == expected


def test_ranges_and_the_structured_outputs(client):
    assert "TokenRange=5:8" in result(client, data=TEXT, tokenizer="ranges=0")
    assert len(ElementTree.fromstring(result(client, data=f"{TEXT} " * 200, output="matxin", **ALL))) == 400
    assert [json.loads(line)["id"] for line in result(client, data=TEXT, output="epe", **ALL).splitlines()] == [1, 2]
    assert "\ta_b\t" in result(client, data="a\u00a0b", input="horizontal", output="conllu=v1")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_an_option_never_opens_a_file_and_a_lone_cr_never_hangs(client, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")  # Opening it would block.
    option = f"v1=file:{pipe};ranges=file:{pipe};paragraphs=file:{pipe}"
    assert result(client, data="a", tokenizer=option, output=f"vertical={option}") == "a\n\n"
    assert result(client, data="a\rb", input=f"horizontal={option}", output=f"horizontal={option}") == "a\nb\n"
    assert result(client, data="# a\r1\tb" + "\t_" * 8, input=f"conllu={option}", output="vertical") == "b\n\n"


@pytest.mark.parametrize(
    ("path", "options", "status", "message"),
    [
        ("/process", {}, 400, "data is required"),
        ("/process?data=1 a", {}, 400, "data:1: expected 10 columns"),
        ("/process?data=a&input=xml", {}, 400, "no input format"),
        ("/process?data=a&output=xml", {}, 400, "no output format"),
        ("/process?data=a&tokenizer=joint_with_parsing", {}, 400, "not supported"),
        ("/process?data=%FF", {}, 400, "UTF-8"),
        ("/process", {"files": {"data": (None, b"\xff")}}, 400, "UTF-8"),
        ("/weblicht/tokenize", {"content": b"\xff"}, 400, "UTF-8"),
        ("/process", {"json": {"data": "a"}}, 400, "must be of the type"),
        (
            "/process",
            {"content": b"--a\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=a"}},
            400,
            "cut",
        ),
        ("/process?input=horizontal&data=" + "a+" * 1001, {}, 400, "limit of 1000 words"),
        ("/process", {"data": {"data": "a" * 5_000_000}}, 400, "limit of 200,000 bytes"),
        ("/weblicht/tokenize", {"content": iter([b"a" * 1000] * 201)}, 400, "limit of 200,000 bytes"),
        ("/process/", {}, 404, "Not Found"),
        ("/health", {}, 405, "Not Allowed"),
    ],
    ids=range(15),
)
def test_errors_are_plain_text(client, path, options, status, message):
    reply = client.post(path, **options)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "text/plain; charset=utf-8")
    assert message in reply.text
    assert reply.headers["access-control-allow-origin"] == "*"


def test_health_metrics_and_docs(client):
    result(client, data="a", **ALL)
    assert client.get("/health").text == "ok\n"
    assert 'udpipe_requests_total{outcome="ok",path="/process"}' in client.get("/metrics").text
    assert {"/models", "/process", "/weblicht/tag"} <= client.get("/openapi.json").json()["paths"].keys()
    assert "<dt>tokenizer" in client.get("/docs").text


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_the_command_is_local_logs_no_text_and_finishes_its_requests_when_stopped(model, serving):
    import httpx

    command = [sys.executable, "-m", "udpipe_future", "serve", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        url = next(line for line in child.stderr if line.startswith("Serving")).split()[-1]
        with httpx.Client(base_url=url, trust_env=False) as client:
            assert client.get("/process?data=secret").status_code == 400
            with client.stream("POST", "/process", data={"data": "A secret waits. " * 5000, **ALL}) as reply:
                child.send_signal(signal.SIGTERM)
                assert json.loads(reply.read())["result"].count("\tsecret\t") >= 5000
        assert url.startswith("http://127.0.0.1:")
        assert "secret" not in child.stderr.read()


def test_the_load_test_times_each_kind_of_load(serving, model, cli):
    with serving([model]) as client:
        status, out, _ = cli("load-test", sample.TEST, client.base_url, "--clients", 2, "--seconds", 0.2)
    assert status == 0
    assert [float(line.split()[-4]) > 0 for line in out.splitlines()[2:]] == [True] * 3
