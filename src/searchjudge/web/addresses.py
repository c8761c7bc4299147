"""Where a study is served, and the links that lead there."""

import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from searchjudge.errors import InputError, quoted

PORT = 8765
LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Address:
    """`public_url` is that of a proxy in front of the server."""

    host: str = LOOPBACK[0]
    port: int = PORT
    public_url: str | None = None

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            usable = parts.scheme in ("http", "https") and parts.hostname and (parts.port or 1) > 0
        except ValueError:
            usable = False
        if self.public_url is not None and (not usable or parts.query or parts.fragment):
            raise InputError(
                f"is {quoted(self.public_url)}. Write it like https://judge.example.org.", subject="public_url"
            )

    @property
    def url(self) -> str:
        """Where assessors find the page."""
        host = socket.gethostname() if self.host in ("0.0.0.0", "::") else self.host
        own = f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
        return (self.public_url or own).rstrip("/") + "/"

    @property
    def origin(self) -> str:
        """The page's origin, as a browser spells it."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.lower().removesuffix(':443' if parts.scheme == 'https' else ':80')}"

    @property
    def prefix(self) -> str:
        return urlsplit(self.url).path.rstrip("/")

    def answers_to(self, host: str) -> bool:
        """On loopback, a request by any other name comes from a page that has pointed its own name here."""
        return self.host not in LOOPBACK or urlsplit(f"//{host}").hostname in (*LOOPBACK, urlsplit(self.url).hostname)

    def link(self, secret: str) -> str:
        """The secret follows a "#", which browsers never send, so no log holds it."""
        return f"{self.url}#{secret}"
