"""Which subjects have a usable image, and the digest of each one's bytes."""

import hashlib
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from talktag.errors import InputError
from talktag.images.pixels import BadImage, check, read_bytes

# Past this share of failures the cause is the configuration, not the odd lost file.
MOST_UNUSABLE = 0.5
SPOT_CHECKS = 200
FAILURE_SUFFIX = ".failed"


def _inspect(path: str) -> tuple[str, str]:
    try:
        if not path:
            raise BadImage("none in the catalogue")
        content = read_bytes(path)
        check(content)
    except BadImage as error:
        failed_download = Path(path + FAILURE_SUFFIX)
        return "", failed_download.read_text() if failed_download.is_file() else str(error)
    return hashlib.sha256(content).hexdigest(), ""


def inspect_images(subject_ids: Sequence[str], paths: Sequence[str], threads: int = 1) -> pd.DataFrame:
    """Columns subject_id, path, and either a `digest` or a `problem`."""
    with ThreadPoolExecutor(threads) as pool:
        found = pd.DataFrame(pool.map(_inspect, paths), columns=["digest", "problem"], dtype="str")
    return pd.DataFrame({"subject_id": list(subject_ids), "path": list(paths)}, dtype="str").join(found)


def require_most(manifest: pd.DataFrame, name: str) -> None:
    unusable = manifest[manifest["problem"] != ""]
    if len(unusable) > MOST_UNUSABLE * len(manifest):
        first = unusable.iloc[0]
        raise InputError(
            f"images: {len(unusable)} of {len(manifest)} {name!r} images tried cannot be used. "
            f"The first is {first['path'] or 'empty'} ({first['problem']}). "
            "Check `root` and the image's `path` or `url`."
        )


def spot_check(listed: Iterable[Sequence[str]]) -> None:
    """`require_most` on a sample of each image's paths, from rows that start with its name and a path."""
    samples: dict[str, list[str]] = defaultdict(list)
    seen: Counter[str] = Counter()
    choose = random.Random(0).randrange
    for name, path, *_ in listed:
        if path:
            seen[name] += 1
            if seen[name] <= SPOT_CHECKS:
                samples[name].append(path)
            elif (place := choose(seen[name])) < SPOT_CHECKS:
                samples[name][place] = path
    for name, paths in samples.items():
        require_most(inspect_images(paths, paths), name)


def problems(manifests: dict[str, pd.DataFrame]) -> pd.DataFrame:
    columns = ["subject_id", "image", "path", "problem"]
    found = [table[table["problem"] != ""].assign(image=name)[columns] for name, table in manifests.items()]
    return pd.concat(found) if found else pd.DataFrame(columns=columns)
