"""A sample's summary: its status, a sentence for a paper, and the header of its FITS table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from talktag.errors import sample as some
from talktag.files.columns import Column
from talktag.files.topcat import write_fits_table
from talktag.samples.counts import GONE, Evidence
from talktag.samples.draws import goal_of
from talktag.samples.evidence import Gathered
from talktag.samples.intervals import vetted_completeness
from talktag.settings.sections import Sample

# Up to this share they are no cause for doubt, and only the sentence counts them.
USUALLY_UNFAMILIAR = 0.05
OFF_RECORD = "verdicts are from a draw that is not on record"
KEYWORDS = {
    "tag": "TAG",
    "threshold": "THRESH",
    "checked": "CHECKED",
    "goal": "GOAL",
    "level": "LEVEL",
    **{
        f"{name}{end}": f"{keyword}{suffix}"
        for name, keyword in {"purity": "PURE", "completeness": "COMPL", "population": "POP"}.items()
        for end, suffix in {"": "", "_low": "_LO", "_high": "_HI"}.items()
    },
    "unvetted": "UNVETTED",
    "status": "STATUS",
    "simulated": "SIMULATE",
}


@dataclass(frozen=True)
class Outcome:
    sample: Sample
    catalogue: int
    unfamiliar: int
    subjects: int
    threshold: float
    checked: int
    waiting: int  # rows of the check file
    needed: int | None  # further checks: 0 if the sample is certified, and None if it cannot be
    estimates: pd.Series  # NaN until the verdicts support them
    vetted: int  # subjects of the catalogue that were judged to have the tag
    unvetted: int  # subjects of the sample that have no verdict

    @property
    def measured(self) -> bool:
        return bool(self.estimates.notna().any())

    @property
    def can_be_vetted(self) -> bool:
        """Until the draw is answered, the cut may move."""
        return self.measured and not self.waiting

    def row(self, notes: Sequence[str]) -> pd.DataFrame:
        sample, (goal, level) = self.sample, goal_of(self.sample)
        if sample.vet and self.can_be_vetted and self.unvetted:
            notes = [f"{self.unvetted:,} subjects are left to vet, listed in {sample.stem}.check.csv", *notes]
        cells = {"tag": sample.tag, "subjects": self.subjects, "threshold": self.threshold, "checked": self.checked}
        cells |= {str(name): value for name, value in self.estimates.items()}
        cells |= {"status": "; ".join([self._status(), *notes]), "goal": goal, "level": level}
        cells |= {"checks_needed": self.needed, "sentence": self._sentence()}
        cells |= {"unvetted": self.unvetted, "vetted": self.vetted, **vetted_completeness(self.vetted, self.estimates)}
        return pd.DataFrame([cells]).astype({"checks_needed": "Int64"})

    def _status(self) -> str:
        sample, (goal, level) = self.sample, goal_of(self.sample)
        if self.needed == 0:
            loose = goal == "completeness" and self.subjects > 2 * self.estimates["population"]
            if loose and self.checked < self.catalogue:
                return "certified; more checks may give a smaller, purer sample"
            return "certified"
        if self.waiting:
            return f"provisional: needs {self.waiting} more checks, listed in {sample.stem}.check.csv"
        best = ""
        if self.measured and goal == "purity":
            best = f"; the best that can be promised now is {_down(self.estimates['purity_low']):.2f}"
        if self.needed is None:
            return f"unreachable: more checks are unlikely to certify a {goal} of {level:g}{best}"
        return f"provisional: needs about {self.needed} more checks, so set `check: {self.checked + self.needed}`{best}"

    def _sentence(self) -> str:
        if not self.measured:
            return ""
        tag, found = self.sample.tag, self.estimates
        low, estimate, high = (found[f"population{end}"] for end in ("_low", "", "_high"))
        shares = [f"{name} of {_quoted(found, name)}" for name in ("purity", "completeness") if pd.notna(found[name])]
        vetting = ""
        if self.vetted and not self.unvetted:
            complete = _quoted(pd.Series(vetted_completeness(self.vetted, found)), "vetted_completeness")
            vetting = (
                f" We inspected every subject of the sample, and list the {self.vetted:,} that we confirmed in it or"
                f" outside it; that list has a completeness of {complete}."
            )
        apart = f", except any of the {self.unfamiliar:,} whose images are unusable or unlike those in training"
        apart = apart if self.unfamiliar else ""
        return (
            f"We selected the {self.subjects:,} of {self.catalogue:,} subjects with a probability of at least "
            f'{self.threshold:.6g} of being "{tag}"{apart}; from {self.checked:,} subjects drawn at random with known '
            f"chances and inspected, we estimate a {' and a '.join(shares)} for this sample, and {estimate:,.0f} "
            f"({low:,.0f} to {high:,.0f}) such subjects in the whole catalogue (ranges are 95% confidence intervals)."
            f"{vetting}"
        )


def doubts(evidence: Evidence, found: Gathered, disputed: Sequence[str]) -> list[str]:
    gone, given = evidence.places == GONE, evidence.verdicts != ""
    unfamiliar = evidence.unfamiliar * (evidence.unfamiliar > USUALLY_UNFAMILIAR * len(evidence.probability))
    counted = (
        ((evidence.verdicts == "unsure").sum(), "unsure verdicts widen the intervals"),
        (len(disputed), f"subjects divide the reviewers, such as {some(disputed, 3)}"),
        (evidence.beyond_reach * given.any(), "subjects joined the catalogue after the draw"),
        ((gone & given).sum(), "checked subjects are not in the catalogue now, and still stand for others"),
        ((gone & ~given).sum(), "drawn subjects left the catalogue without a verdict, and count as unsure"),
        (found.strangers, "verdicts are on subjects that are in no draw and not in the catalogue, and are left out"),
        (found.unrecorded, f"{OFF_RECORD}, and count only for their own subjects until its folder is restored"),
        (given.sum() * found.off_record, f"{OFF_RECORD}, so the intervals are wide until its folder is restored"),
        (unfamiliar, "unfamiliar or unscored subjects are in no sample, but count in the population"),
    )
    notes = [f"{count:,} {text}" for count, text in counted if count]
    notes += ["the record of a draw was missing, and was made again"] * found.restored
    return notes + [f"this is try {evidence.failed_tries + 1}, so its test is stricter"] * bool(evidence.failed_tries)


def short_line(row: pd.Series) -> str:
    shares = "".join(f", {name} {row[name]:.2f}" for name in ("purity", "completeness") if pd.notna(row[name]))
    return f"{row['tag']}: {row['subjects']:,} subjects{shares}; {row['status']}"


def of_vetted_list(summary: pd.Series) -> pd.Series:
    """What the header of the vetted list states. Its completeness is its own, and not the sample's."""
    kept = summary.filter(regex="^(tag|threshold|checked|population.*|unvetted|simulated)$")
    return pd.concat(
        [kept, summary.filter(like="vetted_completeness").rename(lambda name: name.removeprefix("vetted_"))]
    )


def write_sample(subjects: pd.DataFrame, summary: pd.Series, path: Path | str, about: Sequence[Column] = ()) -> None:
    stated = {name: summary[name] for name in summary.dropna().index if name in KEYWORDS}
    cards = [(KEYWORDS[name], value, "" if isinstance(value, str) else name) for name, value in stated.items()]
    write_fits_table(lambda: [subjects], path, cards, about)


def _quoted(found: pd.Series, name: str) -> str:
    low, high = found[f"{name}_low"], found[f"{name}_high"]
    return f"{found[name]:.2f}" + f" ({_down(low):.2f} to {_up(high):.2f})" * bool(low < high)


def _down(share: float) -> float:
    """Bounds are rounded outward."""
    return math.floor(round(100 * share, 6)) / 100


def _up(share: float) -> float:
    return math.ceil(round(100 * share, 6)) / 100
