"""Trying again for the images that are missing since an earlier run's download, before deciding what has to run.

As a job, this would rerun everything downstream on every run for as long as one link is dead.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from talktag.images.download import CONNECTIONS, SLOW_SUFFIX, fetch_image
from talktag.images.lists import files_in, refs_in
from talktag.images.refs import FAILURE_SUFFIX, ImageRef

AFFECTS_RESULTS = False
SLOW_LINKS_REST_SECONDS = 3600
# Once nothing has arrived for this long, a connection that fails leaves the other links to a later run.
PATIENCE_SECONDS = 4.0

_retried: set[Path] = set()


def retry_earlier_downloads(started: float, listed: Path, files: Path, *finished: Path) -> None:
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
