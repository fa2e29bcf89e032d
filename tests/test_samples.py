import runpy
import shutil

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from scipy.stats import beta

from projects import CHECKOUT
from talktag.figures.samples import purity_and_completeness
from talktag.files.errors import InputError
from talktag.files.outputs import Writer, read_json
from talktag.labels.verdict_files import read_verdicts
from talktag.samples.draws import Answers, answered_chances
from talktag.samples.intervals import ESTIMATES, Evidence, curve
from talktag.samples.making import make_sample
from talktag.samples.summary import write_sample
from talktag.settings.samples import Sample
from talktag.workflow.config import parse_config

SIMULATION = runpy.run_path(str(CHECKOUT / "benchmarks/sample_coverage.py"))


class Survey:
    """A simulated catalogue, and a person who knows the truth."""

    def __init__(self, folder, **case):
        self.folder, self.files = folder, []
        truth, before, self.retrained = SIMULATION["catalogue"](SIMULATION["Case"](**case), np.random.default_rng(5))
        ids = pd.Series([f"{index:06}" for index in range(len(truth))], dtype="str")
        self.catalogue = pd.DataFrame({"subject_id": ids, "ra": 1.0, "dec": 2.0, "probability": before})
        self.truth = pd.Series(truth, ids)

    def make(self, **settings):
        sample = Sample(tag="bent", **(settings if "completeness" in settings else {"purity": 0.9} | settings))
        self.made = make_sample(self.catalogue, read_verdicts(self.files), sample, self.folder / "draws")
        self.asked = set(self.made.to_check["subject_id"])
        return self.made.summary.iloc[0]

    def answer(self, change=lambda rows: rows):
        rows = self.made.to_check
        self.files.append(self.folder / f"{len(self.files)}.csv")
        Writer().table(change(rows.assign(verdict=np.where(self.truth[rows["subject_id"]], "Y", "N"))), self.files[-1])

    def assert_covered(self, row):
        inside, everyone = (self.truth[each["subject_id"]] for each in (self.made.subjects, self.catalogue))
        true = {"purity": inside.mean(), "completeness": inside.sum() / everyone.sum(), "population": everyone.sum()}
        assert all(row[f"{name}_low"] <= value <= row[f"{name}_high"] for name, value in true.items()), (row, true)


@pytest.fixture
def survey(tmp_path):
    survey = Survey(tmp_path, separation=4.0, likeness=0.3)
    survey.first = survey.make()
    return survey


@pytest.mark.parametrize(
    "name", ["rare tag, 30% invisible", "never purer than 0.89", "retrained, 100 more half answered", "good model"]
)
def test_intervals_and_promises_hold_in_simulation(name):
    result = SIMULATION["measure"](SIMULATION["CASES"][name], 60, seed=7)
    assert result[["purity", "completeness", "population", "promise"]].min() >= 0.93
    assert name != "good model" or (result["certified"] > 0.9 and result["yield"] > 0.7)


def test_equal_chances_in_a_large_catalogue_give_clopper_and_pearson():
    verdicts = np.array(["yes"] * 45 + ["no"] * 5)
    evidence = Evidence(np.full(10**5, 0.5), np.full(10**5, 50 / 10**5), np.arange(50), verdicts)
    row = curve(evidence, None).iloc[0]
    assert [row["purity_low"], row["purity_high"]] == pytest.approx(
        beta.ppf([0.025, 0.975], [45, 46], [6, 5]), abs=1e-3
    )


def test_chances_allow_for_a_second_draw_that_is_half_answered():
    random = (np.arange(1000) + 0.5) / 1000
    first, second = np.full(1000, 0.1), np.full(1000, 0.3)
    places = np.r_[0:100, 100:300:2]
    answers = Answers(places, np.where(places < 100, 0.1, 0.3), np.zeros(200))
    assert answered_chances([np.full(1000, 0.7), first, second], random, answers) == pytest.approx(0.2)


def test_a_sample_is_provisional_until_it_is_checked(survey):
    assert survey.first["status"].startswith("provisional: needs 150 more checks")
    assert survey.first[ESTIMATES].isna().all() and survey.first["sentence"] == "" and survey.first["subjects"] > 0
    rows = survey.made.to_check
    assert list(rows) == ["subject_id", "tag", "verdict", "ra", "dec", "chance"] and len(survey.asked) == 150
    assert abs(np.corrcoef(np.arange(150), rows["chance"])[0, 1]) < 0.25
    survey.answer()
    row = survey.make()
    assert row["status"] == "certified" and row["purity_low"] >= 0.9 and not survey.asked
    assert f"{row['subjects']} of 5,000 subjects" in row["sentence"]
    survey.assert_covered(row)


def test_verdicts_without_a_chance_measure_nothing(survey):
    survey.answer(lambda rows: rows.drop(columns="chance"))
    assert survey.make()["checked"] == 0


def test_a_rerun_asks_only_for_the_rest_and_a_larger_draw_holds_the_smaller(survey):
    drawn = survey.asked
    survey.answer(lambda rows: rows.head(20))
    row = survey.make()
    assert row["status"].startswith("provisional: needs 130 more") and row[ESTIMATES].isna().all()
    assert survey.asked == drawn - set(read_verdicts(survey.files)["subject_id"])
    rest = survey.asked
    survey.make(check=200)
    assert len(survey.asked) == 180 and survey.asked > rest


def test_a_spreadsheet_s_changes_and_a_lost_record_change_nothing(survey):
    survey.answer()
    clean = survey.make()[ESTIMATES].tolist()
    shutil.rmtree(survey.folder / "draws")
    assert survey.make()[ESTIMATES].tolist() == pytest.approx(clean, rel=1e-3)
    pd.read_csv(survey.files[0]).round(1).sort_values("chance").to_csv(survey.files[0], sep=";", decimal=",")
    assert survey.make()[ESTIMATES].tolist() == pytest.approx(clean, rel=1e-3)


def test_verdicts_outlive_the_model_and_a_second_draw_adds_to_them(survey):
    survey.answer()
    earlier, survey.catalogue["probability"] = survey.asked, survey.retrained
    before = survey.make()
    assert before["checked"] == 150 and not survey.asked
    survey.assert_covered(before)
    survey.make(check=250)
    assert len(survey.asked - earlier) == 100
    survey.answer()
    after = survey.make(check=250)
    assert after["status"] == "certified" and after["subjects"] > before["subjects"]
    survey.assert_covered(after)


def test_a_draw_that_is_not_on_record_gives_wider_intervals(survey):
    survey.answer()
    survey.catalogue["probability"] = survey.retrained
    recorded = survey.make()
    shutil.rmtree(survey.folder / "draws")
    row = survey.make()
    assert "not on record" in row["status"] and row["purity_low"] < recorded["purity_low"]
    survey.assert_covered(row)


def test_a_catalogue_can_grow_and_shrink(tmp_path):
    survey = Survey(tmp_path, separation=4.0)
    whole = survey.catalogue
    survey.catalogue = whole.sample(frac=0.7, random_state=0)
    survey.make()
    survey.answer()
    survey.catalogue = whole
    row = survey.make()
    assert row["status"].startswith("provisional") and "1,500 subjects joined" in row["status"]
    assert row[ESTIMATES].isna().all()
    survey.make(check=220)
    survey.answer()
    survey.catalogue = whole.sample(frac=0.9, random_state=1)
    row = survey.make(check=220)
    assert row["status"].startswith("certified") and "not in the catalogue" in row["status"]
    survey.assert_covered(row)


def test_unsure_counts_against_every_bound(survey):
    doubted = survey.made.to_check["subject_id"][::15]
    rows = {}
    for word in ("yes", "no", "unsure"):
        survey.files = []
        survey.make(purity=0.01)
        survey.answer(
            lambda rows, word=word: rows.assign(verdict=rows["verdict"].mask(rows["subject_id"].isin(doubted), word))
        )
        rows[word] = survey.make(purity=0.01)
    assert rows["unsure"]["population_low"] == rows["no"]["population_low"] < rows["yes"]["population_low"]
    assert rows["unsure"]["population_high"] == rows["yes"]["population_high"]


def test_a_purity_out_of_reach_gives_the_best_there_is(tmp_path):
    survey = Survey(tmp_path, ceiling=0.6)
    survey.make()
    survey.answer()
    row = survey.make()
    assert row["status"].startswith("unreachable") and "the best that can be promised now is 0." in row["status"]
    assert row["purity_low"] == survey.made.curve["purity_low"].max() < 0.9 and row["subjects"] >= 10


def test_the_forecast_of_further_checks_is_enough(tmp_path):
    survey = Survey(tmp_path, separation=5.0)
    survey.make(purity=0.98, check=60)
    survey.answer()
    check = 60 + (row := survey.make(purity=0.98, check=60))["checks_needed"]
    assert f"set `check: {check}`" in row["status"]
    survey.make(purity=0.98, check=check)
    survey.answer()
    assert survey.make(purity=0.98, check=check)["status"] == "certified"


def test_completeness_works_the_other_way_round(tmp_path):
    survey = Survey(tmp_path, rate=0.2)
    survey.make(completeness=0.9, check=400)
    survey.answer()
    row = survey.make(completeness=0.9, check=400)
    assert row["status"] == "certified" and row["completeness_low"] >= 0.9 and row["purity"] > 0.5
    survey.assert_covered(row)


@pytest.mark.parametrize("rate", [0.2, 1e-9])
def test_a_catalogue_that_is_checked_in_full_is_known_exactly(tmp_path, rate):
    survey = Survey(tmp_path, subjects=100, rate=rate)
    survey.make()
    survey.answer()
    row = survey.make()
    assert row["population_low"] == row["population_high"] == survey.truth.sum()
    assert row["status"].startswith("certified" if survey.truth.any() else "unreachable")


def test_unfamiliar_subjects_are_in_no_sample_but_are_drawn_and_counted(tmp_path):
    survey = Survey(tmp_path, rate=0.3, separation=4.0)
    survey.catalogue["familiar"] = familiar = np.arange(5000) % 5 > 1
    survey.catalogue.loc[2:400, "probability"] = 0.0  # these tie with the unfamiliar ones
    strange = set(survey.catalogue["subject_id"][~familiar])
    for goal, status in (({"purity": 0.9}, "certified"), ({"completeness": 0.9}, "unreachable")):
        survey.files = []
        survey.make(**goal)
        assert survey.asked & strange and strange.isdisjoint(survey.made.subjects["subject_id"])
        survey.answer()
        row = survey.make(**goal)
        assert row["status"].startswith(status) and strange.isdisjoint(survey.made.subjects["subject_id"])
        assert "2,000 unfamiliar" in row["status"] and "except any of the 2,000" in row["sentence"]
        assert list(survey.made.subjects) == ["subject_id", "ra", "dec", "probability"]
        survey.assert_covered(row)
    survey.catalogue["familiar"] = False
    row = survey.make()
    assert row["status"].startswith("unreachable") and row["subjects"] == 0 and not survey.asked
    Writer().figure(purity_and_completeness(survey.made.curve, row), [tmp_path / "empty.png"])


def test_stored_draws_open_and_a_later_format_is_refused(tmp_path):
    """The files were written before folders stated their format, and are never regenerated. Their data is simulated."""
    shutil.copytree(CHECKOUT / "tests/draws_format_1", tmp_path, dirs_exist_ok=True)
    retrained = pd.DataFrame({"subject_id": [f"s{n}" for n in range(200)], "ra": np.nan, "dec": np.nan})
    retrained["probability"] = np.linspace(1, 0, 200) ** 0.5

    def make(check):
        sample, verdicts = Sample(tag="Bent", purity=0.7, check=check), read_verdicts([tmp_path / "checked.csv"])
        return make_sample(retrained, verdicts, sample, tmp_path / "sky.draws").summary.iloc[0]

    row, expected = make(50), pd.read_json(tmp_path / "expected.json", typ="series")
    assert row["status"] == "certified" and row[expected.index].tolist() == pytest.approx(expected.tolist())
    make(60)
    assert read_json(stated := tmp_path / "sky.draws/format.json") == {"format": 1}
    (tmp_path / "sky.draws/bent-0/0002.parquet").write_bytes(b"cut short")
    with pytest.raises(InputError, match="0002.parquet: is not a readable record"):
        make(50)
    stated.write_text('{"format": 2}')
    with pytest.raises(InputError, match="format.json: these draws are of format 2"):
        make(50)


@pytest.mark.parametrize("size", [0, 2])
def test_fits_takes_any_text_and_an_empty_sample(tmp_path, size):
    subjects = pd.DataFrame({"subject_id": ["Crab α", "b"], "probability": 0.5}).head(size)
    write_sample(subjects, pd.Series({"tag": "gebogen ü", "purity": np.nan, "checked": 3}), tmp_path / "s.fits")
    rows, header = fits.getdata(tmp_path / "s.fits", header=True)
    assert list(rows["subject_id"]) == ["Crab \\u03b1", "b"][:size]
    assert header["CHECKED"] == 3 and "PURE" not in header


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([{"tag": "bent"}], "either `purity` or `completeness`"),
        ([{"tag": "bent", "purity": 90}], "less than 1"),
        ([{"tag": "bnet", "purity": 0.9}], "Did you mean 'bent'"),
        ([{"tag": "bent", "purity": 0.9}, {"tag": "Bent", "purity": 0.8}], "two samples"),
    ],
)
def test_mistaken_settings_are_named(samples, message):
    dataset = {"forum": {"comments": "c.json"}, "tags": {"targets": [{"name": "bent"}, {"name": "compact"}]}}
    with pytest.raises(InputError, match=message):
        parse_config({"datasets": {"sky": dataset | {"samples": samples}}})


def test_the_workflow_goes_from_a_draw_to_a_certified_sample(project):
    project.config |= {"recipes": ["paper"], "shards": 1}
    project.dataset["samples"] = [{"tag": "bent", "purity": 0.8, "check": 80}]
    assert "provisional: needs 80 more checks" in project.run("samples").output
    check, rows = project.results / "samples/bent.check.csv", project.read("samples/bent.check.csv")
    check.unlink()
    assert not project.run("samples").jobs and check.exists()

    rows.assign(verdict=np.where(rows["subject_id"].astype(int) % 4 == 2, "yes", "no")).to_csv(check, index=False)
    filled = check.read_bytes()
    assert "move it to your data" in project.run("samples").output and check.read_bytes() == filled
    in_place = project.read("samples/summary.csv").iloc[0]

    check.rename(project.data / "checked.csv")
    project.dataset["verdicts"] = "checked.csv"
    project.run("samples")
    row, sample = project.read("samples/summary.csv").iloc[0], project.read("samples/bent.csv")
    assert row["status"] == "certified" and row[ESTIMATES].equals(in_place[ESTIMATES])
    assert (sample["subject_id"].astype(int) % 4 == 2).mean() >= row["purity_low"] >= 0.8
    table, header = fits.getdata(project.results / "samples/bent.fits", header=True)
    assert list(table["subject_id"]) == sample["subject_id"].tolist()
    assert [header["THRESH"], header["PURE_LO"]] == pytest.approx([sample["probability"].min(), row["purity_low"]])
    assert project.read("samples/bent.check.csv").empty
