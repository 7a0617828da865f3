"""This module serves `load-test`. It times running servers that have UDPipe's REST API, with the same requests."""

import http.client
import json
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit

from udpipe_future.evaluation.tables import Cell
from udpipe_future.server.limits import Limits
from udpipe_future.support.errors import InputError
from udpipe_future.treebank.conllu import format_conllu
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.spacing import original_text

HEADER = ["server", "load", "sentences/s", "words/s", "median ms", "99% ms"]


def time_server(url: str, sentences: Sequence[Sentence], clients: int, seconds: float) -> Iterator[list[Cell]]:
    """Put the server under three kinds of load, and yield a row of the table with `HEADER` for each."""
    blank = [sentence.blanked() for sentence in sentences]  # These copies lack the gold annotation.
    # A slow server gets through only the first sentences, so those must be a fair sample of the file.
    random.Random(0).shuffle(blank)
    singles = [[sentence] for sentence in blank]
    _annotate(url, blank[:clients])  # This is not timed, since the server may have to load its model.
    yield [url, f"{clients} clients, single sentences", *_sustain(url, singles, clients, seconds)]
    yield [url, "the file in one request", *_sustain(url, [blank], clients=1, seconds=0)]

    # The last load shows whether one huge request holds up the small ones. It repeats the text up to our server's
    # limit on a request's size, less 100 bytes for the parameters' names.
    text = urlencode({"data": original_text(blank) + "\n\n"}).removeprefix("data=")
    largest = "tokenizer&tagger&parser&data=" + text * ((Limits.body_bytes - 100) // len(text))
    with _post(url, largest):
        yield [url, "the same clients beside the largest request", *_sustain(url, singles, clients, seconds)]


def _sustain(url: str, requests: Sequence[Sequence[Sentence]], clients: int, seconds: float) -> list[Cell]:
    """Let each client send a request, and the next as soon as it has its answer, until the time is up."""
    waits = []  # These are in milliseconds.
    answered: list[Sentence] = []
    start = time.perf_counter()

    def client(number: int) -> None:
        while True:
            sentences = requests[number % len(requests)]
            sent = time.perf_counter()
            _annotate(url, sentences)
            waits.append(1000 * (time.perf_counter() - sent))
            answered.extend(sentences)
            number += clients
            if time.perf_counter() > start + seconds:
                return

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    taken = time.perf_counter() - start
    words = sum(len(sentence.words) for sentence in answered)
    slow = sorted(waits)[len(waits) * 99 // 100]  # This is the 99th percentile.
    return [f"{len(answered) / taken:.1f}", round(words / taken), round(statistics.median(waits)), round(slow)]


def _post(url: str, body: str) -> http.client.HTTPResponse:
    """Send a request to `/process`, and return as soon as the reply has begun."""
    parts = urlsplit(url)
    if parts.scheme != "http":
        raise InputError(f"A server's address is like http://127.0.0.1:8001, not {url!r}")
    connection = http.client.HTTPConnection(parts.netloc)
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Connection": "close"}
    connection.request("POST", f"{parts.path.rstrip('/')}/process", body, headers)
    reply = connection.getresponse()
    if reply.status != 200:
        raise InputError(f"{url} answered {reply.status}: {reply.read(300).decode(errors='replace')}")
    return reply


def _annotate(url: str, sentences: Sequence[Sentence]) -> None:
    """Have the sentences tagged and parsed, and check that all of them come back."""
    with _post(url, urlencode({"data": format_conllu(sentences), "tagger": "", "parser": ""})) as reply:
        if json.load(reply)["result"].count("\n\n") != len(sentences):
            raise InputError(f"{url} did not return the {len(sentences)} sentences that it was sent")
