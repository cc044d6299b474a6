"""Serves the web client, and turns away requests that come from other sites."""

from http import HTTPStatus
from urllib.parse import urlsplit

from websockets.asyncio.server import ServerConnection
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from agent.paths import WEB_CLIENT

SOCKET_PATH = "/ws"
CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class Pages:
    def __init__(self, host: str) -> None:
        self._hosts = {host, "localhost", "127.0.0.1", "::1"}
        # A fixed table, so that no request can name a path.
        self._files = {
            f"/{path.name}": (path.read_bytes(), CONTENT_TYPES[path.suffix])
            for path in WEB_CLIENT.iterdir()
            if path.suffix in CONTENT_TYPES
        }
        self._files["/"] = self._files["/index.html"]

    def respond(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets the request become a WebSocket."""
        if not self._is_ours(request.headers):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open Harken at the address that it printed.\n")
        path = request.path.partition("?")[0]
        if path == SOCKET_PATH:
            return None
        if path not in self._files:
            return connection.respond(HTTPStatus.NOT_FOUND, "There is no such page.\n")
        body, content_type = self._files[path]
        headers = {"Content-Type": f"{content_type}; charset=utf-8", "Content-Length": str(len(body))}
        return Response(HTTPStatus.OK, "OK", Headers(headers | SECURITY_HEADERS | {"Connection": "close"}), body)

    def _is_ours(self, headers: Headers) -> bool:
        try:
            (host,) = headers.get_all("Host")
            named = urlsplit(f"//{host}").hostname
        except ValueError:
            return False
        return named in self._hosts and all(origin == f"http://{host}" for origin in headers.get_all("Origin"))
