"""Seconds to save a verdict among many simulated ones: python benchmarks/review_saves.py WORK_FOLDER [COUNT]"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from talktag.labels.verdict_files import SAVE, journal_of
from talktag.review.verdicts import VerdictBook


def measure(what: str, *steps: Callable[[], object]) -> None:
    took = []
    for step in steps:
        start = np.array([time.perf_counter(), time.process_time()])
        step()
        took.append(np.array([time.perf_counter(), time.process_time()]) - start)
    print("{:44}{:7.3f} s, {:.3f} s of CPU".format(what, *np.median(took, axis=0)))


def as_the_page_left_them(path: Path, ids: list[str]) -> None:
    times = pd.date_range("2024-01-01", periods=len(ids), freq="s").strftime("%Y-%m-%dT%H:%M:%S.000Z")
    rows = pd.DataFrame({"subject_id": ids, "tag": "bent", "verdict": np.resize(["yes", "no", "no"], len(ids))})
    rows = rows.assign(reviewer="", at=times, chance="")
    rows.assign(**{f"{SAVE}{len(ids)}": ""}).to_csv(path, index=False)
    journal_of(path).write_text(json.dumps(rows.assign(save=(rows.index + 1).astype(str)).to_dict("records")))


if __name__ == "__main__":
    count = int(sys.argv[2]) if sys.argv[2:] else 50_000
    ids = [f"J{number:08}" for number in range(2 * count)]
    with TemporaryDirectory(dir=sys.argv[1]) as folder:
        as_the_page_left_them(path := Path(folder, "survey.csv"), ids[:count])
        book, other, times = (
            VerdictBook(path, [], "utf-8", "", ids),
            VerdictBook(path, [], "utf-8", "", ids),
            list[str](),
        )

        def giving(by: VerdictBook, place: int) -> Callable[[], object]:
            return lambda: times.append(by.give({ids[count + place]: None}, "bent", "yes"))

        measure("Reading them when the page opens", lambda: book.on("bent"))
        measure("The first save", giving(book, 0))
        measure("A later save (median of 20)", *(giving(book, place) for place in range(1, 21)))
        measure("An undo", lambda: book.take_back([ids[count + 20]], times[20]))
        measure("The lists after a save, in the background", lambda: book.on("bent"))
        giving(other, 21)()
        measure(
            "Two servers in turn (median of 10)", *(giving((book, other)[each % 2], each) for each in range(22, 32))
        )
