"""Asking a server for JSON, many times and politely: a rate limit, time-outs, retries, and no leaked secrets."""

import base64
import json
import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar
from urllib.parse import SplitResult, quote, quote_plus, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from searchjudge.errors import InputError

T = TypeVar("T")
U = TypeVar("U")
Progress = Callable[[int, int], None]

LARGEST_REPLY = 256 << 20
LONGEST_WAIT = 600
FIRST_BACKOFF = 0.25
PATIENCE_AT_LIMIT = 20  # four retries then outlast a limit per minute
GIVE_UP_AFTER = 20  # failures in a row, and as many again from anywhere in the work


class Failed(Exception):
    """One request gave no whole answer. `again` says that another try might, after `patience` times the usual wait."""

    def __init__(self, reason: str, again: bool = True, patience: int = 1) -> None:
        super().__init__(reason)
        self.again, self.patience = again, patience


def checked_url(url: str, what: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("must be an address that starts with http:// or https://.", subject=what)
    if parts.username or parts.password:
        raise InputError("holds a user name or password. Take it out; secrets come from the environment.", subject=what)
    return url


def _pool(address: SplitResult, settings: Mapping[str, Any]) -> urllib3.PoolManager:
    """Through the proxy that the environment names, unless the host is exempt or is this machine."""
    proxies, is_local = getproxies(), re.fullmatch(r"localhost|127(\.\d+){3}|::1", address.hostname or "")
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or is_local or proxy_bypass(address.netloc):
        return urllib3.PoolManager(**settings)
    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    if parts.scheme not in ("http", "https"):
        raise InputError(
            f"The environment names a {parts.scheme} proxy, but only HTTP proxies work. Exempt the host in NO_PROXY."
        )
    login = parts.username and f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    headers = urllib3.make_headers(proxy_basic_auth=login)
    return urllib3.ProxyManager(
        f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", proxy_headers=headers, **settings
    )


def _pause_asked(response: urllib3.BaseHTTPResponse) -> float | None:
    """In seconds."""
    for header, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", given := response.headers.get(header, "").strip()):
            return float(given) / unit
    try:
        return urllib3.Retry().get_retry_after(response)
    except urllib3.exceptions.InvalidHeader:
        return None


class Client:
    """Safe to use from many threads. It follows no redirect, so a secret goes only where the user sent it."""

    def __init__(
        self,
        concurrency: int,
        rate: float | None,
        timeout: float,
        retries: int,
        secrets: Iterable[str] = (),
        ca_file: str = "",
    ) -> None:
        for option, fits, rule in (
            ("concurrency", 1 <= concurrency <= 256, "from 1 to 256"),
            ("rate", rate is None or rate > 0, "above 0"),
            ("timeout", 0 < timeout < 1e6, "above 0, and under a million seconds"),
            ("retries", retries >= 0, "0 or more"),
        ):
            if not fits:
                raise InputError(f"must be {rule}.", subject=option)
        self.concurrency, self._gap, self._timeout, self._retries = (
            concurrency,
            1 / rate if rate else 0,
            timeout,
            retries,
        )
        if ca_file and not os.path.isfile(ca_file):
            raise InputError(f"The engine's ca_file, {ca_file}, does not exist.", kind="unreadable")
        self._pooling: dict[str, Any] = {
            "maxsize": concurrency,
            "retries": False,
            "timeout": timeout,
            "ca_certs": ca_file or None,
        }
        self._pools: dict[tuple[str, str], urllib3.PoolManager] = {}
        self._lock, self._next_turn, self._stopping = threading.Lock(), 0.0, threading.Event()
        self._own = threading.local()
        spellings = (
            lambda text: text,
            quote_plus,
            lambda text: quote(text, ""),
            lambda text: json.dumps(text)[1:-1],
            lambda text: base64.b64encode(text.encode()).decode(),
        )
        self._secrets = sorted({spell(each) for each in secrets if each for spell in spellings}, key=len, reverse=True)

    def last_milliseconds(self) -> float:
        """How long this thread's last request took, without any wait for its turn."""
        return self._own.milliseconds

    def hidden(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def wait_turn(self) -> None:
        while not self._stopping.is_set():
            with self._lock:
                if (delay := self._next_turn - time.monotonic()) <= 0:
                    self._next_turn = time.monotonic() + self._gap
                    return
            self._stopping.wait(delay)
        raise Failed("stopped", again=False)

    def _pool_for(self, url: str) -> urllib3.PoolManager:
        parts = urlsplit(url)
        with self._lock:
            if (key := (parts.scheme, parts.netloc)) not in self._pools:
                self._pools[key] = _pool(parts, self._pooling)
            return self._pools[key]

    def _send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> tuple[Any, bytes]:
        deadline, data = time.monotonic() + self._timeout, bytearray()
        try:
            response = self._pool_for(url).request(
                method, url, body, headers=headers, redirect=False, preload_content=False
            )
            try:
                while chunk := response.read1(1 << 20):
                    data += chunk
                    if len(data) > LARGEST_REPLY:
                        raise Failed(f"the reply is larger than the limit of {LARGEST_REPLY >> 20} MiB", again=False)
                    if time.monotonic() > deadline:
                        raise Failed(f"the reply took more than {self._timeout:g} s")
            except BaseException:
                response.close()
                raise
            finally:
                response.release_conn()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                reason = str(error).partition("verify failed: ")[2].partition(" (")[0]
                raise InputError(
                    f"The certificate of {self.hidden(urlsplit(url).netloc)} cannot be trusted ({reason}). For a "
                    "private authority, name its certificate in the variable SSL_CERT_FILE or, for an engine, as "
                    "ca_file.",
                    kind="service",
                ) from None
            raise Failed(self.hidden(str(error).rpartition("): ")[2])[:200] or type(error).__name__) from None
        except ValueError:  # the message would quote the header, which may be a secret
            raise InputError(
                "A header or secret holds a line break, or a character that HTTP does not allow."
            ) from None
        return response, bytes(data)

    def ask(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None) -> Any:
        """One try. A fault that every request would meet is an InputError."""
        self.wait_turn()
        started = time.perf_counter()
        response, data = self._send(method, url, headers, body)
        self._own.milliseconds = 1000 * (time.perf_counter() - started)
        if 200 <= response.status < 300 and response.status != 206:
            try:
                return json.loads(data)
            except (ValueError, RecursionError):
                raise Failed("the reply is not complete JSON") from None
        said = f"answered {response.status}: {' '.join(self.hidden(data.decode(errors='replace')).split())[:300]}"
        server = self.hidden(urlsplit(url).netloc)
        if 300 <= response.status < 400:
            raise InputError(
                f"{server} answered {response.status}, a redirect, which is never followed. Give the final address."
            )
        if response.status in (401, 403, 404, 405):
            raise InputError(
                f"{server} {said} Check the "
                f"{'credentials' if response.status < 404 else 'address and the names in it'}."
            )
        if response.status == 429 and b"insufficient_quota" in data:
            raise InputError(f"{server} {said} Once there is quota again, the same command resumes.", kind="service")
        asked = _pause_asked(response)
        pause, patience = asked or 0, PATIENCE_AT_LIMIT if asked is None and response.status == 429 else 1
        if pause > LONGEST_WAIT:
            raise InputError(f"{server} asks to wait {pause:,.0f} s. Run the same command later, and it will resume.")
        with self._lock:  # the pause holds for every thread
            self._next_turn = max(self._next_turn, time.monotonic() + pause)
        raise Failed(
            f"the server {said}", again=response.status in (206, 408, 429) or response.status >= 500, patience=patience
        )

    def _persist(self, work: Callable[[T], None], item: T) -> str | None:
        for attempt in range(self._retries + 1):
            try:
                work(item)
                break
            except Failed as failure:
                if (
                    not failure.again
                    or attempt == self._retries
                    or self._stopping.wait(min(failure.patience * FIRST_BACKOFF * 2**attempt, 30))
                ):
                    return self.hidden(str(failure))
        return None

    def each(self, work: Callable[[T], None], items: list[T], progress: Progress | None = None) -> list[tuple[T, str]]:
        """Do the work for every item, with retries, and return those that failed, with the reason."""
        failures: list[tuple[T, str]] = []
        running: dict[Future[str | None], T] = {}
        started = done = in_a_row = 0
        items, is_shuffled = list(items), False
        with ThreadPoolExecutor(self.concurrency) as threads:
            try:
                while done < len(items):
                    for item in items[started : done + 2 * self.concurrency]:
                        running[threads.submit(self._persist, work, item)], started = item, started + 1
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        item, reason, done = running.pop(future), future.result(), done + 1
                        failures += [] if reason is None else [(item, reason)]
                        in_a_row = 0 if reason is None else in_a_row + 1
                        if in_a_row == GIVE_UP_AFTER and not is_shuffled:  # it may refuse just this stretch
                            items[started:], is_shuffled = random.sample(items[started:], len(items) - started), True
                        if in_a_row == 2 * GIVE_UP_AFTER:
                            raise InputError(
                                f"Gave up after {in_a_row} failures in a row. The last: {reason}. "
                                "Run the same command again to resume."
                            )
                    if progress:
                        progress(done, len(items))
            finally:
                self._stopping.set()
                threads.shutdown(cancel_futures=True)
                for pool in self._pools.values():
                    pool.clear()
        return failures
