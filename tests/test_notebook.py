"""Training and tagging from Python, on simulated sources and with tiny encoders."""

import itertools
import re
import shutil
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table
from PIL import Image

import talktag
from projects import CHECKOUT, REMARKS, picture
from talktag.machine.batches import in_threads
from talktag.settings.training import RecipeSettings
from talktag.tagging.given import given_labels, given_subjects
from talktag.workflow.config import parse_config

TAGS = [sorted(REMARKS)[row % 3] for row in range(200)]


def raw(row):
    """As a FITS file holds it: big-endian, in janskys, and negative in places."""
    return (np.asarray(picture(TAGS[row % 200], row))[::-1] / 1e4 - 1e-3).astype(">f4")


@pytest.fixture(scope="module")
def quick(encoders):
    names = {role: str(encoders / role) for role in ("text", "image", "fine_tune")}
    return {"encoders": names, "folds": 2, "epochs": 2, "device": "cpu", "precision": "float32"}


@pytest.fixture(scope="module")
def tagger(quick):
    return talktag.train(images=list(map(raw, range(90))), labels=TAGS[:90], kind="radio", simulated=True, **quick)


def test_the_readmes_five_lines(quick, tmp_path, monkeypatch):
    lines = re.search(r"```python\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    train, made = talktag.train, {"cutouts": list(map(raw, range(200))), "tags": TAGS}
    made["others"] = list(map(raw, range(200, 230)))
    monkeypatch.setattr(talktag, "train", lambda **given: train(**given, **quick), raising=False)
    exec(lines, made)
    assert len([line for line in lines.splitlines() if line]) == 5
    found = talktag.Tagger.load("model", "cpu", "float32").probabilities(made["others"])
    pd.testing.assert_frame_equal(found, made["tagger"].probabilities(images=made["others"]), check_exact=True)
    assert (found.idxmax(axis="columns") == TAGS[:30]).mean() > 0.9


def test_importing_talktag_loads_nothing_heavy():
    code = "import sys, talktag; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT / "workflow_scripts", text=True)
    assert not {"numpy", "pandas", "torch", "pydantic"} & set(loaded.split())
    assert talktag.Explorer.load and {"train", "Tagger", "Explorer"} <= set(dir(talktag))


def test_a_notebook_has_the_workflows_defaults():
    assert parse_config({}).model_dump(include=set(RecipeSettings.model_fields)) == RecipeSettings().model_dump()


def test_the_library_and_the_workflow_give_the_same_probabilities(project, quick):
    rows = pd.DataFrame({"id": range(1000, 1115), "tag": [*REMARKS, None] * 28 + [*REMARKS]})
    rows["split"] = np.resize(["train"] * 5 + ["validation", "test"], len(rows))
    rows["body"] = [
        f"{REMARKS.get(tag, ['an empty field'] * 2)[row % 2]} {row % 9}" for row, tag in rows["tag"].items()
    ]
    rows.to_csv(project.data / "catalogue.csv", index=False)
    rows.dropna().rename(columns={"id": "subject_id"}).to_csv(project.data / "comments.csv", index=False)
    project.config |= {"recipes": ["tuned"], "seed": 3, "precision": "float32"}
    project.dataset.update(
        forum={"comments": "comments.csv"},
        labels={"path": "comments.csv", "id": "subject_id", "column": "tag"},
        tags={"targets": [{"name": tag} for tag in REMARKS]},
        split={"by": "column", "column": "split"},
        predict={"single_network": True},
    )
    project.run("results/sky/model/model.json")
    paths = [project.data / f"images/{each}.png" for each in rows["id"]]
    given = {"labels": rows["tag"], "tags": list(REMARKS), "split": rows["split"], "single_network": True}
    texts = rows["body"].where(rows["tag"].notna())
    own = talktag.train(paths, texts, kind="radio", seed=3, **given, **quick)
    theirs = talktag.Tagger.load(project.results / "model", "cpu", "float32")
    assert any(model.is_distilled and len(model.inputs) == 1 for model in own.trained.models)
    for inputs in ({"images": paths}, {"texts": texts}, {"images": paths, "texts": texts}):
        pd.testing.assert_frame_equal(own.predict(**inputs), theirs.predict(**inputs), atol=1e-5)


def test_an_array_or_a_picture_is_read_as_its_file(tagger, tmp_path):
    array, masked = raw(7), np.ma.masked_where(np.indices((32, 32))[0] < 15, raw(7))
    fits.writeto(tmp_path / "a.fits", array)
    fits.writeto(tmp_path / "b.fits", masked.filled(np.nan))
    picture("bent", 1).convert("P").save(tmp_path / "c.png")
    files = tagger.probabilities([tmp_path / name for name in ("a.fits", "a.fits", "b.fits", "c.png")])
    held = tagger.probabilities(
        {"radio": [array, array[None, None].astype(float), masked, Image.open(tmp_path / "c.png")]}
    )
    pd.testing.assert_frame_equal(held, files, check_exact=True)
    assert files.iloc[0].tolist() != files.iloc[2].tolist()
    assert tagger.probabilities(np.array([array] * 2), subject_ids=["x", "y"]).index.tolist() == ["x", "y"]


def test_evaluate_scores_the_known_labels(tagger):
    others, table = list(map(raw, range(90, 150))), pd.get_dummies(pd.Series(TAGS[90:150]), dtype=float)
    scores = tagger.evaluate(images=others, labels=TAGS[90:150]).set_index("tag")
    assert scores["support"].tolist() == [20] * 3 and (scores["f1"] > 0.9).all() and scores["simulated"].all()
    assert (scores["f1_low"] < scores["f1"]).all()
    table.loc[:29, "bent"], table["double"] = np.nan, 1 - table["double"]
    scores = tagger.evaluate(images=others, labels=table).set_index("tag")
    assert scores["support"].tolist() == [10, 20, 40] and scores["f1"]["double"] < 0.1
    with pytest.raises(talktag.InputError, match="'bend' is not among the tags.*Did you mean 'bent'"):
        tagger.evaluate(images=others[:1], labels=["bend"])


def test_texts_with_a_table_that_has_unknowns(quick, tmp_path, capsys):
    texts = [f"{REMARKS[tag][row % 2]}, says zebedee" for row, tag in enumerate(TAGS[:60])]
    table = pd.get_dummies(pd.Series(TAGS[:60]), dtype=float).rename(columns={"bent": "<b>|bent"})
    table.iloc[::4, 1] = np.nan
    tagger = talktag.train(texts=texts, labels=table, **quick)
    assert tagger.probabilities(texts=texts[:2]).idxmax(axis=1).tolist() == [
        "<b>|bent",
        "compact",
    ]
    tagger.save(tmp_path)
    card = (tmp_path / "README.md").read_text()
    assert "| compact | 45 | 15 |" in card and "<b>" not in card and str(tmp_path.parent) not in card
    assert not any(b"zebedee" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_card_that_was_added_to_is_kept(tagger, tmp_path):
    tagger.save(tmp_path)
    card = tmp_path / "README.md"
    assert "simulated data" in card.read_text() and "radio image `radio`" in card.read_text()
    card.write_text(added := card.read_text() + "Please cite us.")
    tagger.save(tmp_path)
    assert card.read_text() == added
    with pytest.warns(UserWarning, match="was not this model's card"):
        talktag.Tagger.load(CHECKOUT / "tests/model_format_3/catalogue").save(tmp_path)
    assert "cite us" not in card.read_text() and [each.read_text() for each in tmp_path.glob("README.*.md")] == [added]


@pytest.mark.parametrize(
    "labels",
    [
        [["1", "10"], "10", [], None],
        ["1; 10", " 10", "", np.nan],
        Table({"tags": np.ma.array([b"1;10", b"10", b"", b""], mask=[0, 0, 0, 1])})["tags"],
        [("1", b"10"), 10.0, set(), pd.NA],
        pd.DataFrame({1: [True, False, False, None], 10: [1, 1, 0, None]}),
    ],
)
def test_labels_as_people_have_them(labels):
    found, tags = given_labels(labels, 4, np.array([1, 10]))
    assert tags == ["1", "10"] and found.values.tolist() == [[1, 1], [0, 1], [0, 0], [0, 0]]
    assert found.known.sum(axis=1).tolist() == [2, 2, 2, 0]


def test_answers_keep_the_index_of_a_series(tagger):
    images = pd.Series([raw(1), raw(2)], [7, 3])
    assert tagger.probabilities(images).idxmax(axis="columns").to_dict() == {7: TAGS[1], 3: TAGS[2]}
    assert tagger.predict(images).query("predicted")["subject_id"].tolist() == ["7", "3"]
    assert tagger.evaluate(images, labels=[[], []])["support"].sum() == 0
    with pytest.raises(talktag.InputError, match="different orders"):
        tagger.probabilities(images, subject_ids=pd.Series(["a", "b"], [3, 7]))
    assert set(tagger.predict(images, subject_ids=np.array([b"J1", b"J2"]))["subject_id"]) == {"J1", "J2"}


def test_a_subject_with_no_input_is_no_miss(tagger):
    with pytest.warns(UserWarning, match="1 labelled subjects have no image"):
        scores = tagger.evaluate([raw(1), None], labels=[TAGS[1]] * 2).set_index("tag")
    assert scores.loc[TAGS[1], ["support", "recall"]].tolist() == [1, 1]


def test_a_picture_is_read_before_any_process_shares_its_file(tmp_path):
    picture("bent", 1).save(tmp_path / "a.png")
    given_subjects([opened := Image.open(tmp_path / "a.png")], None, None, "radio")
    assert opened.fp is None


def test_a_split_with_no_validation_gets_one(quick):
    split, given = ["train"] * 28 + ["test"] * 5, quick | {"epochs": 0}
    images = list(map(raw, range(33)))
    with_test = talktag.train(images, labels=TAGS[:33], split=split, **given)
    alone = talktag.train(images[:28], labels=TAGS[:28], **given)
    pd.testing.assert_frame_equal(with_test.probabilities(images), alone.probabilities(images), atol=1e-4)


def test_no_test_label_changes_the_model(quick):
    images, split = list(map(raw, range(54))), ["train"] * 24 + ["validation"] * 6 + ["test"] * 3 + [None] * 21
    first, second = (
        talktag.train(images, labels=TAGS[:30] + tested + [None] * 21, split=split, **quick | {"epochs": 0})
        for tested in (TAGS[30:33], [[], "novel", "bent"])
    )
    pd.testing.assert_frame_equal(first.predict(images), second.predict(images), check_exact=True)


def test_an_interrupted_training_does_not_wait_for_its_folds():
    started = threading.Event()

    def endless(_):
        for _ in in_threads(bool, itertools.count(), 1):
            started.set()

    def interrupted():
        yield 0
        started.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(in_threads(endless, interrupted(), 1))


def test_a_name_is_looked_up_on_the_hub_but_a_slip_in_a_path_is_not(tagger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tagger.save("results/model")
    asked = []
    download = lambda name, **_: asked.append(name) or shutil.copytree("results/model", "snapshot")  # noqa: E731
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert talktag.Tagger.load("someone/bent-tails").tags == tagger.tags
    with pytest.raises(talktag.InputError, match="has no readable model.json"):
        talktag.Tagger.load("results/modle")
    assert asked == ["someone/bent-tails"]


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"images": None}, "Give images, texts or both"),
        ({"images": "folder"}, "images: give a list"),
        ({"images": raw(0)}, r"images\[0\]: is an array of shape \(32,\)"),
        ({"images": [np.zeros((8, 8, 3))] * 12}, "PIL.Image.fromarray"),
        ({"images": [*map(raw, range(11)), np.ones((8, 8))]}, r"images\[11\]: every pixel has the same value"),
        ({"images": ["absent.png"] * 12}, "absent.png: missing"),
        ({"texts": ["a"]}, "images has 12, texts has 1"),
        ({"texts": [3] * 12}, r"texts\[0\]: is a int"),
        ({"labels": TAGS[:11]}, "there are 11, for 12 subjects"),
        ({"labels": ["bent"] * 12}, "known not to be 'bent'"),
        ({"labels": ["bent", "Bent"] * 6}, "spellings of one tag"),
        ({"labels": TAGS[:3] + [None] * 9}, "only 3 subjects"),
        ({"labels": np.linspace(0, 1, 12)}, "Give numbers as a DataFrame"),
        ({"labels": ["bent", "double", "bent, double"] * 4}, "is several tags"),
        ({"images": [raw(0), raw(1)] * 6, "labels": TAGS[:2] * 6}, "given 6 times"),
        ({"labels": np.eye(12)}, "Give numbers as a DataFrame"),
        ({"labels": pd.DataFrame({"bent": range(12)})}, "'bent' is .*2.* in row 2"),
        ({"labels": [{"bent": 0}] * 12}, "Give numbers as a DataFrame"),
        ({"labels": Table({"name": TAGS[:12], "tag": TAGS[:12]})}, "not a Table"),
        ({"labels": ["?"] * 12}, "no letters or digits"),
        ({"labels": pd.Series(TAGS[:12]).sort_values(), "texts": pd.Series(TAGS[:12])}, "different orders"),
        ({"images": np.zeros((12, 12, 3))}, "PIL.Image.fromarray"),
        ({"tags": "bent"}, "tags: give a list"),
        ({"kind": {"radio": "radio"}}, "no images are called 'radio'"),
        ({"kind": "optical"}, "kind: 'optical' is not one of"),
        ({"split": ["train"] * 11 + ["later"]}, "must be train, validation or test"),
        ({"epoch": 3}, "unknown key 'epoch'. Did you mean 'epochs'"),
    ],
)
def test_a_mistake_is_named_before_any_encoder_is_fetched(changes, message, monkeypatch):
    monkeypatch.setattr("talktag.training.notebook.fetch", pytest.fail)
    with pytest.raises(talktag.InputError, match=message):
        talktag.train(**{"images": list(map(raw, range(12))), "labels": TAGS[:12]} | changes)
