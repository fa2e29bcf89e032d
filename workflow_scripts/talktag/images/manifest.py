"""Which subjects have a usable image, and the digest of each one's bytes."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from talktag.errors import InputError
from talktag.images.pixels import BadImage, check, read_bytes

# Past this share of failures the cause is the configuration, not the odd lost file.
MOST_UNUSABLE = 0.5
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
            f"images: {len(unusable)} of {len(manifest)} {name!r} images cannot be used. The first, for subject "
            f"{first['subject_id']}, is {first['path'] or 'empty'} ({first['problem']}). "
            "Check `root` and the image's `path` or `url`."
        )


def problems(manifests: dict[str, pd.DataFrame]) -> pd.DataFrame:
    columns = ["subject_id", "image", "path", "problem"]
    found = [table[table["problem"] != ""].assign(image=name)[columns] for name, table in manifests.items()]
    return pd.concat(found) if found else pd.DataFrame(columns=columns)
