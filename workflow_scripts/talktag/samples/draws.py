"""Which subjects to check, and the record of every draw and every try.

Arrays have an entry per subject, in order of falling probability. A draw is such an array of chances: it holds the
subjects whose permanent random number is below their chance, so that draws overlap as far as they can.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.errors import InputError
from talktag.files.outputs import Writer, read_json
from talktag.labels.names import normalise, recorded_as
from talktag.machine.digests import text_digest
from talktag.settings.sections import Sample

# The shares of a draw for the likely subjects, for those just below them, and for the whole catalogue alike.
SHARES = {"purity": (0.54, 0.2, 0.26), "completeness": (0.1, 0.3, 0.6)}
# A lost record may be of a draw that was made with these.
EARLIER_SHARES = (0.5, 0.32, 0.18)
# With bins, this part of a draw is split among them, and shared out within each as for completeness.
FOR_BINS = 0.5
# A bin of this many subjects needs half the checks of a large one, since each check also settles a part of it.
SMALL_BIN = 100
# Chances that agree this closely are the same: a check file gives six digits.
TOLERANCE = 1e-4
# Covers the names and columns of the records, the order of their rows, and how `random_numbers` are made.
FORMAT = 1
# The chance of a subject that is judged to vet a sample. Its verdict stands for no other subject, and trains nothing.
NOT_DRAWN = 0.0


def goal_of(sample: Sample) -> tuple[str, float]:
    """The measure to promise, and its level."""
    return ("purity", sample.purity) if sample.purity else ("completeness", sample.completeness or 0)


def random_numbers(keys: pd.Series, tag: str, seed: int) -> np.ndarray:
    salt = text_digest(f"{seed} {recorded_as(tag)}")[:16]
    return (pd.util.hash_array(keys.to_numpy(object), hash_key=salt, categorize=False) + 0.5) / 2.0**64


def ranks(probability: np.ndarray) -> np.ndarray:
    """How many subjects are at least as likely as each."""
    return np.searchsorted(-probability, -probability, side="right")


def expected_size(probability: np.ndarray, sample: Sample) -> int:
    """Of the sample, if the probabilities were right."""
    if not len(found := probability.cumsum()):
        return 0
    goal, level = goal_of(sample)
    if goal == "purity":
        size = int((found >= level * np.arange(1, len(found) + 1)).sum())
    else:
        size = 1 + int(np.searchsorted(found, level * found[-1]))
    return size and int((probability >= probability[size - 1]).sum())


def priorities(
    probability: np.ndarray, sample: Sample, bins: np.ndarray | None = None, shares: Sequence[float] = ()
) -> np.ndarray:
    """What chances are in proportion to. `bins` has the number of each subject's bin."""
    fewest = expected_size(probability, sample) if sample.purity else 0
    priority = _shared_out(probability, shares or SHARES[goal_of(sample)[0]], fewest)
    if bins is None or bins.min() == bins.max():
        return priority
    sizes = np.bincount(bins)
    parts = sizes / (sizes + SMALL_BIN)
    priority *= 1 - FOR_BINS
    for number in np.flatnonzero(sizes):
        own = _shared_out(probability[bins == number], SHARES["completeness"])
        priority[bins == number] += FOR_BINS * parts[number] / parts.sum() * own
    return priority


def _shared_out(probability: np.ndarray, shares: Sequence[float], fewest_likely: int = 0) -> np.ndarray:
    """Even among the likely subjects, falling below them, and never zero."""
    rank = ranks(probability)
    # This count of likely subjects hardly changes if a model scales its probabilities down, or has a long faint tail.
    strength = (probability / probability[0] if probability[0] else np.ones(len(rank))) ** 3
    likely = max(strength.sum() ** 2 / np.square(strength).sum(), rank[0], fewest_likely)
    parts: tuple[np.ndarray, ...] = (rank <= likely, np.minimum(1, likely / rank) ** 2, np.ones(len(rank)))
    return np.sum([share * part / part.sum() for share, part in zip(shares, parts, strict=True)], axis=0)


def next_draw(priority: np.ndarray, random: np.ndarray, checked: np.ndarray, count: int) -> np.ndarray:
    """The sequential Poisson draw that holds `count` subjects besides those that are `checked`."""
    waiting = np.delete(random / priority, checked)
    if count >= len(waiting):
        return np.ones(len(priority))
    last_in, first_out = np.partition(waiting, [count - 1, count])[count - 1 : count + 1]
    return np.minimum(1, priority * (last_in + first_out) / 2)


@dataclass(frozen=True)
class Draw:
    seed: int
    random: np.ndarray
    chances: np.ndarray  # 0 for a subject that joined later
    ranks: np.ndarray  # the places that the subjects had then, or -1
    unknown: pd.DataFrame  # by that place, the `random` and `chance` of those that have left and have no verdict

    @cached_property
    def holds(self) -> np.ndarray:
        return self.random < self.chances

    @cached_property
    def left(self) -> pd.DataFrame:
        """Those of the `unknown` that were drawn."""
        return self.unknown[self.unknown["random"] < self.unknown["chance"]]


class Records:
    """A tag's draws, in a folder for each seed, which only grows. Subjects go by their random number.

    A verdicts file has the chances of the drawn subjects only. Honest bounds also need those of the others, and the
    order in which all stood, which the catalogue stops showing once it is edited or the model is retrained.
    """

    def __init__(self, folder: Path, tag: str, keys: pd.Series, read_only: bool = False) -> None:
        """`keys` are those of the catalogue, and then those of any other subjects that have a verdict."""
        self.folder, self.tag, self.keys, self.read_only = folder, recorded_as(tag), keys, read_only
        self._random: dict[int, np.ndarray] = {}
        _check_format(folder / "format.json")
        found = (re.fullmatch(rf"{self.tag}-(-?\d+)", path.name) for path in folder.glob("*"))
        self.seeds = sorted(int(each[1]) for each in found if each)
        self.draws = [self._read(seed, path) for seed in self.seeds for path in self._files(seed)]

    def random(self, seed: int) -> np.ndarray:
        if seed not in self._random:
            self._random[seed] = random_numbers(self.keys, self.tag, seed)
        return self._random[seed]

    def new(self, seed: int, chances: np.ndarray) -> Draw:
        """From the chances of the catalogue's subjects."""
        ranks = np.r_[np.arange(len(chances)), np.full(len(self.keys) - len(chances), -1)]
        nobody = pd.DataFrame({"random": [], "chance": []}, dtype=float)
        return Draw(seed, self.random(seed), np.where(ranks >= 0, chances[ranks], 0), ranks, nobody)

    def add(self, draw: Draw) -> None:
        if any(each.seed == draw.seed and np.allclose(draw.chances, each.chances, TOLERANCE, 0) for each in self.draws):
            return
        if not self.read_only:
            number = 1 + max((int(path.stem) for path in self._files(draw.seed)), default=0)
            record = pd.DataFrame({"random": draw.random, "chance": draw.chances})[draw.ranks >= 0]
            Writer().json({"format": FORMAT}, self.folder / "format.json")
            Writer().table(record, self.folder / f"{self.tag}-{draw.seed}/{number:04}.parquet")
        self.draws.append(draw)

    def _files(self, seed: int) -> list[Path]:
        return sorted(self.folder.glob(f"{self.tag}-{seed}/[0-9][0-9][0-9][0-9].parquet"))

    def _read(self, seed: int, path: Path) -> Draw:
        try:
            record = pd.read_parquet(path)[["random", "chance"]].drop_duplicates("random", ignore_index=True)
        except (ValueError, KeyError, OSError) as error:
            raise InputError(f"{path}: is not a readable record of a draw. Restore it from a copy.") from error
        ranks = pd.Index(record["random"]).get_indexer(pd.Index(self.random(seed)))
        chances = np.where(ranks >= 0, record["chance"].to_numpy()[ranks], 0)
        return Draw(seed, self.random(seed), chances, ranks, record[~record.index.isin(ranks)])


def _check_format(path: Path) -> None:
    """A folder that does not say is of format 1."""
    try:
        stated = read_json(path)["format"] if path.exists() else 1
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: is damaged. Restore it from a copy.") from error
    if stated != FORMAT:
        raise InputError(f"{path}: these draws are of format {stated}, and this talktag reads {FORMAT}. Upgrade it.")


class Try:
    """One attempt to certify: a goal, a ranking and the drawn subjects. Its `number` counts the failures before it.

    The record lies beside the draws, so that restoring or deleting those does not forget it.
    """

    def __init__(self, draws: Path, sample: Sample, keys: pd.Series, drawn: np.ndarray, at_least: int = 0) -> None:
        self.path = draws.with_suffix(".tries") / f"{normalise(sample.tag)}.json"
        ranking = pd.util.hash_array(keys.to_numpy(object), categorize=False)
        digest = hashlib.sha256(ranking.tobytes() + np.sort(drawn).tobytes()).hexdigest()
        self.name = f"{goal_of(sample)[0]} {digest[:16]}"
        try:
            self._all = read_json(self.path) if self.path.exists() else {}
            before = [each["number"] + (each["outcome"] != "certified") for each in self._all.values()]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{self.path}: is damaged. Restore it from a copy.") from error
        self._own = self._all.get(self.name, {"number": max([at_least, *before]), "outcome": ""})
        self.number: int = self._own["number"]

    def record(self, certified: bool, finished: bool) -> None:
        """A failure stays one, even if a lower level is then certified."""
        outcome = "certified" if certified else "failed" if finished else "unfinished"
        if self._own["outcome"] not in (outcome, "failed"):
            Writer().json(self._all | {self.name: {"number": self.number, "outcome": outcome}}, self.path)
