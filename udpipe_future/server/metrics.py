"""What Prometheus reads."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)
WORDS = (10, 30, 100, 300, 1000, 3000)


class Metrics:
    def __init__(self, requests_under_way: Callable[[], int], loaded_models: Callable[[], int]) -> None:
        self._registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self._requests = Counter("udpipe_requests", "Requests that have ended.", ["path", "outcome"], registry=own)
        self._seconds = Histogram("udpipe_request_seconds", "Their time.", ["path"], registry=own, buckets=SECONDS)
        self.rounds = Histogram("udpipe_batch_words", "Words annotated together.", registry=own, buckets=WORDS)
        Gauge("udpipe_requests_under_way", "Requests in the queue.", registry=own).set_function(requests_under_way)
        Gauge("udpipe_loaded_models", "Model folders in memory.", registry=own).set_function(loaded_models)

    def count(self, path: str, outcome: str, seconds: float) -> None:
        self._requests.labels(path, outcome).inc()
        self._seconds.labels(path).observe(seconds)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)
