"""Concurrent requests share the scheduler's rounds and the queue."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.server.batcher import Batcher

LONG = {"data": "The dog sleeps .\n" * 5000, "input": "horizontal", "parser": ""}  # 20 pieces.


def short(word):
    return {"data": f"The {word} sleeps .", "input": "horizontal", "parser": ""}


def until(client, metric):
    for _ in range(1000):
        if metric in client.get("/metrics").text:
            return
        time.sleep(0.01)
    pytest.fail(f"never saw {metric}")


class Rounds:
    """Records the second word of each round's sentences, and lets a round begin only when a test allows it."""

    def __init__(self, monkeypatch):
        self.seen = []
        self.queued = threading.Semaphore(0)
        self.begun = threading.Semaphore(0)
        self.allowed = threading.Semaphore(0)
        annotate = Pipeline.annotate
        submit = Batcher.submit

        def counted(*arguments):
            future = submit(*arguments)
            self.queued.release()
            return future

        def held(pipeline, sentences, *rest):
            words = {word.form for sentence in sentences for word in sentence.words[1:2]}
            self.seen.append(words)
            self.begun.release()
            assert self.allowed.acquire(timeout=30)
            if "poison" in words:
                raise RuntimeError("poison")
            return annotate(pipeline, sentences, *rest)

        monkeypatch.setattr(Pipeline, "annotate", held)
        monkeypatch.setattr(Batcher, "submit", counted)


@pytest.fixture
def rounds(client, monkeypatch):
    client.post("/process", data=short("warm"))
    return Rounds(monkeypatch)


def test_short_requests_share_a_round_pass_a_long_one_and_survive_a_neighbours_fault(client, rounds, caplog):
    with ThreadPoolExecutor(4) as pool:
        long = pool.submit(client.post, "/process", data=LONG)
        rounds.begun.acquire()
        replies = {word: pool.submit(client.post, "/process", data=short(word)) for word in ("cat", "poison", "bird")}
        for _ in range(2 + len(replies)):  # The long request keeps two pieces in the batcher.
            assert rounds.queued.acquire(timeout=30)
        rounds.allowed.release(100)
    assert rounds.seen[:2] == [{"dog"}, {"cat", "poison", "bird"}]
    assert [reply.result().status_code for reply in replies.values()] == [200, 400, 200]
    assert "\tbird\t" in replies["bird"].result().json()["result"]
    assert long.result().json()["result"].count("\tdog\t") == 5000
    assert "poison" not in replies["poison"].result().text


def test_work_stops_when_its_client_leaves(client, rounds):
    rounds.allowed.release()
    with client.stream("POST", "/process", data=LONG):
        pass
    until(client, "under_way 0.0")
    rounds.allowed.release(100)
    client.post("/process", data=short("cat"))
    assert rounds.seen[-1] == {"cat"}
    assert len(rounds.seen) <= 3


def test_a_failure_midway_breaks_the_reply(client, rounds):
    import httpx

    rounds.allowed.release(100)
    with pytest.raises(httpx.RemoteProtocolError):
        client.post("/process", data=LONG | {"data": LONG["data"] + "A poison ."})


def test_a_full_queue_refuses_at_once(serving, model, monkeypatch):
    with serving([model], requests=1) as client, ThreadPoolExecutor(1) as pool:
        client.post("/process", data=short("warm"))
        rounds = Rounds(monkeypatch)
        first = pool.submit(client.post, "/process", data=short("dog"))
        rounds.begun.acquire()
        refused = client.post("/process", data=short("cat"))
        rounds.allowed.release()
        assert refused.status_code == 503
        assert refused.headers["retry-after"] == "5"
        assert first.result().status_code == 200
