"""Which images are usable. A manifest is a list of images that have been checked."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from talktag.files.errors import InputError
from talktag.images.lists import Entry
from talktag.images.refs import ImageRef, Located, Problem

if TYPE_CHECKING:
    import pandas as pd

# Past this share of failures the cause is the configuration, not the odd lost file.
MOST_UNUSABLE = 0.5
SPOT_CHECKS = 200


def check_images(images: Iterable[Located], threads: int = 1) -> list[Located]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda each: each.checked() if isinstance(each, ImageRef) else each, images))


def require_most(checked: Sequence[Located], name: str) -> None:
    unusable = [each for each in checked if isinstance(each, Problem)]
    if len(unusable) > MOST_UNUSABLE * len(checked):
        raise InputError(
            f"images: {len(unusable)} of {len(checked)} {name!r} images tried cannot be used. "
            f"The first is {unusable[0].path or 'empty'} ({unusable[0].reason}). "
            "Check `root` and the image's `path` or `url`."
        )


def spot_check(listed: Iterable[Entry]) -> None:
    """`require_most` on a sample of each image."""
    samples: dict[str, list[Located]] = defaultdict(list)
    seen: Counter[str] = Counter()
    choose = random.Random(0).randrange
    for name, ref in (pair for _, own in listed for pair in own.items() if isinstance(pair[1], ImageRef)):
        seen[name] += 1
        if seen[name] <= SPOT_CHECKS:
            samples[name].append(ref)
        elif (place := choose(seen[name])) < SPOT_CHECKS:
            samples[name][place] = ref
    for name, refs in samples.items():
        require_most(check_images(refs), name)


def problems(checked: Iterable[Entry]) -> "pd.DataFrame":
    import pandas as pd

    rows = (
        (subject_id, name, each.path, each.reason)
        for subject_id, own in checked
        for name, each in own.items()
        if isinstance(each, Problem)
    )
    return pd.DataFrame(rows, columns=["subject_id", "image", "path", "problem"], dtype="str")
