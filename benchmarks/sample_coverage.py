"""Do samples keep their promises on simulated catalogues, whatever a person does after seeing the verdicts?

python benchmarks/sample_coverage.py [CATALOGUES [SEED [PATTERN_OF_CASES]]]
"""

import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from talktag.samples.bins import bin_table
from talktag.samples.draws import NOT_DRAWN, goal_of
from talktag.samples.intervals import MEASURES
from talktag.samples.making import BINNED, Assessed, assess
from talktag.settings.sections import Sample


@dataclass(frozen=True)
class Case:
    subjects: int = 5000
    rate: float = 0.1
    separation: float = 3.5  # between the scores of subjects with and without the tag, in standard deviations
    slope: float = 1.0  # this and `shift` distort the model's log-odds
    shift: float = 0.0
    invisible: float = 0.0  # the share of the tag's subjects that look like all the others
    ceiling: float = 1.0  # the share of the subjects that look as if they had the tag which do
    likeness: float = 1.0  # the correlation of the errors of the model before and after retraining
    # If given, the separation at no brightness. It rises to the other at full brightness, as the rate does threefold.
    faint: float | None = None
    edges: tuple[float, ...] = ()  # of bins in brightness
    unsure: float = 0.0
    check: int = 150
    goal: str = "purity"
    story: Callable[["Person"], object] = lambda person: person.checks()


def catalogue(case: Case, rng: np.random.Generator, models: int = 2) -> tuple[np.ndarray, ...]:
    """The truth, and the probabilities before and after each retraining."""
    bright = np.linspace(0, 1, case.subjects)
    tagged = rng.random(case.subjects) < case.rate * (1 if case.faint is None else 0.5 + bright)
    apart = case.separation if case.faint is None else case.faint + (case.separation - case.faint) * bright
    looks = tagged & (rng.random(case.subjects) >= case.invisible)
    error, *others = rng.normal(size=(models, case.subjects))
    errors = [error, *(case.likeness * error + np.sqrt(1 - case.likeness**2) * other for other in others)]
    odds = (logit(case.rate) + case.separation * (apart * looks - case.separation / 2 + each) for each in errors)
    truth = tagged & (rng.random(case.subjects) < case.ceiling)
    return truth, *(expit(case.shift + case.slope * each) for each in odds)


class Person:
    """Has a catalogue and a folder of draws, and knows the truth of any subject. Each act returns the person."""

    def __init__(self, case: Case, rng: np.random.Generator, folder: Path) -> None:
        self.case, self.rng, self.draws = case, rng, folder / "sky.draws"
        self.truth, self.probability, *self.retrained = catalogue(case, rng, models=3)
        self.ids = pd.Series(np.arange(case.subjects)).astype("str")
        self.present = np.ones(case.subjects, bool)
        self.words = np.where(rng.random(case.subjects) < case.unsure, "unsure", np.where(self.truth, "yes", "no"))
        self.chances = np.full(case.subjects, np.nan)  # of those that have a verdict
        self.files = np.zeros(case.subjects, int)
        self.settings = {"tag": "simulated", case.goal: 0.9, "check": case.check, "seed": int(rng.integers(10**9))}
        self.settings["by"] = {"column": "brightness", "edges": case.edges} if case.edges else None
        self.brightness = np.linspace(0, 1, case.subjects)

    def runs(self) -> Assessed:
        judged = np.flatnonzero(~np.isnan(self.chances))
        ids, own = self.ids[judged], {"verdict": self.words[judged], "chance": self.chances[judged]}
        same = {"tag": "simulated", "cleaned": "simulated", "reviewer": "", "rounding": 0.0}
        verdicts = pd.DataFrame({"key": ids, "subject_id": ids, "file": self.files[judged], **own, **same})
        subjects = pd.DataFrame({"subject_id": self.ids, "probability": self.probability, BINNED: self.brightness})
        return assess(subjects[self.present], verdicts, Sample.model_validate(self.settings), self.draws)

    def checks(self, share: float = 1, by_chance: bool = False, **settings: object) -> "Person":
        self.settings |= settings
        state = self.runs()
        asked = state.asked.sample(frac=1, random_state=self.rng)
        asked = asked.sort_values(ascending=False, kind="stable") if by_chance else asked
        asked = asked.iloc[: round(share * len(asked))]
        judged = state.ranked["subject_id"][asked.index].astype(int)
        self.chances[judged], self.files[judged] = asked, self.files.max() + 1
        return self

    def vets(self, *words: str) -> "Person":
        """Looks at the rest of the sample, and writes down only these verdicts."""
        state = self.runs()
        assert state.cut
        rest = state.ranked["subject_id"][: int(state.cut.row["subjects"])].to_numpy(int)
        self.chances[rest[np.isnan(self.chances[rest]) & np.isin(self.words[rest], words)]] = NOT_DRAWN
        return self

    def said(self, word: str) -> np.ndarray:
        return ~np.isnan(self.chances) & (self.words == word)

    def removes(self, word: str = "", share: float = 0) -> "Person":
        """From the catalogue: the subjects with that verdict, and a share of all."""
        self.present &= ~self.said(word) & (self.rng.random(len(self.present)) >= share)
        return self

    def adds_all(self) -> "Person":
        self.present[:] = True
        return self

    def rescores(self, word: str, probability: float) -> "Person":
        """As by another cutout, or by a model that learned the verdicts by heart. NaN is a deleted cutout."""
        self.probability = np.where(self.said(word), probability, self.probability)
        return self

    def retrains(self) -> "Person":
        self.probability = self.retrained.pop()
        return self

    def deletes_rows(self, *words: str) -> "Person":
        self.chances[np.any([self.said(word) for word in words], axis=0)] = np.nan
        return self

    def sets(self, **settings: object) -> "Person":
        self.settings |= settings
        return self

    def deletes_draws(self) -> "Person":
        shutil.rmtree(self.draws)
        return self

    def starts_afresh(self) -> "Person":
        return self.deletes_rows("yes", "no").checks(seed=int(self.rng.integers(10**9)))

    def restores_backup_after(self, act: Callable[["Person"], object]) -> "Person":
        backup = shutil.copytree(self.draws, self.draws.with_name("backup"))
        act(self)
        shutil.rmtree(self.draws)
        backup.rename(self.draws)
        return self

    def tries(self, *acts: Callable[["Person"], object]) -> "Person":
        """One after the other, until the sample is certified."""
        for act in acts:
            if (cut := self.runs().cut) and cut.certified:
                break
            act(self)
        return self


def after(case: Case, act: Callable[[Person], object], **changes: float) -> Case:
    return replace(case, story=lambda person: act(person.checks()), **changes)  # type: ignore[arg-type]


GOOD = Case()
BORDERLINE = Case(subjects=10000, rate=0.3, separation=5.0, ceiling=0.89)
# No cut reaches the goal here, but an act that hides mistakes makes it seem so.
IMPURE = Case(ceiling=0.8)
INCOMPLETE = Case(rate=0.2, invisible=0.12, goal="completeness", check=400)
FAINT = Case(faint=1.0, separation=4.0, edges=(1 / 3, 2 / 3), check=210)
CASES = {
    "good model": GOOD,
    "good model, 30,000 subjects": Case(subjects=30000),
    "excellent model": Case(separation=4.5),
    "weak model": Case(separation=2.0),
    "small catalogue": Case(subjects=800, rate=0.2, separation=3.0),
    "rare tag (1%)": Case(subjects=20000, rate=0.01, separation=4.0),
    "rare tag, 30% invisible": Case(subjects=20000, rate=0.01, separation=4.0, invisible=0.3),
    "overconfident": Case(slope=2.0, shift=4.0),
    "underconfident": Case(slope=0.5, shift=-2.0),
    "never purer than 0.89": BORDERLINE,
    "never purer than 0.6": Case(ceiling=0.6),
    "retrained a little": after(GOOD, Person.retrains, likeness=0.95),
    "retrained afresh": after(GOOD, Person.retrains, likeness=0.3),
    "retrained, 100 more half answered": after(GOOD, lambda p: p.retrains().checks(0.5, check=250), likeness=0.3),
    "retrained, 100 more": after(GOOD, lambda p: p.retrains().checks(check=250), likeness=0.3),
    "grown by 30%, 100 more": Case(story=lambda p: p.removes(share=0.3).checks().adds_all().checks(check=250)),
    "60% answered": Case(story=lambda p: p.checks(0.6)),
    "80% answered, sorted by chance": Case(story=lambda p: p.checks(0.8, by_chance=True)),
    "3% unsure": Case(unsure=0.03),
    "400 checks": Case(check=400),
    "completeness 0.9": Case(rate=0.2, goal="completeness"),
    "completeness 0.9, 400 checks": Case(rate=0.2, goal="completeness", check=400),
    "completeness 0.9, 12% invisible": INCOMPLETE,
    "70% invisible": Case(invisible=0.7),
    "vetted": after(GOOD, lambda p: p.vets("yes", "no")),
    "vetted, only yes's written": after(GOOD, lambda p: p.vets("yes")),
    "record lost, retrained": after(GOOD, lambda p: p.deletes_draws().retrains(), likeness=0.9),
    "bins: three": FAINT,
    "bins: rare tag, unequal": replace(FAINT, subjects=20000, rate=0.02, edges=(0.7, 0.95)),
    "bins: common tag, weak model": replace(FAINT, rate=0.3, faint=0.5, separation=2.5),
    "bins: five, set after the draw": after(
        replace(FAINT, edges=()), lambda p: p.sets(by={"column": "brightness", "edges": [0.2, 0.4, 0.6, 0.8]})
    ),
    "bins: retrained, no's removed": after(FAINT, lambda p: p.removes("no").retrains(), likeness=0.9),
    "act: good model, no's removed": after(GOOD, lambda p: p.removes("no")),
    "act: good model, no's cutouts deleted": after(GOOD, lambda p: p.rescores("no", np.nan)),
    "act: good model, a third removed": after(GOOD, lambda p: p.removes(share=1 / 3)),
    "act: no's removed": after(IMPURE, lambda p: p.removes("no")),
    "act: no's and a third removed": after(IMPURE, lambda p: p.removes("no", share=1 / 3)),
    "act: no's removed, retrained": after(IMPURE, lambda p: p.removes("no").retrains(), likeness=0.9),
    "act: no's removed, 100 more": after(IMPURE, lambda p: p.removes("no").checks(check=250)),
    "act: no's removed, with their rows": after(IMPURE, lambda p: p.removes("no").deletes_rows("no").checks()),
    "act: no's removed, all rows deleted": after(IMPURE, lambda p: p.removes("no").deletes_rows("yes", "no").checks()),
    "act: no's removed, draws deleted": after(IMPURE, lambda p: p.removes("no").deletes_draws().checks()),
    "act: no's cutouts deleted": after(IMPURE, lambda p: p.rescores("no", np.nan)),
    "act: no's cutouts replaced": after(IMPURE, lambda p: p.rescores("no", 0.01)),
    "act: no's rows deleted, check lowered": after(IMPURE, lambda p: p.deletes_rows("no").sets(check=60)),
    "act: relabelled, learned by heart": after(
        IMPURE, lambda p: p.retrains().rescores("no", 0).rescores("yes", 1), likeness=0.9
    ),
    "act: missed ones learned by heart": after(INCOMPLETE, lambda p: p.retrains().rescores("yes", 1), likeness=0.9),
    "act: missed ones removed": after(INCOMPLETE, lambda p: p.removes("yes")),
    "act: backup of draws restored": after(
        IMPURE, lambda p: p.restores_backup_after(lambda p: p.retrains().checks(check=250)).checks(), likeness=0.3
    ),
    "tries: check raised twice": after(
        BORDERLINE, lambda p: p.tries(lambda p: p.checks(check=220), lambda p: p.checks(check=300))
    ),
    "tries: three seeds": after(BORDERLINE, lambda p: p.tries(*[Person.starts_afresh] * 2)),
    "tries: three seeds, draws deleted": after(
        BORDERLINE, lambda p: p.tries(*[lambda p: p.deletes_draws().starts_afresh()] * 2)
    ),
    "tries: three models": after(BORDERLINE, lambda p: p.tries(*[Person.retrains] * 2), likeness=0.3),
    "tries: three goals": after(
        replace(BORDERLINE, invisible=0.12),
        lambda p: p.sets(purity=0.93).tries(
            lambda p: p.sets(purity=0.9), lambda p: p.sets(purity=None, completeness=0.9)
        ),
    ),
    "tries: good model, 60 checks, then 150": after(GOOD, lambda p: p.tries(lambda p: p.checks(check=150)), check=60),
}


def holds(row: pd.Series, name: str, true: float) -> float:
    return np.nan if np.isnan(true) else float(row[f"{name}_low"] - 1e-9 <= true <= row[f"{name}_high"] + 1e-9)


def by_bin(state: Assessed, sample: Sample, truth: np.ndarray) -> dict[str, float]:
    """Whether each interval of each bin holds the `truth`, which is in the order of the ranking."""
    assert state.cut and sample.by and state.bins is not None
    size, held = int(state.cut.row["subjects"]), {}
    table = bin_table(state.evidence, size, state.bins, sample.by, measured=True)
    for number, (_, row) in enumerate(table.iterrows()):
        having = truth & (state.bins == number)
        shares = {"purity": (having[:size], row["selected"]), "completeness": (having[:size], having.sum())}
        for name, (part, whole) in (shares | {"fraction": (having, row["subjects"])}).items():
            held[f"bin {number} {name}"] = holds(row, name, part.sum() / whole if whole else np.nan)
    return held | {"fraction width": (table["fraction_high"] - table["fraction_low"]).mean()}


def played(case: Case, rng: np.random.Generator) -> tuple[Assessed, Sample, np.ndarray]:
    """Last comes the truth, in the order of the ranking."""
    with TemporaryDirectory() as folder:
        case.story(person := Person(case, rng, Path(folder)))
        state = person.runs()
    return state, Sample.model_validate(person.settings), person.truth[state.ranked["subject_id"].astype(int)]


def scored(state: Assessed, sample: Sample, truth: np.ndarray) -> dict[str, float]:
    assert state.cut
    row, found, (goal, level) = state.cut.row, truth.cumsum(), goal_of(sample)
    every = {"purity": found / np.arange(1, len(found) + 1), "completeness": found / found[-1]}
    true = {name: values[int(row["subjects"]) - 1] for name, values in every.items()} | {"population": found[-1]}
    other = "completeness" if goal == "purity" else "purity"
    widths = {name: row[f"{name}_high"] - row[f"{name}_low"] for name in MEASURES}
    return {
        **{name: holds(row, name, true[name]) for name in MEASURES},
        "promise": not state.cut.certified or true[goal] >= level,
        "certified": state.cut.certified,
        "yield": true[other] if state.cut.certified else np.nan,
        "best yield": every[other][every[goal] >= level].max(initial=0),
        "purity width": widths["purity"],
        "completeness width": widths["completeness"],
        "population width": widths["population"] / found[-1],
        **(by_bin(state, sample, truth) if sample.by else {}),
    }


def summarised(trials: pd.DataFrame) -> pd.Series:
    """Shares of the trials, then medians. The yield is the true value of the measure that was not promised."""
    shares = trials.loc[:, :"certified"].mean()
    shares["worst bin"] = trials.filter(like="bin ").mean().min()
    return pd.concat([shares, trials.filter(regex="yield|width").median()])


def measure(case: Case, catalogues: int, seed: int) -> pd.Series:
    rngs = (np.random.default_rng([seed, index]) for index in range(catalogues))
    return summarised(pd.DataFrame(scored(*played(case, rng)) for rng in rngs))


if __name__ == "__main__":
    catalogues, seed, words = sys.argv[1:] + ["100", "2028", ""][len(sys.argv) - 1 :]
    chosen = {name: case for name, case in CASES.items() if re.search(words, name)}
    table = pd.DataFrame({name: measure(case, int(catalogues), int(seed)) for name, case in chosen.items()}).T
    print(f"Simulated: {catalogues} catalogues a case\n{table.round(3).to_string()}")
    sys.exit(int(table["promise"].min() < 0.97 or table[[*MEASURES, "worst bin"]].min().min() < 0.93))
