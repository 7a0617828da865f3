"""The counts and times that the path `/metrics` shows to the monitoring system Prometheus."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

# These are the upper bounds of the histograms' buckets.
SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)
WORDS = (10, 30, 100, 300, 1000, 3000)


class Metrics(CollectorRegistry):
    """The metrics of one server. Prometheus's global registry would allow only one server in a process."""

    def __init__(self, requests_under_way: Callable[[], int], loaded_models: Callable[[], int]) -> None:
        super().__init__()
        ProcessCollector(registry=self)
        self.requests = Counter("udpipe_requests", "Requests that have ended.", ["path", "outcome"], registry=self)
        self.seconds = Histogram("udpipe_request_seconds", "Request times.", ["path"], registry=self, buckets=SECONDS)
        # A round is one call of the pipeline, on the sentences of one or several requests; see `batcher.py`.
        self.rounds = Histogram("udpipe_batch_words", "Words annotated together.", registry=self, buckets=WORDS)
        Gauge("udpipe_requests_under_way", "Requests in the queue.", registry=self).set_function(requests_under_way)
        Gauge("udpipe_loaded_models", "Model folders in memory.", registry=self).set_function(loaded_models)
