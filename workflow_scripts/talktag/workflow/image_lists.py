"""Lists of a data set's image files, in a form that is quick to read while the DAG is built."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from talktag.files.atomic import atomic

if TYPE_CHECKING:
    import pandas as pd

_STARTED = time.time()
_retried: set[Path] = set()


def write_image_list(subjects: "pd.DataFrame", path: Path | str) -> None:
    """A JSON line of image name, path and URL for each image."""
    with atomic(path) as stream:
        for name in (column.removeprefix("path:") for column in subjects if column.startswith("path:")):
            paths = subjects[f"path:{name}"].tolist()
            urls = subjects[f"url:{name}"].tolist() if f"url:{name}" in subjects else [""] * len(paths)
            stream.writelines(f"{json.dumps([name, *pair])}\n".encode() for pair in zip(paths, urls, strict=True))


def read_image_list(path: Path | str) -> Iterator[list[str]]:
    if Path(path).exists():  # otherwise its rule has yet to run, and so has everything that reads it
        with Path(path).open("rb") as stream:
            yield from map(json.loads, stream)


def retry_earlier_downloads(listed: Path, *finished: Path) -> None:
    """Try once more for the images that an earlier run's download left missing, before deciding what has to run.

    As a job, this would rerun everything downstream on every run for as long as one link is dead.
    """
    if listed in _retried or not all(path.exists() and path.stat().st_mtime < _STARTED for path in finished):
        return
    _retried.add(listed)
    if wanted := {(url, path) for _, path, url in read_image_list(listed) if url and not Path(path).exists()}:
        from talktag.images.download import Downloader

        Downloader(retries=0, silence=5).retry(wanted)
