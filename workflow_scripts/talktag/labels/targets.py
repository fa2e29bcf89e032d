"""The tags in use, and merging them into the targets that models learn."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase

import pandas as pd

from talktag.errors import InputError, did_you_mean, sample
from talktag.forum.hashtags import raw_tag
from talktag.labels.names import normalise
from talktag.labels.spelling import correct, respell
from talktag.settings.sections import RESERVED_NAMES, WILDCARD, Target

_NEGATED = re.compile(r"(?<![^\W_])no[tn]?[\W_]")


@dataclass(frozen=True)
class Vocabulary:
    tags: pd.DataFrame  # raw, cleaned, subjects; the most used first
    corrections: Mapping[str, str]

    def cleaned(self, spelling: str) -> str:
        return correct(raw_tag(spelling), self.corrections) or normalise(spelling)

    def matching(self, pattern: str, negated: bool = False) -> list[str]:
        """Cleaned tags, by any of their spellings. Unless `negated`, "*lens" leaves `not_a_lens` alone."""
        plain = WILDCARD.join(map(normalise, pattern.split(WILDCARD)))
        negated = negated or bool(_NEGATED.search(pattern.lower()))
        found = [
            (raw, cleaned)
            for raw, cleaned in self.tags[["raw", "cleaned"]].to_numpy()
            if fnmatchcase(normalise(raw), plain) or fnmatchcase(cleaned, plain)
        ]
        denials = set() if negated else {cleaned for raw, cleaned in found if _NEGATED.search(raw)}
        return list(dict.fromkeys(cleaned for _, cleaned in found if cleaned not in denials))

    def named_by(self, spellings: Iterable[str], negated: bool = False) -> set[str]:
        found = (self.matching(each, negated) if WILDCARD in each else [self.cleaned(each)] for each in spellings)
        return set(self.tags["cleaned"]) & {tag for tags in found for tag in tags}

    def usual_spellings(self) -> dict[str, str]:
        """How each cleaned tag is most often typed."""
        usual: dict[str, str] = {}
        for raw, cleaned in self.tags[["raw", "cleaned"]].to_numpy():
            if normalise(raw) == cleaned:
                usual.setdefault(cleaned, raw.replace(WILDCARD, ""))
        return {cleaned: usual.get(cleaned, cleaned) for cleaned in self.tags["cleaned"].tolist()}

    def nearest(self, spelling: str) -> str:
        return get_close_matches(self.cleaned(spelling), self.tags["cleaned"].unique().tolist(), n=1, cutoff=0)[0]


@dataclass(frozen=True)
class CleanedTags:
    audit: pd.DataFrame  # raw, cleaned, target, reason, subjects, volunteers, busiest_share
    near_misses: pd.DataFrame
    subject_tags: pd.DataFrame  # key, cleaned, target
    targets: list[Target]  # with the tags that matched in place of wildcards
    statements: pd.DataFrame  # those that `ignore` and `min_volunteers` leave
    support: pd.DataFrame  # target, subjects, volunteers, busiest_share
    vocabulary: Vocabulary
    subjects: pd.Series  # of each cleaned tag that is not ignored, the most used first
    target_of: dict[str, str]  # by cleaned tag


def clean_tags(
    statements: pd.DataFrame,
    targets: Sequence[Target],
    top: int,
    corrections: Mapping[str, str],
    training: bool = True,
    *,
    ignore: Sequence[str] = (),
    min_volunteers: int = 1,
    unseen: Collection[str] = (),
) -> CleanedTags:
    """With no `targets`, the `top` most frequent tags are taken, without counting the keys that are to stay `unseen`.

    For `training`, each target must be in use.
    Only statements that are `positive_only` are counted or filtered. The others name their target, and pass through.
    """
    for spelling in (*(each for target in targets for each in target.spellings), *ignore):
        if not normalise(spelling):  # it would stand for every tag that is all punctuation
            raise InputError(f"tags: {spelling!r} has no letters or digits. Remove it, or spell it out.")
    counted = statements.get("positive_only", pd.Series(True, statements.index)).astype(bool)
    uses, others = statements[counted].reindex(columns=["key", "raw", "user"]), statements["raw"][~counted].unique()
    carriers = uses[["key", "raw"]].drop_duplicates()["raw"].value_counts()
    counts = dict.fromkeys(others, 0) | dict(zip(carriers.index, carriers, strict=True))
    named = [*(target.name for target in targets), *_without_wildcards(targets, ignore)]
    spellings = respell(counts, named, corrections)
    audit = spellings.tags.assign(subjects=spellings.tags["raw"].map(counts).astype(int))
    audit = audit.sort_values("subjects", ascending=False, kind="stable")
    vocabulary = Vocabulary(audit[(audit["subjects"] > 0) & (audit["cleaned"] != "")], corrections)

    uses["cleaned"] = _mapped(uses["raw"], dict(audit[["raw", "cleaned"]].to_numpy()))
    ignored = vocabulary.named_by(ignore, negated=True)
    wanted = ~uses["cleaned"].isin(["", *ignored])
    subjects = _subjects(uses[wanted])
    if not targets:
        frequent = _subjects(uses[wanted & has_enough(uses, "cleaned", min_volunteers) & ~uses["key"].isin(unseen)])
        targets = [Target(name=tag) for tag in frequent.index.drop(list(RESERVED_NAMES), errors="ignore")[:top]]
    targets, target_of = _resolved(targets, vocabulary, ignored)
    uses["target"] = _mapped(uses["cleaned"], target_of).where(wanted, "")
    wanted &= has_enough(uses, "target", min_volunteers)
    labels = uses[wanted & (uses["target"] != "")]

    audit["target"] = _mapped(audit["cleaned"], target_of)
    is_ignored, is_other = audit["cleaned"].isin(list(ignored)), audit["raw"].isin(others)
    if training:
        _require_used(targets, {*labels["target"].unique(), *audit["target"][is_other]}, audit, is_ignored, subjects)
    audit["target"] = audit["target"].where(is_other | ~is_ignored, "")
    merged = (audit["target"] != "") & (audit["target"].map(normalise) != audit["cleaned"])
    audit["reason"] += ("; merged into " + audit["target"]).where(merged, "")
    audit.loc[is_ignored, "reason"] += "; ignored"

    subject_tags = uses.assign(target=uses["target"].where(wanted, ""))[["key", "cleaned", "target"]]
    names = pd.Index([target.name for target in targets], name="target", dtype="str")
    per_target = labels.groupby("target")["key"].nunique().reindex(names, fill_value=0).to_frame("subjects")
    return CleanedTags(
        audit[["raw", "cleaned", "target", "reason", "subjects"]].join(support(uses, "raw"), on="raw"),
        spellings.near_misses,
        subject_tags[subject_tags["cleaned"] != ""].drop_duplicates().sort_values(["key", "cleaned"]),
        targets,
        statements[wanted.reindex(statements.index, fill_value=True)].drop(columns="user", errors="ignore"),
        per_target.join(support(labels, "target")).reset_index(),
        vocabulary,
        subjects,
        target_of,
    )


def require_two(targets: Sequence[str]) -> None:
    if len(targets) < 2:
        raise InputError(
            f"tags: two targets are needed, and the only tags are: {sample(targets) or 'none'}. If the comments have no"
            " hashtags, give a `labels` table, or `votes` and targets from audit/vote_answers.csv; `topics` runs"
            " without them."
        )


def targets_of_model(spellings: Mapping[str, list[str]], configured: Sequence[Target]) -> list[Target]:
    """A trained model's tags. The configuration may say what this forum calls some of them."""
    own = {target.name: target for target in configured}
    if unknown := own.keys() - spellings.keys():
        raise InputError(
            f"tags.targets: the model has no tag {sample(sorted(unknown))}. It has {sample(spellings, 50)}."
        )
    return [
        own.get(name) or Target.model_validate({"name": name, "from": [each.replace(WILDCARD, "") for each in rest]})
        for name, (_, *rest) in spellings.items()
    ]


def _without_wildcards(targets: Sequence[Target], more: Sequence[str] = ()) -> list[str]:
    return [each for each in (*(each for target in targets for each in target.sources), *more) if WILDCARD not in each]


def _mapped(tags: pd.Series, mapping: Mapping[str, str]) -> pd.Series:
    return pd.Series(mapping, dtype="str").reindex(tags, fill_value="").set_axis(tags.index)


def _subjects(uses: pd.DataFrame) -> pd.Series:
    return uses.groupby("cleaned")["key"].nunique().sort_values(ascending=False, kind="stable")


def _resolved(
    targets: Sequence[Target], vocabulary: Vocabulary, ignored: Collection[str]
) -> tuple[list[Target], dict[str, str]]:
    """The targets without wildcards, and each cleaned tag's target. A wildcard takes no tag that is spelt out."""
    target_of: dict[str, str] = {}

    def claim(cleaned: str, target: Target, spelling: str, advice: str) -> None:
        if target_of.setdefault(cleaned, target.name) != target.name:
            raise InputError(
                f"tags.targets: {spelling} is under both {target_of[cleaned]!r} and {target.name!r}. {advice}"
            )

    for target in targets:
        for spelling in (target.name, *_without_wildcards([target])):
            cleaned = vocabulary.cleaned(spelling)
            claim(cleaned, target, f"{spelling!r} (cleaned to {cleaned!r})", "Keep it under one.")
    settled, usual, resolved = {*target_of, *ignored}, vocabulary.usual_spellings(), []
    for target in targets:
        sources = _without_wildcards([target])
        for pattern in (each for each in target.sources if WILDCARD in each):
            for tag in (each for each in vocabulary.matching(pattern) if each not in settled):
                claim(tag, target, f"{usual[tag]!r} (by {pattern!r})", "Spell it out under one, or under tags.ignore.")
                sources.append(usual[tag])
        resolved.append(target.model_copy(update={"sources": list(dict.fromkeys(sources))}))
    return resolved, target_of


def _require_used(
    targets: Sequence[Target], used: set[str], audit: pd.DataFrame, ignored: pd.Series, subjects: pd.Series
) -> None:
    for name in (target.name for target in targets if target.name not in used):
        own = ignored[audit["target"] == name]
        if own.empty:
            judged = audit["cleaned"][audit["subjects"] == 0]
            advice = did_you_mean(normalise(name), [*subjects.index, *judged])
            advice += " Remove it, list its tags under `from`, or give verdicts on it outside a sample's draw."
        elif own.all():
            advice = " Its tags are under tags.ignore. Remove it from one of the two."
        else:
            advice = " No subject has it from enough people. Remove it, or lower tags.min_volunteers."
        raise InputError(f"tags.targets: no subject carries {name!r}.{advice}")


def support(uses: pd.DataFrame, by: str) -> pd.DataFrame:
    """For each value of `by`: its named `volunteers`, and the share of their uses that the busiest one gave."""
    named = uses.loc[uses["user"].notna() & (uses["user"] != ""), [by, "key", "user"]].drop_duplicates()
    people = named.groupby([by, "user"]).size().groupby(by).agg(["size", "max", "sum"])
    share = (people["max"] / people["sum"]).round(2)
    return pd.DataFrame({"volunteers": people["size"].astype("Int64"), "busiest_share": share})


def has_enough(uses: pd.DataFrame, by: str, fewest: int) -> pd.Series:
    """Whether `fewest` people gave each use's subject its `by`. All who have no name count as one person."""
    hashtags = uses["user"].notna()
    if fewest == 1 or not hashtags.any():
        return pd.Series(True, uses.index)
    if (uses["user"][hashtags] == "").all():
        raise InputError(
            "tags.min_volunteers: the forum export does not say who wrote each comment. "
            "Name that column under forum.columns.user, or remove min_volunteers."
        )
    return ~hashtags | (uses.groupby(["key", by])["user"].transform("nunique") >= fewest)
