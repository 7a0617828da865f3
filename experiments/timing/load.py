"""Timing running REST servers, ours and a peer's, with the same requests."""

import http.client
import json
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from udpipe_future.server.limits import Limits
from udpipe_future.support.errors import InputError
from udpipe_future.treebank.conllu import format_conllu
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.spacing import original_text


class Load(NamedTuple):
    name: str
    sentences_per_second: float
    words_per_second: float
    median_seconds: float
    slow_seconds: float  # The 99th percentile.


def time_server(url: str, sentences: Sequence[Sentence], clients: int, seconds: float) -> Iterator[Load]:
    blank = [sentence.blanked() for sentence in sentences]
    random.Random(0).shuffle(blank)  # A slow server gets through fewer sentences, which must be of the same kind.
    _annotate(url, blank[:clients])  # It may have to load its model.
    yield _sustained(f"{clients} clients, single sentences", url, blank, clients, seconds)
    start = time.perf_counter()
    _annotate(url, blank)
    taken = time.perf_counter() - start
    yield Load("the file in one request", len(blank) / taken, sum(len(s.words) for s in blank) / taken, taken, taken)

    body = urlencode({"data": original_text(blank) + "\n\n"}).removeprefix("data=")
    largest = _post(url, "tokenizer&tagger&parser&data=" + body * ((Limits.body_bytes - 100) // len(body)))
    try:
        yield _sustained("the same clients beside the largest request", url, blank, clients, seconds)
    finally:
        largest.close()


def _sustained(name: str, url: str, sentences: Sequence[Sentence], clients: int, seconds: float) -> Load:
    """Each client sends its next sentence as soon as it has an answer."""
    start = time.perf_counter()

    def client(number: int) -> list[tuple[float, int]]:
        answers = []
        while (sent := time.perf_counter()) < start + seconds:
            sentence = sentences[number % len(sentences)]
            _annotate(url, [sentence])
            answers.append((time.perf_counter() - sent, len(sentence.words)))
            number += clients
        return answers

    with ThreadPoolExecutor(clients) as pool:
        waits, words = zip(*(answer for own in pool.map(client, range(clients)) for answer in own), strict=True)
    taken, ranked = time.perf_counter() - start, sorted(waits)
    return Load(name, len(waits) / taken, sum(words) / taken, statistics.median(waits), ranked[len(ranked) * 99 // 100])


def _post(url: str, body: str) -> http.client.HTTPResponse:
    """Returns once the reply has begun."""
    parts = urlsplit(url)
    if parts.scheme != "http":
        raise InputError(f"A server's address is like http://127.0.0.1:8001, not {url!r}")
    connection = http.client.HTTPConnection(parts.netloc)
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Connection": "close"}
    connection.request("POST", f"{parts.path.rstrip('/')}/process", body, headers)
    if (reply := connection.getresponse()).status != 200:
        raise InputError(f"{url} answered {reply.status}: {reply.read(300).decode(errors='replace')}")
    return reply


def _annotate(url: str, sentences: Sequence[Sentence]) -> None:
    with _post(url, urlencode({"data": format_conllu(sentences), "tagger": "", "parser": ""})) as reply:
        if json.load(reply)["result"].count("\n\n") != len(sentences):
            raise InputError(f"{url} did not return the {len(sentences)} sentences that it was sent")
