"""Fetching a catalogue's image URLs, each of them once, and trying again in a later run for those that are missing."""

import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from talktag.errors import InputError
from talktag.images.lists import entries, files_in, refs_in
from talktag.images.refs import FAILURE_SUFFIX, BadImage, ImageRef, check, read_bytes
from talktag.images.sources import public_url
from talktag.machine.digests import text_digest
from talktag.machine.disk import atomic
from talktag.machine.transfer import TransferFailed, save_url
from talktag.settings import limits

CONNECTIONS = 8
URLS_PER_ROUND = 1000
SAMPLED_URLS = 64
# A file with this suffix marks a link whose last try took longer than this to fail.
SLOW_SUFFIX, SLOW_SECONDS = ".slow", 3.0

log = logging.getLogger(__name__)

SLOW_LINKS_REST_SECONDS = 3600
# Once nothing has arrived for this long, a connection that fails leaves the other links to a later run.
PATIENCE_SECONDS = 4.0


def download_listed(listed: Path | str) -> int:
    """Fetch the images that are not there yet, and count the failures. A wrong template stops it early."""
    failed: dict[ImageRef, str] = {}

    def fetch_all(refs: list[ImageRef]) -> None:
        untried = [ref for ref in refs if ref not in failed]
        for ref, failure in zip(untried, pool.map(fetch_image, untried), strict=True):
            if failure:
                failed[ref] = _problem(ref, failure)
                log.warning("%s", failed[ref])

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        for name in next(entries(listed), ("", {}))[1]:
            fetch_all(sample := _sample(refs_in(listed, name)))
            if sum(ref in failed for ref in sample) == SAMPLED_URLS:
                raise InputError(
                    f"images: all {SAMPLED_URLS} {name!r} links tried, from all over the catalogue, failed. For one, "
                    f"{failed[sample[0]]}. Check the image's `url` and the network."
                )
        for refs in _rounds(refs_in(listed)):
            fetch_all(refs)
    return len(failed)


def fetch_image(ref: ImageRef, retries: int = 3) -> TransferFailed | None:
    if Path(ref.path).exists():
        return None
    note, slow = Path(ref.path + FAILURE_SUFFIX), Path(ref.path + SLOW_SUFFIX)
    slow.unlink(missing_ok=True)
    try:
        save_url(ref.url, Path(ref.path), limits.IMAGE_BYTES, _require_image, retries)
    except TransferFailed as failure:
        with atomic(note) as stream:
            stream.write(_problem(ref, failure).encode())
        if failure.seconds > SLOW_SECONDS:
            slow.touch()
        return failure
    note.unlink(missing_ok=True)
    return None


def _require_image(path: Path) -> None:
    """Or an error page would be kept for good."""
    try:
        check(read_bytes(path))
    except BadImage as error:
        raise TransferFailed(str(error)) from error


def _problem(ref: ImageRef, failure: TransferFailed) -> str:
    return f"download of {public_url(ref.url)} failed: {failure}"


def _rounds(refs: Iterable[ImageRef]) -> Iterator[list[ImageRef]]:
    """A survey's list need not fit in memory."""
    remote = (ref for ref in refs if ref.url)
    while batch := list(dict.fromkeys(islice(remote, URLS_PER_ROUND))):
        yield batch


def _sample(refs: Iterable[ImageRef]) -> list[ImageRef]:
    """Distinct links, whatever their place in the catalogue."""
    sample: list[ImageRef] = []
    for batch in _rounds(refs):
        sample = sorted({*sample, *batch}, key=lambda ref: text_digest(ref.url))[:SAMPLED_URLS]
    return sample


_retried: set[Path] = set()


def retry_earlier_downloads(started: float, listed: Path, files: Path, *finished: Path) -> None:
    """Before a run is planned. As a job, it would rerun everything downstream for as long as one link is dead."""
    if listed in _retried or not all(path.exists() and path.stat().st_mtime < started for path in finished):
        return
    _retried.add(listed)
    absent = {path for path in files_in(files) if not os.access(path, os.F_OK)}
    if absent and (missing := {ref for ref in refs_in(listed) if ref.url and ref.path in absent}):
        retry_missing(missing)


def retry_missing(missing: set[ImageRef]) -> None:
    evicted, quick, slow = [], [], []
    for ref in sorted(missing, key=lambda ref: _noted_at(ref, FAILURE_SUFFIX)):
        if not _noted_at(ref, FAILURE_SUFFIX):
            evicted.append(ref)
        elif not (failed_slowly_at := _noted_at(ref, SLOW_SUFFIX)):
            quick.append(ref)
        elif time.time() - failed_slowly_at > SLOW_LINKS_REST_SECONDS:
            slow.append(ref)
    if due := len(evicted) + len(quick) + len(slow):
        _say(f"trying again for {due} of {len(missing)} images that are not in the cache")
    outcomes = _fetch_while_it_pays(evicted, 3) + _fetch_while_it_pays(quick, 0) + _fetch_while_it_pays(slow, 0)
    untried = len(missing) - len(outcomes)
    later = f", {untried} wait for a later run (`--forcerun download_images` tries them now)" if untried else ""
    _say(f"missing images: {outcomes.count(True)} arrived, {outcomes.count(False)} failed again{later}")


def _fetch_while_it_pays(refs: list[ImageRef], retries: int) -> list[bool]:
    """For each link that was tried, whether its image arrived."""
    waiting, outcomes, last_arrival = iter(refs), [], time.monotonic()

    def work(_: int) -> None:
        nonlocal last_arrival
        for ref in waiting:
            outcomes.append(arrived := fetch_image(ref, retries) is None)
            if arrived:
                last_arrival = time.monotonic()
            elif time.monotonic() - last_arrival > PATIENCE_SECONDS:
                return

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        try:
            list(pool.map(work, range(CONNECTIONS)))
        finally:
            list(waiting)  # or Ctrl-C would wait for them all
    return outcomes


def _noted_at(ref: ImageRef, suffix: str) -> float:
    try:
        return Path(ref.path + suffix).stat().st_mtime
    except FileNotFoundError:
        return 0


def _say(message: str) -> None:
    print(f"talktag: {message}", file=sys.stderr, flush=True)
