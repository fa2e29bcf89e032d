"""Labels from people's verdicts, one subject and tag at a time."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from talktag.errors import InputError
from talktag.labels.names import normalise
from talktag.labels.source import LabelSource, Reading
from talktag.machine.digests import text_digest
from talktag.settings.sections import WILDCARD, TagNames

if TYPE_CHECKING:
    import pandas as pd


class Verdicts(LabelSource):
    """Known by what it teaches rather than by its files, so that answering a sample's draw retrains nothing."""

    name, rank, positive_only = "verdict", 2, False

    paths: list[str]
    encoding: str
    own: str  # the file that the review page writes
    tags: list[str]  # those on which its verdicts are read
    meant: dict[str, str]  # the name for each plural or misspelling among their tags
    count: int  # of the rows that there were when the run was planned
    digest: str

    @classmethod
    def among(
        cls,
        paths: Sequence[Path],
        encoding: str,
        own: Path | str = "",
        spellings: Sequence[str] = (),
        known: TagNames | None = None,
    ) -> "Verdicts | None":
        """With the targets' `spellings`, exploring other tags on the review page changes nothing."""
        if not paths:
            return None
        from talktag.labels.verdict_files import meaning_among

        known = known or TagNames(names=[each for each in spellings if WILDCARD not in each])
        meaning, meant = meaning_among(known, encoding), dict[str, str]()
        rows = _undrawn(
            paths, encoding, lambda tag: tag if meaning(tag) == tag else meant.setdefault(tag, meaning(tag))
        )
        tags = sorted(tag for tag in set(rows["cleaned"]) if not spellings or _may_mean(tag, spellings))
        rows = _on_tags(rows, str(own), tags)
        used = [str(path) for path in paths if str(path) in set(rows["file"])]  # an unsure may overrule another file
        if (rows := _decided(rows)).empty:
            return None
        return cls(
            paths=used, encoding=encoding, own=str(own), tags=tags, meant=meant, count=len(rows), digest=_digest(rows)
        )

    def read(self, targets: object = None) -> Reading:
        from talktag.forum.hashtags import raw_tag
        from talktag.labels.verdict_files import settle

        # The review page may have added more. Were those learned and then undone, no later run would notice.
        present = _undrawn(self.paths, self.encoding, lambda tag: self.meant.get(tag, tag))
        planned = _decided(_on_tags(present, self.own, self.tags)).head(self.count)
        if _digest(planned) != self.digest:
            raise InputError(f"{self.paths[-1]}: a verdict was changed just as this run started. Run it again.")
        settled = settle(planned)
        decided = settled.pairs[settled.pairs["verdict"] != "unsure"]
        rows = decided[["key", "subject_id"]].assign(
            raw=decided["tag"].map(raw_tag).astype("str"), value=(decided["verdict"] == "yes") * 1.0, weight=1.0
        )
        disputed = len(settled.disagreements.drop_duplicates(["subject_id", "tag"]))
        remark = (
            f"Verdicts: {len(decided):,} say yes or no."
            + f" Reviewers disagree on {disputed:,}; see audit/disagreements.csv." * bool(disputed)
        )
        return Reading(rows, {"disagreements": settled.disagreements}, [remark])


def _may_mean(tag: str, spellings: Sequence[str]) -> bool:
    """Generously for a wildcard, since the cleaning of tags has the last word on what that matches."""
    patterns = [WILDCARD.join(map(normalise, each.split(WILDCARD))) for each in spellings]
    wild = [each for each in patterns if WILDCARD in each]
    return any(fnmatchcase(tag, each) for each in patterns) or bool(get_close_matches(tag, wild, cutoff=0.7))


def _on_tags(rows: "pd.DataFrame", own: str, tags: Sequence[str]) -> "pd.DataFrame":
    """A row that a person typed is always read, so that a slip in its tag is reported."""
    return rows[(rows["file"] != own) | rows["at"].isna() | rows["cleaned"].isin(tags)]


def _decided(rows: "pd.DataFrame") -> "pd.DataFrame":
    return rows[rows["verdict"] != "unsure"]


def _digest(rows: "pd.DataFrame") -> str:
    return text_digest(rows[["subject_id", "tag", "reviewer", "verdict"]].to_csv(index=False))


def _undrawn(paths: Sequence[Path | str], encoding: str, meaning: Callable[[str], str]) -> "pd.DataFrame":
    """A row with a chance measures a sample, and never trains a model."""
    from talktag.labels.verdict_files import read_verdicts

    rows = read_verdicts(paths, encoding, drawn=False, meaning=meaning)
    return rows[rows["verdict"] != ""]
