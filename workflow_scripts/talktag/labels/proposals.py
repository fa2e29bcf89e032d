"""Targets for a first configuration, and tags that may mean the same, which only a person can accept."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from talktag.forum.comments import ForumTables
from talktag.labels.targets import clean_tags, support
from talktag.labels.typos import words_of
from talktag.settings.sections import RESERVED_NAMES, Target

# A tag rests on one person who gave this share of its uses, unless the others' alone reach this many subjects.
ONE_PERSONS_SHARE, OTHERS_SUBJECTS = 0.8, 10
_PROJECT_LINK = re.compile(r"zooniverse\.org/projects/[^/\s]{0,100}/([\w-]+)")
_SMALL_WORDS = {"a", "and", "the", "of", "for", "in"}


@dataclass(frozen=True)
class Proposal:
    target: Target
    subjects: int
    objection: str  # why it is no good target; empty if it is one


def propose_targets(forum: ForumTables, names: Iterable[str] = ()) -> list[Proposal]:
    """Groups of related tags, the most used first, and last those with an objection.

    The project's name is taken from `names`, and from links to Zooniverse projects in the comments.
    """
    cleaned = clean_tags(forum.hashtags, [], 0, {})
    usual = cleaned.vocabulary.usual_spellings()
    groups = {group[0]: group for group in related_groups(usual, cleaned.subjects.index)}
    head_of = {tag: head for head, group in groups.items() for tag in group}
    uses = forum.hashtags.assign(head=forum.hashtags["raw"].map(cleaned.audit.set_index("raw")["cleaned"].map(head_of)))
    subjects = uses.groupby("head")["key"].nunique()
    shares = support(uses, "head")["busiest_share"]
    own_names = {form for name in {*names, *_linked_projects(forum.comments["body"])} for form in _forms(name)}

    proposals = []
    for head, group in groups.items():
        name, *sources = (usual[tag] for tag in group)
        share, objection = shares.get(head, 0), ""
        if "".join(_long_words(name)) in own_names:
            objection = "the name of a project"
        elif name in RESERVED_NAMES:
            objection = "needs another name"
        elif share >= ONE_PERSONS_SHARE and (1 - share) * subjects[head] < OTHERS_SUBJECTS:
            objection = f"one volunteer gave {share:.0%}"
        target = Target.model_validate({"name": name, "from": sources})
        proposals.append(Proposal(target, int(subjects[head]), objection))
    return sorted(proposals, key=lambda proposal: (bool(proposal.objection), -proposal.subjects))


def _linked_projects(bodies: pd.Series) -> set[str]:
    linking = bodies[bodies.str.contains("zooniverse.org/projects/", regex=False)]
    return {name for body in linking.tolist() for name in _PROJECT_LINK.findall(body)}


def _long_words(name: str) -> list[str]:
    return [word for word in words_of(name) if word not in _SMALL_WORDS]


def _forms(name: str) -> Iterator[str]:
    """Whole names only, of two words or more: Black Hole Hunters has use for `black_hole`."""
    words = _long_words(name)
    subtitle = words[words.index("zoo") + 1 :] if "zoo" in words else []
    yield from ("".join(each) for each in (words, subtitle) if len(each) > 1)
    if len(words) > 2:
        yield "".join(word[0] for word in words)


QUALIFIERS = {"candidate", "candidates", "possible", "probable", "potential", "maybe", "galaxy", "galaxies"}
_ENDING = re.compile(r"(?<=\w{3})(?:ational|ation|ance|ence|ing|ion|ed|er|e|y)?s?$")
_DOUBLED = re.compile(r"([bdglmnprt])\1$")


def related_groups(spellings: Mapping[str, str], tags: Iterable[str]) -> list[list[str]]:
    """The cleaned `tags`, in their order, grouped if their words differ only in endings and qualifiers."""
    groups = defaultdict(list)
    for tag in tags:
        words = words_of(spellings[tag])
        groups["".join(_stem(word) for word in words if word not in QUALIFIERS) or tag].append(tag)
    return list(groups.values())


def related_tags(spellings: Mapping[str, str], subjects: pd.Series, target_of: Mapping[str, str]) -> pd.DataFrame:
    """Each tag outside the targets, beside its relative that is in one, or else that most `subjects` carry."""
    rows = []
    for group in related_groups(spellings, subjects.index):
        head = next((tag for tag in group if tag in target_of), group[0])
        rows += [
            (spellings[tag], spellings[head], target_of.get(head, ""), subjects[tag], subjects[head])
            for tag in group
            if tag != head and tag not in target_of
        ]
    rows.sort(key=lambda row: (not row[2], -row[3]))
    return pd.DataFrame(rows, columns=["tag", "belongs_with", "target", "subjects", "other_subjects"])


def _stem(word: str) -> str:
    if len(word) <= 3 or not word.isalpha():
        return word
    # Twice, so that `lensing` and `lens` meet.
    return _DOUBLED.sub(r"\1", _ENDING.sub("", _ENDING.sub("", word)))
