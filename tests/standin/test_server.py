import gzip
import http.client
from contextlib import closing

import pytest

from tests.standin import Reply, Server, html


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def client(server):
    with closing(http.client.HTTPConnection(server.host, server.port, timeout=10)) as client:
        yield client


def get(client, path, **headers):
    client.request("GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    response = client.getresponse()
    return response.status, response.read()


def test_intercept_then_script_then_page_on_one_connection(server, client):
    server.pages["/a?x=1"] = html(title="A")
    server.script("/a?x=1", Reply(status=500))
    server.intercept = lambda visit: Reply(status=429) if len(server.log) == 1 else None
    statuses = [get(client, path)[0] for path in ["/a?x=1"] * 3 + ["/a", "/robots.txt"]]
    assert statuses == [visit.status for visit in server.log] == [429, 500, 200, 404, 404]
    assert server.paths() == ["/a?x=1"] * 3 + ["/a"]
    assert {(visit.connection, visit.concurrent) for visit in server.log} == {(1, 1)}


def test_etag_and_gzip(server, client):
    server.pages["/"] = Reply("hello", headers={"ETag": '"1"'}, gzip=True)
    assert get(client, "/") == (200, b"hello")
    assert get(client, "/", If_None_Match='"1"') == (304, b"")
    assert gzip.decompress(get(client, "/", Accept_Encoding="gzip")[1]) == b"hello"
    assert [visit.written for visit in server.log[:2]] == [5, 0]


@pytest.mark.parametrize(
    ("fault", "error"),
    [("reset", ConnectionError), ("cut", http.client.IncompleteRead), ("hang", TimeoutError)],
)
def test_faults(server, client, fault, error):
    server.pages["/"] = Reply("hello", fault=fault)
    if fault == "hang":
        client.timeout = 0.1
    with pytest.raises(error):
        get(client, "/")


def test_a_drip_goes_on_past_its_body(server, client):
    server.pages["/"] = Reply("hi", fault="drip")
    client.request("GET", "/")
    assert client.getresponse().read(5) == b"hi   "


def test_an_outage_drops_connections_and_ends_on_the_same_port(server, client):
    server.pages["/"] = "up"
    get(client, "/")
    server.stop()
    for _ in ("open connection", "new connection"):
        with pytest.raises(ConnectionError):
            get(client, "/")
        client.close()
    server.start()
    assert get(client, "/") == (200, b"up")


def test_it_answers_as_a_proxy(server, client):
    server.pages |= {"/a?b=1": "any host", "http://two.example/a?b=1": "that host"}
    assert get(client, "http://one.example/a?b=1") == (200, b"any host")
    assert get(client, "http://two.example/a?b=1") == (200, b"that host")
    assert server.paths() == ["http://one.example/a?b=1", "http://two.example/a?b=1"]


def test_a_bug_in_a_handler_fails_the_test():
    with pytest.raises(ZeroDivisionError), Server() as server:
        server.intercept = lambda visit: 1 / 0
        with closing(http.client.HTTPConnection(server.host, server.port)) as client:
            get(client, "/")
