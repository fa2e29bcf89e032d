"""The explorer's rankings, on simulated subjects."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from explored import true_tag, write_explored
from talktag.errors import InputError
from talktag.explore import building, process
from talktag.explore.encoding import view
from talktag.explore.passages import passages
from talktag.explore.process import Kernel, Process
from talktag.explore.vectors import as_cells
from talktag.explorer import Explorer
from talktag.files.outputs import Writer
from talktag.images.refs import ImageFile, Problem

DOUBLE, COMPACT, BENT, LOST = "1000", "1001", "1002", "1047"


@pytest.fixture(scope="module")
def explorer(tmp_path_factory, encoders):
    """Its folder is gone, as when a workflow rewrites it."""
    loaded = Explorer.load(results := write_explored(tmp_path_factory.mktemp("explored"), encoders))
    shutil.rmtree(results)
    return loaded


def tags_in(ranking):
    return set(map(true_tag, ranking["subject_id"] if isinstance(ranking, pd.DataFrame) else ranking))


def test_every_ranking_has_each_subject_once_and_the_one_without_an_image_last(explorer):
    for rank in (
        explorer.unusual,
        lambda **how: explorer.like([BENT], unlike=[DOUBLE], **how),
        lambda **how: explorer.search("round blob", **how),
        lambda **how: explorer.rank({}, **how),
        lambda **how: explorer.rank({BENT: 1, DOUBLE: 0}, tag="bent", **how),
    ):
        ranking = rank()
        assert sorted(ranking["subject_id"]) == explorer.subject_ids and ranking["subject_id"].iloc[-1] == LOST
        assert ranking["score"].is_monotonic_decreasing and np.isfinite(ranking["score"]).all()
        pd.testing.assert_frame_equal(rank(count=5), ranking[:5])


def test_examples_find_their_kind_and_counter_examples_push_theirs_down(explorer):
    assert tags_in(explorer.like([BENT], count=12)) == {"bent"}
    for unwanted in (DOUBLE, COMPACT):
        assert tags_in(explorer.like(BENT, unlike=[unwanted])[-13:-1]) == {true_tag(unwanted)}
    assert explorer.nearest(BENT, [DOUBLE, "1006", BENT, "gone"])["subject_id"].tolist() == ["1006", DOUBLE]


def test_a_counter_example_that_resembles_the_examples_leaves_the_list_like_them():
    random = np.random.default_rng(0)
    wanted, near_misses = random.normal(scale=0.1, size=(2, 20, 2)) + np.array([[[0, 0]], [[0.5, 0]]])
    beyond, others = random.normal([-1.2, 0], 0.1, (20, 2)), random.normal([0, 9], 3, (200, 2))
    subjects = pd.DataFrame({"subject_id": map(str, range(260))})
    explorer = Explorer(subjects, np.vstack([wanted, near_misses, beyond, others]).astype(np.float32))
    before, after = (explorer.like(["0", "1"], unlike)["subject_id"].astype(int) for unlike in ([], ["20"]))
    assert (after[:20] < 20).all()
    assert after.index[after.between(21, 39)].min() >= before.index[before.between(21, 39)].min()
    assert after.index[after.between(21, 39)].to_numpy().mean() > before.index[before.between(21, 39)].to_numpy().mean()


def test_suggestions_follow_yeses_alone_or_noes_alone_and_repeat_nothing(explorer):
    assert len(tags_in(explorer.suggest({}, count=4))) == 4
    assert tags_in(explorer.suggest({BENT: 1.0}, count=3)) == {"bent"}
    assert "bent" not in tags_in(explorer.suggest({BENT: 0.0}, count=10))
    rest = explorer.suggest({BENT: 1.0, DOUBLE: 0.0}, count=100, exclude=[COMPACT, "gone"])
    assert sorted(rest) == explorer.subject_ids[3:] and rest[-1] == LOST
    assert explorer.suggest(dict.fromkeys(explorer.subject_ids, 0.5)) == []


def test_words_reach_subjects_that_nobody_discussed(explorer):
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda words: explorer.search(words, 12), ["Curved tails swept back", "one round blob"]))
    assert list(map(tags_in, found)) == [{"bent"}, {"compact"}]
    assert sum(not explorer.subject(each).comments for each in found[0]["subject_id"]) == 6


def test_what_a_comment_denies_is_found_only_by_words_that_deny_it():
    comments = pd.DataFrame({"subject_id": ["a", "b", "c"], "body": ["No host, a #wide_tail", "a host", "not sure"]})
    found = passages(comments)
    assert found["text"].tolist() == ["no host, a wide tail", "a host", "not sure", ", a wide tail"]

    def encode(text):
        return np.array([word in text for word in ("no ", "host", "tail", "sure")], np.float32)

    subjects = comments.assign(unusual=0.0)
    vectors = np.array(list(map(encode, found["text"])))
    explorer = Explorer(subjects, np.eye(3, dtype=np.float32), passages=(found, vectors), encode=encode)
    best = [explorer.search(words)["subject_id"][0] for words in ("no host", "#tail", "a host")]
    assert best == ["a", "a", "b"]
    assert explorer.matching_comments("tail") == {"a": "No host, a #wide_tail"}


def test_the_comment_that_matched_is_the_nearest_of_a_subjects_own(explorer):
    found = passages(pd.DataFrame({"subject_id": ["a", "a", "b"], "body": ["A host", "Tails!", "A host"]}))
    subjects, vectors = pd.DataFrame({"subject_id": ["a", "b"]}), np.eye(2, dtype=np.float32)

    def matching(words, table=found):
        given = {"passages": (table, vectors[[0, 1, 0]]), "encode": lambda text: vectors[int("tail" in text)]}
        return Explorer(subjects, vectors, **given).matching_comments(words)

    assert matching("tail") == {"a": "Tails!"} and matching("host") == {"a": "A host", "b": "A host"}
    assert matching("tail", found.drop(columns="body")) == {}
    assert set(explorer.matching_comments("curved tails swept back").values()) == {"curved tails swept back"}


def test_a_tag_starts_from_its_model_or_else_from_its_labels(tmp_path):
    results = write_explored(tmp_path)
    explorer = Explorer.load(results)
    assert explorer.tags == ["bent", "compact", "double"] and tags_in(explorer.labelled("#Bent")) == {"bent"}
    assert tags_in(explorer.suggest({}, 4, tag="bent", exclude=explorer.labelled("bent"))) == {"bent"}
    assert explorer.suggest({}, tag="new") == explorer.suggest({})

    ids = explorer.subject_ids[::-1]
    chances = [0.9 if true_tag(each) == "double" else 0.1 for each in ids]
    predictions = pd.DataFrame({"subject_id": ids, "p_bent": chances, "familiar": [each != DOUBLE for each in ids]})
    Writer().table(predictions, results / "predictions/catalogue.parquet")
    best = Explorer.load(results).rank({}, "bent", 11)
    assert tags_in(best) == {"double"} and DOUBLE not in set(best["subject_id"])
    corrected = Explorer.load(results).rank({"1004": 0, "1008": 0, BENT: 1, "1006": 1}, "bent", 12)
    assert tags_in(corrected) == {"bent"}

    Writer().table(predictions[1:], results / "predictions/catalogue.parquet")
    assert tags_in(Explorer.load(results).rank({}, "bent", 12)) == {"bent"}


def test_a_subject_is_found_by_its_id_as_typed(explorer):
    subject = explorer.subject(" 1002.0 ")
    assert subject == explorer.subject(1002) and subject.images["radio"].pixels().shape == (1, 32, 32)
    assert (subject.comments, subject.labels) == (["curved tails swept back"], {"bent": 1.0})
    assert explorer.positions([BENT]).to_numpy().tolist() == [[BENT, subject.ra, subject.dec]]
    assert isinstance(explorer.subject(LOST).images["radio"], Problem)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda explorer: explorer.subject("7"), "no subject '7'"),
        (lambda explorer: explorer.rank({BENT: 5}), "from 0 to 1"),
        (lambda explorer: explorer.suggest({BENT: float("nan")}), "from 0 to 1"),
        (lambda explorer: explorer.like([LOST]), "usable image"),
        (lambda explorer: explorer.like([BENT], [BENT]), "also under `unlike`"),
        (lambda explorer: explorer.search(" ? "), "some words"),
        (lambda explorer: explorer.unusual(-1), "0 or more"),
        (lambda explorer: Explorer.load("nowhere"), "target `explore`"),
    ],
)
def test_a_mistake_is_named(explorer, call, message):
    with pytest.raises(InputError, match=message):
        call(explorer)


def test_the_process_is_exact_for_few_examples_and_close_for_many(monkeypatch):
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF

    vectors = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
    examples, others, values = vectors[:300], vectors[300:], np.sign(vectors[:300, 0] - 1)
    exact = GaussianProcessRegressor(RBF(2, "fixed"), alpha=process.NOISE).fit(examples, values)
    mean, deviation = exact.predict(others, return_std=True)
    ours = Process(Kernel(8), examples, values)
    np.testing.assert_allclose(ours.mean(others), mean, atol=0.005)
    assert ours.choose(others, np.zeros(200), np.ones(200), 1) == [deviation.argmax()]
    monkeypatch.setattr(process, "MOST_ANCHORS", 100)
    assert np.abs(Process(Kernel(8), examples, values).mean(others) - mean).mean() < 0.02


def test_an_oddity_is_found_whether_or_not_it_is_in_the_sample_but_a_lost_image_is_none(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "SAMPLE", 100)
    features = np.random.default_rng(0).normal(size=(2, 400, 6)).astype(np.float32)
    features[:, 10:20] *= 10
    features[0, 10] = features[:, 0] = np.nan
    table = pd.DataFrame({"subject_id": map(str, range(400)), "ra": 0.0, "dec": 0.0, "images": "{}"})
    table = table.assign(vector_radio=as_cells(features[0]), vector_ir=as_cells(features[1]))
    for shard, rows in enumerate([table[:1], table[1:]]):
        Writer().table(rows, tmp_path / f"{shard}.parquet")
    found = pd.concat(building.indexed([tmp_path / "0.parquet", tmp_path / "1.parquet"]))
    order = found.sort_values("unusual", ascending=False)["subject_id"].astype(int).tolist()
    assert sorted(order[:9]) == list(range(11, 20)) and order[-2:] == [10, 0]


def test_noise_is_cut_away_only_where_there_is_sky_to_measure_it_in(tmp_path):
    radii = np.hypot(*(np.indices((48, 48)) - 24.0))
    noise = np.random.default_rng(0).normal(size=(48, 48))
    for name, width in (("field", 2), ("close-up", 20)):
        Image.fromarray(np.float32(30 * np.exp(-((radii / width) ** 2) / 2) + noise)).save(tmp_path / f"{name}.tiff")
    field, close_up, lost = (ImageFile(str(tmp_path / f"{name}.tiff")) for name in ("field", "close-up", "lost"))
    assert view("radio", [field, lost, lost]).clip_noise and not view("radio", [field, field, close_up]).clip_noise
