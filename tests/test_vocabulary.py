"""Choosing among the tags: `ignore`, `min_volunteers`, wildcards, and the audit's advice."""

import json

import pandas as pd
import pytest

from projects import talk_comment
from talktag.errors import InputError
from talktag.labels.advice import advise
from talktag.labels.pairs import NO_STATEMENTS, rank_pairs
from talktag.labels.proposals import propose_targets
from talktag.labels.source import hashtag_statements
from talktag.labels.targets import clean_tags, targets_of_model
from talktag.settings.sections import Target
from test_forum import read, talk
from test_tags import targets


def hashtags(text):
    """From words of the form subject:tag:user."""
    rows = pd.DataFrame([word.split(":") for word in text.split()], columns=["key", "raw", "user"])
    return hashtag_statements(rows.assign(subject_id=rows["key"]))


def labels(cleaned):
    pairs = rank_pairs(cleaned.statements, cleaned.audit)
    assert "user" not in pairs
    return sorted(pairs["key"] + ":" + pairs["tag"])


def names(cleaned):
    return [target.name for target in cleaned.targets]


def test_ignored_tags_are_never_targets():
    said = hashtags("1:wows:a 2:wows:a 3:Wow:a 1:rgz_x:a 2:rgz_x:a 1:ring:a 2:lens:a 3:arc:a")
    cleaned = clean_tags(said, [], 2, {}, ignore=["wow", "RGZ*"])
    assert names(cleaned) == ["arc", "lens"] and cleaned.audit["reason"].str.endswith("; ignored").sum() == 3
    chosen = targets(lens=["arc", "*x"], ring=[])
    cleaned = clean_tags(said, chosen, 2, {}, ignore=["arc", "rgz_x"])
    assert labels(cleaned) == ["1:ring", "2:lens"]
    assert "'arc' is under tags.ignore, so it does not count for 'lens'." in advise(cleaned, chosen, []).messages
    with pytest.raises(InputError, match="no subject carries 'ring'. Its tags are under tags.ignore"):
        clean_tags(said, chosen, 2, {}, ignore=["r*g"])


SAID = hashtags("1:wat:a 1:nat:b 2:wat:a 2:nat:a 2:wat:a 3:ring:a 3:rings:b 4:wat:a 5:odd: 5:odd: 6:ring: 6:ring:c")


def test_people_are_counted_over_all_spellings_of_a_target():
    cleaned = clean_tags(SAID, targets(bent=["wat", "nat"], ring=[]), 2, {}, min_volunteers=2)
    assert labels(cleaned) == ["1:bent", "3:ring", "6:ring"]
    assert set(cleaned.subject_tags.query("target != ''")["key"]) == {"1", "3", "6"}
    assert names(clean_tags(SAID, [], 2, {}, min_volunteers=2)) == ["ring"]
    with pytest.raises(InputError, match="no subject carries 'odd'.*lower tags.min_volunteers"):
        clean_tags(SAID, targets(odd=[]), 2, {}, min_volunteers=2)


def test_people_cannot_be_counted_without_names_and_a_table_needs_none():
    with pytest.raises(InputError, match="does not say who wrote"):
        clean_tags(SAID.assign(user=""), [], 2, {}, min_volunteers=2)
    table = clean_tags(SAID.drop(columns="user"), targets(odd=[]), 2, {}, min_volunteers=2)
    assert labels(table) == ["5:odd"] and table.audit["volunteers"].isna().all()


def test_the_audit_shows_who_stands_behind_a_tag():
    cleaned = clean_tags(SAID, chosen := targets(bent=["wat", "nat"], ring=[]), 2, {})
    behind = cleaned.audit.set_index("raw")[["subjects", "volunteers", "busiest_share"]]
    assert behind.loc[["wat", "nat"]].to_numpy().tolist() == [[3, 1, 1], [2, 2, 0.5]]
    assert cleaned.support.to_numpy().tolist() == [["bent", 3, 2, 0.75], ["ring", 2, 3, 0.33]]
    assert advise(cleaned, chosen, []).messages == ["One volunteer gave most of (audit/targets.csv): 'bent' (75%)."]


def test_votes_are_neither_counted_nor_filtered():
    votes = hashtags("1:simple:x 2:simple:x 3:simple:x 7:odd:x 8:odd:x 9:rings:x 8:rings:x 7:rings:x")
    votes = votes.drop(columns="user").assign(positive_only=False, value=0.2, source="votes", rank=1)
    both = pd.concat([SAID, votes], ignore_index=True)
    cleaned = clean_tags(both, targets(simple=[], odd=[]), 2, {}, ignore=["odd", "simple"], min_volunteers=2)
    assert labels(cleaned) == ["1:simple", "2:simple", "3:simple", "7:odd", "8:odd"]
    assert names(clean_tags(both, [], 3, {})) == ["wat", "nat", "ring"]


TAILS = hashtags("1:head-tail:a 2:tidal_tails:a 3:tidal_tails:b 4:tidaltail:c 5:no_tail:a 6:cocktail:b 7:tailor:c")


def test_a_wildcard_takes_no_tag_that_is_negated_or_spelt_out_elsewhere():
    cleaned = clean_tags(TAILS, chosen := targets(bent=["*_Tail"], drink=["cocktail"]), 2, {})
    assert labels(cleaned) == ["1:bent", "2:bent", "3:bent", "4:bent", "6:drink"]
    saved = {target.name: target.spellings for target in cleaned.targets}
    assert saved["bent"] == ["bent", "head-tail", "tidal_tails"]
    assert labels(clean_tags(TAILS, targets_of_model(saved, []), 2, {})) == labels(cleaned)
    said = "'*_Tail' gives 'bent' 'head-tail', 'tidal_tails'; it leaves 'cocktail' to 'drink'."
    assert advise(cleaned, chosen, []).messages[0] == said
    with pytest.raises(InputError, match="'tidal_tails' .* is under both 'bent' and 'tidal'. Spell it out"):
        clean_tags(TAILS, targets(bent=["*tail"], tidal=["tidal*"]), 2, {})


def test_a_spelling_that_matches_nothing_is_named_with_the_nearest_tag():
    chosen, ignore = targets(bent=["head_tails", "cocktale", "*taylor"]), ["notale"]
    advice = advise(clean_tags(TAILS, chosen, 2, {}, ignore=ignore), chosen, ignore)
    unused = advice.near_misses.query("subjects == 0")[["tag", "similar_to"]].to_numpy().tolist()
    assert unused == [["cocktale", "cocktail"], ["*taylor", "tailor"], ["notale", "notail"]]
    assert "'cocktale' (nearest: 'cocktail')" in advice.messages[0]


@pytest.mark.parametrize(
    ("tag", "other", "related"),
    [
        *(("merger", "merging", True), ("interacting", "interaction", True), ("disturbed", "disturbance", True)),
        *(("bar", "barred", True), ("lens", "lensing", True), ("jellyfish", "jellyfish_candidate", True)),
        *(("fri", "frii", False), ("lens", "no_lens", False), ("ring", "outer_ring", False), ("ring", "red", False)),
        ("fast_rise_slow_decay", "slow_rise_fast_decay", False),
    ],
)
def test_related_tags_are_suggested_and_not_merged(tag, other, related):
    cleaned = clean_tags(hashtags(f"1:{tag}:a 2:{other}:a"), chosen := targets(mine=[tag]), 2, {})
    assert advise(cleaned, chosen, []).related.to_numpy().tolist() == [[other, tag, "mine", 1, 1]] * related
    assert labels(cleaned) == ["1:mine"]


def test_a_model_needs_no_tags():
    cleaned = clean_tags(NO_STATEMENTS, chosen := targets(bent=["*tail", "wat"]), 2, {}, False, min_volunteers=2)
    assert labels(cleaned) == advise(cleaned, chosen, []).messages == [] and names(cleaned) == ["bent"]


def test_proposals_group_tags_and_set_aside_the_projects_name_and_one_persons_tag(write):
    bodies = ["#merger #odd_things"] * 4 + ["#merging #odd-things #black_hole #bhh"] * 3
    comments = [talk_comment(n, n + 1, body) for n, body in enumerate(bodies)]
    comments += [talk_comment(7 * n, n, "#red_dot") for n in range(1, 10)]
    comments += [talk_comment(99, 1, "https://www.zooniverse.org/projects/someone/galaxy-zoo-odd-things/talk")]
    found = propose_targets(read(talk(write, *comments)), ["Black Hole Hunters"])
    assert [(each.target.spellings, each.subjects, each.objection) for each in found] == [
        (["merger", "merging"], 7, ""),
        (["black_hole"], 3, ""),
        (["red_dot"], 9, "one volunteer gave 100%"),
        (["odd_things"], 7, "the name of a project"),
        (["bhh"], 3, "the name of a project"),
    ]


def test_the_settings_reach_the_audit(project):
    project.dataset["tags"]["ignore"] = "odd"
    project.dataset["tags"]["targets"][0]["from"] = ["*lobe", "bnet", "odd"]
    assert "'bnet' (nearest: 'bent')" in project.run("results/sky/audit/tags.csv").output
    assert json.loads((project.results / "work/targets.json").read_text())["double"][-1] == "doublelobe"
    assert project.read("audit/targets.csv").iloc[0].tolist()[:3] == ["double", 30, 7]


@pytest.mark.parametrize("spelling", ["\u037a", "\u037a*", "\ufe70"])
def test_a_spelling_that_cleaning_leaves_nothing_of_takes_no_other_tag(spelling):
    statements = pd.DataFrame({"key": ["1", "2", "3"], "raw": ["ring", "jet", "---"]})
    with pytest.raises(InputError, match="has no letters or digits"):
        clean_tags(statements, [Target.model_validate({"name": "ring", "from": [spelling]})], 2, {})


def test_tags_that_differ_in_a_vowel_sign_stay_apart():
    audit = clean_tags(pd.DataFrame({"key": ["1", "2"], "raw": ["तारा", "तीर"]}), [], 2, {}).audit
    assert sorted(audit["cleaned"]) == ["तारा", "तीर"]
