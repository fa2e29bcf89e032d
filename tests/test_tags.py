import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from talktag.errors import InputError
from talktag.labels.source import LabelTable
from talktag.labels.spelling import respell
from talktag.labels.targets import clean_tags
from talktag.labels.typos import close_pairs
from talktag.settings.sections import Target


def cleaned(counts, **options):
    return dict(respell(counts, **options).tags[["raw", "cleaned"]].to_numpy())


@pytest.mark.parametrize(
    ("rare", "common"),
    [
        ("double-lobe", "doublelobe"),
        ("galaxies", "galaxy"),
        ("sprial", "spiral"),
        ("gravitatational_lens", "gravitational_lens"),
    ],
)
def test_spellings_that_merge(rare, common):
    assert len(set(cleaned({rare: 2, common: 50}).values())) == 1


@pytest.mark.parametrize(
    ("rare", "common"),
    [
        *(("wat", "nat"), ("fri", "frii"), ("frii_galaxy", "fri_galaxy"), ("friigalaxy", "frigalaxy")),
        *(("symmetry", "asymmetry"), ("pulse_asymmetric", "pulse_symmetric"), ("pulseasymmetric", "pulsesymmetric")),
        *(("seyfert1", "seyfert2"), ("double_wat", "double_nat"), ("type_ia", "type_ib"), ("merged", "merger")),
        ("streams", "streaks"),
    ],
)
def test_tags_that_stay_apart_are_listed_as_near_misses(rare, common):
    spellings = respell({rare: 2, common: 50})
    assert spellings.tags["cleaned"].is_unique and len(spellings.near_misses) == 1


def test_real_pairs(shared):
    pairs = pd.read_csv(shared / "tag-spellings/pairs.csv", keep_default_na=False)
    merged = [
        len(set(cleaned({p.raw: p.raw_subjects, p.canonical: p.canonical_subjects}).values())) == 1
        for p in pairs.itertuples()
    ]
    counts = pairs.assign(merged=merged).groupby("verdict")["merged"].sum()
    assert counts["same"] >= 80 and counts["different"] == 0


def test_corrections_override_in_both_directions():
    counts = {"artefact": 4, "artifact": 90, "artifacts": 5, "sprial": 1, "spiral": 50, "rings": 3, "ring": 9}
    corrections = {"artifact": "artefact", "sprial": "sprial", "rings": "rings"}
    assert cleaned(counts, corrections=corrections) == {raw: "artefact" if raw[0] == "a" else raw for raw in counts}


def test_targets_never_merge_and_merges_do_not_chain():
    assert cleaned({"hourglas": 1, "hourglass": 50}, named=["hourglas", "hourglass"])["hourglas"] == "hourglas"
    chain = cleaned({"restarted": 90, "restartad": 9, "restartab": 1})
    assert (chain["restartad"], chain["restartab"]) == ("restarted", "restartab")


NEAR_EACH_OTHER = st.builds(
    str.__add__, st.sampled_from(["hourgl", "hour-gl", "arc", "_"]), st.text("aesy-", max_size=3)
)


@given(st.dictionaries(NEAR_EACH_OTHER, st.sampled_from([1, 2, 5, 20, 100]), max_size=25), st.randoms())
def test_cleaning_is_idempotent_and_independent_of_order(counts, random):
    mapping = cleaned(counts)
    assert cleaned(dict(random.sample(list(counts.items()), len(counts)))) == mapping
    with_results = cleaned(dict.fromkeys(mapping.values(), 0) | counts)
    assert all(with_results[tag] == tag for tag in mapping.values())


@given(st.lists(st.text("abc", min_size=1, max_size=8), unique=True, max_size=60), st.sampled_from(["", "x" * 21]))
def test_close_pairs_are_those_of_a_plain_search_that_counts_a_swap_as_one_edit(endings, start):
    tags = [start + ending for ending in endings]
    pairs = {(tag, other, OSA.distance(tag, other)) for tag in tags for other in tags}
    near = {(a, b, edits) for a, b, edits in pairs if edits == 1 or (edits == 2 and min(len(a), len(b)) >= 6)}
    assert sorted(close_pairs(frozenset(tags))) == sorted(near)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        *((cell, "seems to deny a tag") for cell in ["-lens", "ring; !lens", "−lens", "#-lens", "'-lens", "~ lens"]),
        ('"[{""task"":""T0"",""value"":""Bent""}]"', "a Panoptes classification export"),
        ('"{""shape"": ""bent""}"', "holds JSON"),
    ],
)
def test_a_labels_table_holds_only_tags_that_apply(write, cell, message):
    path = write("l.csv", f"id,tags\n1,x-shaped;-\n2,{cell}\n")
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        LabelTable(path=path, id="id", column="tags").read()


TAGS = pd.DataFrame({"key": list("aabcde"), "raw": ["wat", "nat", "bent", "no-ir", "no-ir", "odd"]})


def targets(**sources):
    return [Target(**{"name": name, "from": tags}) for name, tags in sources.items()]


def test_audit_gives_every_decision():
    audit = clean_tags(TAGS, targets(bent=["WAT", "nat"], noir_ifrs=["noir"]), 11, {}).audit.set_index("raw")
    assert audit.loc["no-ir", :"subjects"].tolist() == [
        "noir",
        "noir_ifrs",
        "special characters removed; merged into noir_ifrs",
        2,
    ]
    assert audit["target"].to_dict() == {"no-ir": "noir_ifrs", "bent": "bent", "nat": "bent", "wat": "bent", "odd": ""}


def test_without_targets_the_most_used_tags_are_taken():
    assert [target.name for target in clean_tags(TAGS, [], 2, {}).targets] == ["noir", "bent"]


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        (targets(bent=["wat"], odd=["W-A-T"]), "is under both 'bent' and 'odd'"),
        (targets(bend=[], odd=[]), "no subject carries 'bend'. Did you mean 'bent'"),
    ],
)
def test_mistakes_in_targets(chosen, message):
    with pytest.raises(InputError, match=message):
        clean_tags(TAGS, chosen, 11, {})
