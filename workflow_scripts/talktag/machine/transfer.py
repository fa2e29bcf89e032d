"""Saving a URL as a file, whole or not at all, from a server that may be busy, slow or gone."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from threading import Thread, local

import requests
import urllib3

from talktag.machine.disk import atomic

SILENCE_SECONDS = 20.0
# A time-out sees only silence. A trickle is given up after a stretch that brings less than this.
STRETCH_SECONDS, LEAST_BYTES_PER_STRETCH = 60.0, 100_000
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 300
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)

_threads = local()


class TransferFailed(Exception):
    """Gives the cause but never the URL, which may hold a token."""

    seconds = 0.0  # how long the last try took

    def __init__(self, cause: str, passing: bool = False, pause: float = 0) -> None:
        super().__init__(cause)
        self.passing, self.pause = passing, pause


def save_url(
    url: str, path: Path, most_bytes: int, check: Callable[[Path], object] | None = None, retries: int = 3
) -> None:
    """`check` sees the file before it takes its place, and raises TransferFailed to reject it."""
    if not url.lower().startswith(("http://", "https://")):
        raise TransferFailed("only http and https are fetched")
    # Not by urllib3.Retry, which ends with the headers: it would not try again for a body that is cut or trickles.
    for tries in range(retries + 1):
        started = time.monotonic()
        try:
            _Try(url, path, most_bytes, check).watch()
            return
        except TransferFailed as failure:
            failure.seconds = time.monotonic() - started
            if tries == retries or not failure.passing:
                raise
            time.sleep(max(failure.pause, FIRST_PAUSE_SECONDS * 2**tries))


class _Try:
    """Runs in a thread of its own, since nothing can interrupt `requests` while headers trickle in."""

    def __init__(self, url: str, path: Path, most_bytes: int, check: Callable[[Path], object] | None) -> None:
        self.url, self.path, self.most_bytes, self.check = url, path, most_bytes, check
        self.received, self.given_up = 0, False
        self.outcome: Future[None] = Future()

    def watch(self) -> None:
        if not hasattr(_threads, "session"):
            _threads.session = requests.Session()
        Thread(target=self._run, args=(_threads.session,), daemon=True).start()
        before = 0
        while not wait([self.outcome], STRETCH_SECONDS).done:
            if self.received - before < LEAST_BYTES_PER_STRETCH:
                self.given_up = True
                del _threads.session  # the thread that is left behind still uses it
                raise TransferFailed("too slow", passing=True)
            before = self.received
        self.outcome.result()

    def _run(self, session: requests.Session) -> None:
        try:
            with session.get(self.url, timeout=SILENCE_SECONDS, stream=True) as response:
                self._save(response)
            self.outcome.set_result(None)
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            lasting = isinstance(error, ValueError | requests.TooManyRedirects)
            self.outcome.set_exception(TransferFailed(type(error).__name__, passing=not lasting))
        except Exception as error:
            self.outcome.set_exception(error)

    def _save(self, response: requests.Response) -> None:
        if not response.ok:
            pause = 0.0
            with suppress(urllib3.exceptions.InvalidHeader):
                pause = urllib3.Retry(retry_after_max=LONGEST_PAUSE_SECONDS).get_retry_after(response.raw) or 0
            raise TransferFailed(f"HTTP {response.status_code}", response.status_code in PASSING_STATUSES, pause)
        with atomic(self.path) as stream:
            while chunk := response.raw.read1(2**16, decode_content=True):
                self.received += stream.write(chunk)
                if self.given_up:
                    raise TransferFailed("too slow")
                if self.received > self.most_bytes:
                    raise TransferFailed(f"over the limit of {self.most_bytes >> 20:,} MiB")
            stream.flush()
            try:
                if self.check:
                    self.check(Path(stream.name))
            except TransferFailed as failure:
                # Where the server states no length, a cut shows only as damage.
                failure.passing |= "Content-Length" not in response.headers and not response.raw.chunked
                raise
