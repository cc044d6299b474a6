import socket
from types import SimpleNamespace

import pytest
from websockets.datastructures import Headers
from websockets.http11 import Request

from agent.live.pages import Pages


def status_of(path, **headers):
    connection = SimpleNamespace(respond=lambda status, text: SimpleNamespace(status_code=status))
    response = Pages("127.0.0.1").respond(connection, Request(path, Headers({"Host": "127.0.0.1:8765"} | headers)))
    return response.status_code if response else "upgrade"


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {}, 200),
        ("/main.js?v=1", {"Host": "localhost:8765"}, 200),
        ("/../pyproject.toml", {}, 404),
        ("/ws", {"Origin": "http://127.0.0.1:8765"}, "upgrade"),
        ("/ws", {"Origin": "http://elsewhere.example"}, 403),
        ("/ws", {"Origin": "http://127.0.0.1:9999"}, 403),
        ("/", {"Host": "elsewhere.example:8765"}, 403),
    ],
)
def test_only_our_own_page_is_served(path, headers, status):
    assert status_of(path, **headers) == status


def test_serving_beyond_loopback_is_refused(harken, tmp_path):
    with pytest.raises(ValueError, match="unencrypted"):
        harken.serve("0.0.0.0", 0, tmp_path)


def test_a_port_in_use_is_named(harken, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ValueError, match="--port"):
        harken.serve(port=taken.getsockname()[1], out=tmp_path)
