import http.server
import threading
import time

import pytest

from udpipe_future import InputError, __version__
from udpipe_future.support.web import downloaded


@pytest.fixture
def server(monkeypatch):
    """Return a local address, the replies that it will give as (status, announced length), and its requests."""
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    replies = []
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.headers)
            status, length = replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", length)
            self.end_headers()
            self.wfile.write(b"data")

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}/file", replies, requests
        running.shutdown()


def test_a_download_names_the_project_and_prints_nothing(server, tmp_path, capfd):
    url, replies, requests = server
    replies.append((200, 4))
    (tmp_path / "usual").touch()
    with downloaded(url, tmp_path) as path:
        assert path.stat().st_mode == (tmp_path / "usual").stat().st_mode
    assert requests[0]["User-Agent"].startswith(f"udpipe-future/{__version__} (")
    assert capfd.readouterr().err == ""


def test_a_busy_server_and_a_broken_connection_are_tried_again(server):
    url, replies, _ = server
    replies += [(503, 4), (200, 100), (200, 4)]
    with downloaded(url) as path:
        assert path.read_bytes() == b"data"


@pytest.mark.parametrize(("reply", "attempts"), [((404, 4), 1), ((200, 100), 3)])
def test_a_failed_download_leaves_nothing(server, tmp_path, reply, attempts):
    url, replies, requests = server
    replies += [reply] * 5
    with pytest.raises(InputError, match="could not be downloaded"), downloaded(url, tmp_path):
        pass
    assert len(requests) == attempts
    assert not list(tmp_path.iterdir())


def test_a_mirror_may_be_a_local_file(tmp_path):
    (tmp_path / "mirror").write_bytes(b"data")
    with downloaded((tmp_path / "mirror").as_uri()) as path:
        assert path.read_bytes() == b"data"
    assert (tmp_path / "mirror").exists()
