"""Serving a study's pages."""

import getpass
import logging
import signal
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from typing import Any, Self
from weakref import WeakSet

from waitress.server import create_server

from searchjudge.api.calls import public
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, note, remedy
from searchjudge.study import people, pictures
from searchjudge.study.store import Store
from searchjudge.web.addresses import LOOPBACK, PORT, Address
from searchjudge.web.app import LARGEST_REQUEST, create_app
from searchjudge.web.background import Background
from searchjudge.web.workshop import Opening, Workshop


class _Listener(socket.socket):
    """Waitress serves until its loop is interrupted. This socket interrupts it on request, from inside `accept`."""

    def __init__(self, address: tuple[str, int]) -> None:
        family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(fileno=socket.create_server(address, family=family).detach())
        self.connections, self._interrupted = WeakSet[socket.socket](), False

    def accept(self) -> tuple[socket.socket, Any]:
        if self._interrupted:
            raise SystemExit
        connection, peer = super().accept()
        self.connections.add(connection)
        return connection, peer

    def interrupt(self) -> None:
        self._interrupted = True
        for connection in list(self.connections):  # so that waitress has room to accept one more
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)
        host, port = self.getsockname()[:2]
        socket.create_connection(({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)).close()


def links_only(
    path: FilePath,
    address: Address | None,
    assessors: Sequence[str],
    leads: Sequence[str],
    allow_images: Sequence[str] = (),
) -> tuple[dict[str, str], list[Note]]:
    """Links for a server that runs already. Without an address, they lead to where the study was served last."""
    with Store(path) as study:
        allow_pictures(study, allow_images)
        last = study.setting("address")
        links, notes = invite(study, address or Address(**last or {}), assessors, leads)
    if links and not address and not last:
        notes.append(
            note("caution", f"This study has not been served yet. The links work if it is at {Address().url}.")
        )
    return links, notes


def _listen(study: Store, address: Address) -> _Listener:
    """For any free port, the last one comes first: browsers keep unsent answers by port, and old links name it."""
    if not address.port and (last := study.setting("address")):
        with suppress(OSError):
            return _Listener((address.host, last["port"]))
    try:
        return _Listener((address.host, address.port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {address.host}, port {address.port}: {error.strerror}.",
            remedy("For any free port", port=0),
            kind="option",
        ) from None


def invite(
    study: Store, address: Address, assessors: Sequence[str], leads: Sequence[str]
) -> tuple[dict[str, str], list[Note]]:
    """A link for each name, and a note on each name that someone has already."""
    links, notes = {}, []
    for name in dict.fromkeys([*leads, *assessors]):
        if (known := people.namesake(study, name)) and (known.graded or known.linked):
            outcome = "The new link opens their work" if known.name == name.strip() else f"{name} is another person"
            notes.append(note("caution", f"{known.described()}. {outcome}."))
        links[name] = address.link(people.invite(study, name, lead=name in leads))
    return links, notes


class Server:
    """A study's pages at `url`, with a link in `links` for each name. `judge` and `open_workbench` make one.

    Use a `with` block to serve in the background, or call `run()`.

    >>> pooled = sj.pool({"q": ["a"]}, "study.db")
    >>> with sj.judge("study.db", assessors=["ann"], port=0) as server:
    ...     server.links["ann"].startswith(server.url)
    True
    """

    def __init__(
        self,
        study: Store,
        address: Address,
        assessors: Sequence[str],
        leads: Sequence[str],
        opening: Opening | None = None,
    ) -> None:
        self._study, self._listener = study, _listen(study, address)
        self.port: int = self._listener.getsockname()[1]
        address = replace(address, port=self.port)
        try:
            with study.writing():
                study.configure(address=asdict(address))
                self.links, self.notes = invite(study, address, assessors, leads)
        except InputError:
            self._listener.close()
            raise
        if hosts := pictures.hosts(study):
            self.notes.append(note("assumption", f"The pages load pictures from {', '.join(hosts)}."))
        self.url, self._background = address.url, Background(study.file)
        self.study, self._workshop = study.path, Workshop(study, opening)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._waitress = create_server(
            create_app(study, address, self._background, self._workshop),
            sockets=[self._listener],
            url_prefix=address.prefix,
            threads=12,  # so that a lead's slow requests leave some for the assessors
            connection_limit=500,
            asyncore_use_poll=True,
            max_request_body_size=LARGEST_REQUEST,
            ident="searchjudge",
        )
        self._thread = threading.Thread(target=self._waitress.run, daemon=True)

    def run(self) -> None:
        """Serve until Ctrl-C, a hang-up or a request to terminate."""
        with _until_signalled() as signalled, self:
            while not signalled:
                self._thread.join(0.1)

    def __enter__(self) -> Self:
        self._workshop.start()
        self._thread.start()
        self._background.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._workshop.jobs.cancel()
        self._listener.interrupt()
        self._thread.join()
        self._waitress.close()
        for connection in list(self._listener.connections):
            connection.close()
        self._background.stop()
        self._workshop.stop()
        self._study.close()


@contextmanager
def _until_signalled() -> Iterator[list[int]]:
    """The signals to stop that have come. They raise nothing, so that a second one cannot cut the tidying short."""
    received: list[int] = []
    stopping = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    heeded = [each for each in stopping if signal.getsignal(each) != signal.SIG_IGN]  # as under nohup
    if threading.current_thread() is not threading.main_thread():
        heeded = []
    before = {each: signal.signal(each, lambda number, _: received.append(number)) for each in heeded}
    try:
        yield received
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def allow_pictures(study: Store, hosts: Sequence[str]) -> None:
    if hosts:
        pictures.allow(study, [hosts] if isinstance(hosts, str) else hosts)


@public
def judge(
    study: FilePath,
    *,
    assessors: Sequence[str] = (),
    leads: Sequence[str] = (),
    host: str = LOOPBACK[0],
    port: int = PORT,
    public_url: str | None = None,
    allow_images: Sequence[str] = (),
) -> Server:
    """A server for the judging page, with a new link for each name. Earlier links work until they are revoked.

    study: the file.
    assessors, leads: the names. With none, the local user gets a lead's link, unless only other people have links.
    host: the address to listen on. "0.0.0.0" lets other machines in.
    port: 0 for any free one.
    public_url: the address of a proxy in front of the server.
    allow_images: hosts from which the pages may load the results' pictures. The study remembers them.

    >>> pooled = sj.pool({"q": ["a"]}, "study.db")
    >>> with sj.judge("study.db", assessors=["ann"], leads=["lee"], port=0) as server:
    ...     list(server.links)
    ['lee', 'ann']
    """
    assessors, leads = ([each] if isinstance(each, str) else each for each in (assessors, leads))
    address, opened = Address(host, port, public_url), Store(study)
    linked = {each.name: each.lead for each in people.everyone(opened) if each.linked}
    if not assessors and not leads and (not linked or linked.get(getpass.getuser())):
        leads = [getpass.getuser()]
    try:
        allow_pictures(opened, allow_images)
        return Server(opened, address, assessors, leads)
    except InputError:
        opened.close()
        raise
