"""Other websites cannot use the server. Every server here listens on 127.0.0.1, whatever address its rules are for."""

import socket

import pytest

from udpipe_future.support.errors import InputError

PATHS = ["/", "/page/page.js", "/docs", "/openapi.json", "/health", "/metrics", "/models", "/process?data=", "/nothing"]
FRIEND = "https://friend.example"
LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"}


@pytest.fixture
def access(needs):
    needs("fastapi")
    from udpipe_future.server.access import Access

    return Access


@pytest.mark.parametrize(
    ("headers", "option"),
    [
        ({"Host": "evil.example"}, "allow-host"),
        ({"Host": "evil.example:8001", "Origin": "http://evil.example:8001"}, "allow-host"),
        ({"Host": "localhost.evil.example"}, "allow-host"),
        ({"Host": "192.0.2.7"}, "allow-host"),
        ({"Origin": "https://evil.example"}, "allow-origin"),
        ({"Origin": "http://127.0.0.1:1"}, "allow-origin"),
        ({"Origin": "null"}, "allow-origin"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, "allow-origin"),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, "allow-origin"),
        (LINK | {"Sec-Fetch-Dest": "iframe"}, "allow-origin"),
    ],
)
def test_foreign_requests_are_refused_on_every_path(client, headers, option):
    replies = [client.get(path, headers=headers) for path in PATHS]
    replies.append(client.post("/process", data={"data": "A dog.", "tokenizer": ""}, headers=headers))
    replies.append(client.options("/process", headers=headers | {"Access-Control-Request-Method": "POST"}))
    for reply in replies:
        assert reply.status_code == 403, reply.url
        assert option in reply.text
        assert "access-control-allow-origin" not in reply.headers


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Host": "LocalHost:9000"},
        {"Host": "[::1]"},
        {"Host": "[::1]:8001", "Origin": "http://[::1]:8001", "Sec-Fetch-Site": "same-origin"},
        {"Sec-Fetch-Site": "none"},
    ],
)
def test_programs_and_our_own_page_are_answered_without_cors(client, headers):
    reply = client.get("/process?data=", headers=headers)
    assert reply.status_code == 200
    assert "access-control-allow-origin" not in reply.headers


def test_a_link_opens_the_pages_but_starts_no_work(client):
    assert client.get("/", headers=LINK).status_code == 200
    assert client.get("/docs", headers=LINK).status_code == 200
    assert client.get("/process?data=", headers=LINK).status_code == 403


def test_allowed_origins_get_cors_and_allowed_hosts_an_answer(serving, model, access):
    allowed = access("127.0.0.1", ["Lab.example"], ["https://Friend.example:443/demo/"])
    headers = {"Origin": FRIEND, "Sec-Fetch-Site": "cross-site"}
    preflight = headers | {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-own"}
    with serving([model], allowed=allowed) as client:
        replies = [
            client.options("/process", headers=preflight),
            client.post("/process", data={"data": ""}, headers=headers),
            client.post("/process", headers=headers),
        ]
        assert [reply.status_code for reply in replies] == [200, 200, 400]
        assert [reply.headers["access-control-allow-origin"] for reply in replies] == [FRIEND] * 3
        assert client.get("/health", headers={"Origin": "http://friend.example"}).status_code == 403
        assert client.get("/health", headers={"Host": "lab.example:8001"}).status_code == 200
        assert client.get("/health", headers={"Host": "friend.example"}).status_code == 403


def test_a_star_allows_all(serving, model, access):
    with serving([model], allowed=access("127.0.0.1", ["*"], ["*"])) as client:
        reply = client.get("/models", headers={"Host": "any.example", "Origin": FRIEND})
    assert reply.status_code == 200
    assert reply.headers["access-control-allow-origin"] == "*"


def test_a_public_server_also_answers_under_addresses_and_its_machines_name(serving, model, access):
    with serving([model], allowed=access("0.0.0.0")) as client:
        for host in ("192.0.2.7:8001", "[2001:db8::7]:8001", socket.gethostname()):
            assert client.get("/health", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200
        assert client.get("/health", headers={"Host": "192.0.2.7.evil.example"}).status_code == 403
        assert client.get("/health", headers={"Origin": "http://192.0.2.7"}).status_code == 403


@pytest.mark.parametrize("url", ["friend.example", "https://*.example", "null", ""])
def test_an_origin_that_could_never_match_is_an_error(access, url):
    with pytest.raises(InputError, match="takes a website's address"):
        access("127.0.0.1", origins=[url])
