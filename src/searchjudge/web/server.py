"""Serving the judging page."""

import getpass
import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import Any, Self
from urllib.parse import urlsplit

from waitress import wasyncore
from waitress.server import create_server

from searchjudge.errors import InputError
from searchjudge.study.store import Study
from searchjudge.web.app import LARGEST_REQUEST, create_app

PORT = 8765
LOOPBACK = ("127.0.0.1", "localhost", "::1")


def address(host: str, port: int, public_url: str | None) -> str:
    """Where assessors find the page."""
    host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return (public_url or f"http://{host}:{port}").rstrip("/") + "/"


def invite(study: Study, url: str, assessors: Sequence[str], leads: Sequence[str]) -> dict[str, str]:
    """A link for each name. The secret follows a "#", which browsers never send, so no log holds it."""
    return {name: f"{url}#{study.invite(name, lead=name in leads)}" for name in dict.fromkeys([*leads, *assessors])}


class Server:
    """`links` has each invited assessor's link. Call `run()`, or use a `with` block to serve in the background."""

    def __init__(self, path: str | os.PathLike[str], host: str, port: int, public_url: str | None) -> None:
        self.study, self.links = Study(path), dict[str, str]()
        public = urlsplit(public_url or "")
        hosts = {*LOOPBACK, public.hostname or host} if host in LOOPBACK else None
        app = create_app(self.study, hosts, public_url and f"{public.scheme}://{public.netloc}")
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            self.study.close()
            raise InputError(
                f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port."
            ) from None
        self.url = address(host, listener.getsockname()[1], public_url)
        self._channels: dict[int, Any] = {}
        self._server: Any = create_server(
            app,
            self._channels,
            sockets=[listener],
            threads=4,
            connection_limit=500,
            max_request_body_size=LARGEST_REQUEST,
            ident="searchjudge",
        )
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self.run, daemon=True)

    def run(self) -> None:
        """Serve until interrupted."""
        chooser = None
        try:
            while not self._stopping.is_set():
                if chooser is None and self.study.setting("budget"):
                    # A process of its own, so that fitting the model never delays a save. It ends when this one does.
                    chooser = subprocess.Popen(
                        [sys.executable, "-m", "searchjudge.web.chooser", self.study.path], stdin=subprocess.PIPE
                    )
                wasyncore.loop(0.2, True, self._channels, count=5)
        finally:
            self._server.task_dispatcher.shutdown()
            wasyncore.close_all(self._channels)
            if chooser:
                chooser.communicate()
            self.study.close()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()


def judge(
    study: str | os.PathLike[str],
    *,
    assessors: Sequence[str] = (),
    leads: Sequence[str] = (),
    host: str = "127.0.0.1",
    port: int = PORT,
    public_url: str | None = None,
) -> Server:
    """A server for the judging page, with a new link for each name. Earlier links work until they are revoked.

    With no names, the local user gets a lead's link, unless only other people have links.
    public_url: the address of a proxy in front of the server.
    """
    assessors, leads = ([each] if isinstance(each, str) else each for each in (assessors, leads))
    server = Server(study, host, port, public_url)
    linked = {each["name"]: each["lead"] for each in server.study.assessors() if each["linked"]}
    if not assessors and not leads and (not linked or linked.get(getpass.getuser())):
        leads = [getpass.getuser()]
    server.links = invite(server.study, server.url, assessors, leads)
    return server
