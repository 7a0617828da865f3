import contextlib
import threading

import pytest

from udpipe_future.support.hardware import Hardware


@pytest.fixture(scope="session")
def serving(needs):
    """Start a server in this process, as `with serving(models, **limits) as client`."""
    needs("fastapi", "uvicorn", "httpx")
    import httpx

    from udpipe_future.server import access, app, catalogue, limits, serving

    @contextlib.contextmanager
    def start(models, max_loaded=4, contextual=(), allowed=None, **options):
        served = catalogue.Catalogue(list(map(str, models)), contextual, Hardware(), max_loaded)
        allowed = allowed or access.Access("127.0.0.1")
        server = serving.make_server(allowed.guard(app.create_app(served, limits.Limits(**options))))
        with serving.listen("127.0.0.1", 0) as listener:
            client = httpx.Client(base_url=serving.address_of(listener), timeout=60, trust_env=False)
            client.catalogue = served
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield client
            finally:
                client.close()
                server.should_exit = True
                thread.join()

    return start


@pytest.fixture(scope="session")
def client(serving, model):
    with serving([f"english-sample-1:en={model}", f"english-other={model}"], body_bytes=200_000) as client:
        yield client
