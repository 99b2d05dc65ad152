import socket
import threading

import pytest
import uvicorn
from starlette.responses import PlainTextResponse

from crawler.web import listening
from tests.services import wait_until


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setattr(listening, "SECONDS_FOR_A_REQUEST", 0.3)
    server = uvicorn.Server(listening.config_for(PlainTextResponse("tea")))
    with listening.listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        wait_until(lambda: server.started)
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize("whole_requests", [0, 1])
def test_a_half_sent_request_is_dropped(address, whole_requests):
    with socket.create_connection(address, timeout=30) as client:
        for _ in range(whole_requests):
            client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert client.recv(15) == b"HTTP/1.1 200 OK"
        client.sendall(b"GET / HTTP/1.1\r\nHo")
        assert client.makefile("rb").read().count(b"tea") == whole_requests
