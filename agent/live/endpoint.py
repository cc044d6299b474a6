"""Where the server can be reached from, and the safeguards that it then needs."""

import errno
import ipaddress
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from agent.settings.schema import ServerSettings
from agent.study.plan import Study

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
DEFAULT_PORTS = {"http": 80, "https": 443}
REMOTE_DOC = "docs/remote.md"


@dataclass(frozen=True)
class Endpoint:
    address: str
    is_remote: bool = False
    public_url: str = ""
    tls: ssl.SSLContext | None = None
    media_address: str | None = None  # None is all of the machine's.

    @classmethod
    def check(cls, host: str, settings: ServerSettings, out: Path) -> "Endpoint":
        address, public = _ip_address(host, "--host"), settings.public_url
        if public and not (origin_of(public) or "").startswith("https://"):
            raise ValueError(f"server.public_url {public} would be unencrypted or is no address; write https://NAME")
        is_remote = not address.is_loopback or bool(public) or settings.behind_proxy
        if is_remote and not (settings.certificate or settings.behind_proxy):
            raise ValueError(
                f"serving at {public or host} would send interviews over the network unencrypted; set "
                f"server.certificate (`harken certificate` makes one) or server.behind_proxy, as in {REMOTE_DOC}"
            )
        if not public and (settings.behind_proxy or address.is_unspecified):
            raise ValueError("Harken cannot tell what address participants will open; set server.public_url")
        if is_remote and not Study.exists(out):
            raise ValueError(
                "anyone on the network could begin an interview; make one-time links with "
                f"`harken study create {out} --participants N`"
            )
        # Even a browser on this machine sends WebRTC from a network address, and may not send it to loopback.
        media: str | None = None if address.is_unspecified or address.is_loopback else str(address)
        if settings.media_address:
            media = str(_ip_address(settings.media_address, "server.media_address"))
        return cls(str(address), is_remote, public.rstrip("/") + "/" * bool(public), _tls(settings), media)

    def url(self, port: int) -> str:
        return self.public_url or f"{self.scheme}://{in_url(self.address)}:{port}/"

    @property
    def scheme(self) -> str:
        return "https" if self.tls else "http"

    def admits(self, host: str, origins: list[str]) -> bool:
        """Another site's page sends its own Origin, or, if its name points here, its own Host."""
        public, direct = origin_of(self.public_url), origin_of(f"{self.scheme}://{host}")
        name = urlsplit(direct).hostname if direct else None
        if not name or name not in (*LOOPBACK_NAMES, self.address, urlsplit(self.public_url).hostname):
            return False
        is_private = self.tls or not self.is_remote or name in LOOPBACK_NAMES
        ours = {public, direct if is_private else None} - {None}
        return all(origin_of(origin) in ours for origin in origins)

    def listen(self, port: int) -> socket.socket:
        try:
            family = socket.AF_INET6 if ":" in self.address else socket.AF_INET
            return socket.create_server((self.address, port), family=family)
        except (OSError, OverflowError) as error:
            if getattr(error, "errno", None) == errno.EADDRNOTAVAIL:
                raise ValueError(f"--host {self.address} is not an address of this machine; check it") from error
            raise ValueError(f"port {port} is in use or not allowed; choose another with --port") from error

    def check_media(self) -> None:
        address = self.media_address or ""
        try:
            with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as probe:
                probe.bind((address, 0))
        except OSError as error:
            raise ValueError(
                f"no UDP port opens on {address or 'this machine'} ({error.strerror}); check server.media_address"
            ) from error


def origin_of(url: str) -> str | None:
    """With its port spelt out. None if it is no web address."""
    try:
        parts = urlsplit(url)
        port = parts.port or DEFAULT_PORTS[parts.scheme]
    except (ValueError, KeyError):
        return None
    return f"{parts.scheme}://{in_url(parts.hostname)}:{port}" if parts.hostname and "@" not in parts.netloc else None


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _ip_address(host: str, name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        return ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise ValueError(f"{name} {host} is not an IP address; give one, and a name in server.public_url") from None


def _tls(settings: ServerSettings) -> ssl.SSLContext | None:
    if not settings.certificate:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.certificate, settings.key or None, password=b"")
    except OSError as error:
        raise ValueError(
            f"server.certificate {settings.certificate} cannot be used ({error.strerror}); "
            "it and server.key must be PEM files that match, with no password"
        ) from error
    return context
