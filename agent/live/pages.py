"""Answers plain HTTP, and turns away requests that come from other sites."""

import json
from http import HTTPStatus

from websockets.asyncio.server import ServerConnection
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from agent.live.endpoint import Endpoint
from agent.live.service import Service
from agent.settings.paths import WEB_CLIENT
from agent.study.plan import is_same_secret
from agent.study.recruiting import ADDRESS_PREFIX

PAGE_SOCKET, CONSOLE_SOCKET = "/ws", "/console-ws"
MAX_SOCKETS = 200
CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Permissions-Policy": "camera=(self), microphone=(self), geolocation=()",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",  # Or Back could show the last participant's words.
}


class Pages:
    def __init__(self, endpoint: Endpoint, service: Service) -> None:
        self._endpoint, self._service = endpoint, service
        # A fixed table, so that no request can name a path.
        self._files = {
            f"/{path.relative_to(WEB_CLIENT).as_posix()}": (path.read_bytes(), CONTENT_TYPES[path.suffix])
            for path in WEB_CLIENT.rglob("*")
            if path.suffix in CONTENT_TYPES
        }
        self._files |= {"/": self._files["/index.html"], "/console": self._files["/console.html"]}

    def respond(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets the request become a WebSocket."""
        path, hosts = path_of(request), request.headers.get_all("Host")
        if path == "/health":  # Under any name, as a proxy's check may use one of its own.
            obstacle = self._service.obstacle
            status = HTTPStatus.SERVICE_UNAVAILABLE if obstacle else HTTPStatus.OK
            return _response(status, json.dumps({"status": obstacle or "ready"}).encode(), "application/json")
        if len(hosts) != 1 or not self._endpoint.admits(hosts[0], request.headers.get_all("Origin")):
            return _response(HTTPStatus.FORBIDDEN, b"Open Harken at the address that it printed.\n")
        if path in (PAGE_SOCKET, CONSOLE_SOCKET):
            crowded = len(connection.server.connections) >= MAX_SOCKETS * (2 if path == CONSOLE_SOCKET else 1)
            return _response(HTTPStatus.SERVICE_UNAVAILABLE, b"There are too many connections.\n") if crowded else None
        if path == "/metrics":
            given = "".join(request.headers.get_all("Authorization")).removeprefix("Bearer ")
            if self._endpoint.is_remote and not is_same_secret(given, self._service.console_token):
                return _response(HTTPStatus.UNAUTHORIZED, b"Send the console's token as a bearer token.\n")
            return _response(HTTPStatus.OK, self._service.metrics.text(), "text/plain; version=0.0.4")
        if path.startswith(f"/{ADDRESS_PREFIX}") and path.count("/") == 1:  # The page has the address checked.
            path = "/"
        if path not in self._files:
            return _response(HTTPStatus.NOT_FOUND, b"There is no such page.\n")
        return _response(HTTPStatus.OK, *self._files[path])


def path_of(request: Request) -> str:
    return request.path.partition("?")[0]


def _response(status: HTTPStatus, body: bytes, content_type: str = "text/plain") -> Response:
    headers = {"Content-Type": f"{content_type}; charset=utf-8", "Content-Length": str(len(body))}
    return Response(status, status.phrase, Headers(headers | SECURITY_HEADERS | {"Connection": "close"}), body)
