import runpy
import shutil

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table
from scipy.stats import beta, binom

from projects import CHECKOUT
from talktag.errors import InputError
from talktag.figures.samples import fraction_by_bin, purity_and_completeness
from talktag.files.outputs import Writer, read_json
from talktag.labels.verdict_files import read_verdicts
from talktag.machine.digests import fingerprint
from talktag.samples import check_file, draws
from talktag.samples.counts import Evidence, Side
from talktag.samples.draws import random_numbers
from talktag.samples.intervals import ESTIMATES, curve, tail_for_any_cut
from talktag.samples.making import BINNED, make_sample
from talktag.samples.summary import write_sample
from talktag.settings.sections import MakeSample, Sample
from talktag.workflow.plan import Plan

SIMULATION = runpy.run_path(str(CHECKOUT / "benchmarks/sample_coverage.py"))


class Survey:
    """A simulated catalogue, and a person who knows the truth."""

    def __init__(self, folder, **case):
        self.folder, self.files = folder, []
        columns = SIMULATION["catalogue"](SIMULATION["Case"](**case), np.random.default_rng(5))
        brightness = np.linspace(0, 1, len(columns[0]))
        truth, self.retrained, before, self.brightness = (
            each[np.argsort(-columns[1])] for each in (*columns, brightness)
        )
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

    def finds(self, subject_ids):
        """Outside any draw."""
        rows = pd.DataFrame({"subject_id": subject_ids, "tag": "bent", "verdict": "yes"})
        self.files.append(self.folder / f"{len(self.files)}.csv")
        Writer().table(rows, self.files[-1])

    def assert_covered(self, row):
        inside, everyone = (self.truth[each["subject_id"]] for each in (self.made.subjects, self.catalogue))
        true = {"purity": inside.mean(), "completeness": inside.sum() / everyone.sum(), "population": everyone.sum()}
        assert all(row[f"{name}_low"] <= value <= row[f"{name}_high"] for name, value in true.items()), (
            dict(row),
            true,
        )


@pytest.fixture
def survey(tmp_path):
    survey = Survey(tmp_path, separation=4.0, likeness=0.3)
    survey.first = survey.make()
    return survey


@pytest.mark.parametrize("name", ["rare tag, 30% invisible", "retrained, 100 more", "good model"])
def test_intervals_and_promises_hold_in_simulation(name):
    result = SIMULATION["measure"](SIMULATION["CASES"][name], 12, seed=7)
    assert result[["purity", "completeness", "population", "promise"]].min() > 0.9 and result["certified"] > 0.8
    assert name != "good model" or result["population width"] < 0.9


@pytest.mark.parametrize("name", [name for name in SIMULATION["CASES"] if name.startswith("act")])
def test_no_act_after_the_verdicts_gives_a_false_promise(name):
    assert SIMULATION["measure"](SIMULATION["CASES"][name], 2, seed=7)["promise"] == 1


def test_equal_chances_in_a_large_catalogue_give_clopper_and_pearson():
    verdicts = np.array(["yes"] * 45 + ["no"] * 5)
    evidence = Evidence(
        np.full(10**5, 0.5), np.full(10**5, 50 / 10**5), np.arange(50), verdicts, np.zeros((2, 50), int)
    )
    row = curve(evidence, None).iloc[0]
    assert [row["purity_low"], row["purity_high"]] == pytest.approx(
        beta.ppf([0.025, 0.975], [45, 46], [6, 5]), abs=1e-3
    )


def test_a_sample_is_provisional_until_it_is_checked(survey):
    assert survey.first["status"].startswith("provisional: needs 150 more checks")
    assert survey.first[ESTIMATES].isna().all() and survey.first["sentence"] == "" and survey.first["subjects"] > 0
    rows = survey.made.to_check
    assert list(rows) == ["subject_id", "tag", "verdict", "ra", "dec", "draw_code"] and len(survey.asked) == 150
    survey.answer()
    chances = read_verdicts(survey.files)["chance"]
    for hint in (np.arange(150), rows["draw_code"].rank(), rows["draw_code"].str[7:].rank()):
        assert abs(np.corrcoef(hint, chances)[0, 1]) < 0.25
    assert rows["draw_code"].str[7:].is_unique and not chances.is_unique
    row = survey.make()
    assert row["status"] == "certified" and row["purity_low"] >= 0.9 and not survey.asked
    assert f"{row['subjects']} of 5,000 subjects" in row["sentence"]
    survey.assert_covered(row)


def test_verdicts_without_a_chance_measure_nothing(survey):
    survey.answer(lambda rows: rows.drop(columns="draw_code"))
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
    assert (row := survey.make())[ESTIMATES].tolist() == pytest.approx(clean, rel=1e-3)
    assert row["status"] == "certified; the record of a draw was missing, and was made again"
    with_chances = pd.read_csv(survey.files[0]).assign(chance=read_verdicts(survey.files)["chance"])
    with_chances.drop(columns="draw_code").round(1).sort_values("chance").to_csv(survey.files[0], sep=";", decimal=",")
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


def test_verdicts_whose_record_is_lost_still_count_with_wider_intervals(survey, tmp_path):
    survey.answer()
    survey.catalogue["probability"], earlier = survey.retrained, survey.asked
    recorded = survey.make()
    (survey.folder / "draws").rename(tmp_path / "backup")
    row = survey.make()
    assert row["status"].startswith("provisional") and "150 verdicts are from a draw that is not on" in row["status"]
    assert row["checked"] == 150 and row["purity_low"] < recorded["purity_low"]
    survey.assert_covered(row)
    assert len(survey.asked) > 100 and earlier.isdisjoint(survey.asked)
    shutil.copytree(tmp_path / "backup", survey.folder / "draws", dirs_exist_ok=True)
    assert survey.make()[ESTIMATES].equals(recorded[ESTIMATES])


def test_a_backup_that_lacks_the_second_draw_is_noticed(survey, tmp_path):
    survey.answer()
    shutil.copytree(survey.folder / "draws", tmp_path / "backup")
    survey.make(check=220)
    survey.answer()
    shutil.rmtree(survey.folder / "draws")
    (tmp_path / "backup").rename(survey.folder / "draws")
    survey.catalogue["probability"] = survey.retrained
    row = survey.make(check=220)
    assert row["checked"] == 150 and "70 verdicts are from a draw that is not on record" in row["status"]


@pytest.mark.parametrize("act", ["remove", "delete cutout", "rescore", "delete row", "remove and delete row"])
def test_a_no_counts_whatever_becomes_of_its_subject(tmp_path, act):
    survey = Survey(tmp_path, ceiling=0.6)
    survey.make()
    survey.answer(lambda rows: rows.query("verdict == 'Y'") if "delete row" in act else rows)
    wrong = survey.catalogue["subject_id"].isin(survey.asked) & ~survey.truth.to_numpy()
    if "remove" in act:
        survey.catalogue = survey.catalogue[~wrong]
    elif act != "delete row":
        survey.catalogue.loc[wrong, "probability"] = 0.001 if act == "rescore" else np.nan
    survey.make(check=40)
    assert survey.made.so_far["purity_low"] < 0.7 and not survey.made.summary["status"][0].startswith("certified")


def test_removing_the_mistakes_from_a_good_sample_keeps_its_certificate(survey):
    survey.answer(lambda rows: rows.astype({"subject_id": int}))
    before = survey.make()
    survey.catalogue = survey.catalogue[~survey.catalogue["subject_id"].isin(read_wrong(survey))]
    after = survey.make()
    assert after["status"].startswith("certified") and after["checked"] == 150
    assert (
        after["subjects"] >= before["subjects"] - 10 and after["completeness_low"] > before["completeness_low"] - 0.01
    )
    survey.assert_covered(after)


def read_wrong(survey):
    return read_verdicts(survey.files).query("verdict == 'no'")["subject_id"].str.zfill(6)


def test_subjects_removed_in_place_of_an_answer_lead_to_a_fresh_draw(survey):
    seen = survey.asked
    survey.catalogue = survey.catalogue[survey.truth.to_numpy() | ~survey.catalogue["subject_id"].isin(seen)]
    survey.make()
    assert len(survey.asked) == 150 and len(survey.asked & seen) < 50


def test_another_seed_changes_nothing_that_was_checked(survey):
    survey.answer()
    assert survey.make().equals(survey.make(seed=1))


@pytest.mark.parametrize("removed", [False, True])
def test_an_even_draw_of_one_s_own_needs_no_record(tmp_path, removed):
    survey = Survey(tmp_path, rate=0.3, separation=5.0, ceiling=0.6 if removed else 1)
    rows = survey.catalogue.sample(400, random_state=0)[["subject_id"]].assign(tag="bent", chance=0.08)
    rows["verdict"] = np.where(survey.truth[rows["subject_id"]], "yes", "no")
    Writer().table(rows, tmp_path / "own.csv")
    survey.files = [tmp_path / "own.csv"]
    if removed:
        survey.catalogue = survey.catalogue[~survey.catalogue["subject_id"].isin(read_wrong(survey))]
    row = survey.make()
    assert row["checked"] == 400 and row["status"].startswith("certified") != removed


def test_an_even_draw_in_two_files_is_as_good_as_in_one_and_no_better(survey):
    rows = survey.catalogue.sample(500, random_state=0)[["subject_id"]].assign(tag="bent", chance=0.1)
    rows["verdict"], found = survey.truth[rows["subject_id"]].to_numpy(), []
    for parts in ([rows], [rows[:250], rows[250:]]):
        survey.files = [survey.folder / f"{len(parts)}-{number}.csv" for number in range(len(parts))]
        for part, path in zip(parts, survey.files, strict=True):
            Writer().table(part, path)
        found.append(survey.make()[["population_low", "population_high"]].tolist())
    assert found[1] == pytest.approx(found[0], abs=3)


@pytest.mark.parametrize("reach", [5000, 1000])
def test_a_draw_of_one_s_own_with_unequal_chances_counts_if_it_reached_everybody(survey, reach):
    rows = survey.catalogue.sort_values("probability", ascending=False)[["subject_id"]].assign(tag="bent")
    rows["chance"] = np.where(np.arange(5000) < 600, 0.2, 0.05)
    rows = rows[:reach][np.random.default_rng(0).random(reach) < rows["chance"][:reach]]
    Writer().table(rows.assign(verdict=survey.truth[rows["subject_id"]].to_numpy()), survey.folder / "own.csv")
    survey.files = [survey.folder / "own.csv"]
    row = survey.make(purity=0.6)
    if reach == 5000:
        assert row["status"].startswith("certified") and row["checked"] == len(rows) and not survey.asked
        survey.assert_covered(row)
    else:
        assert row["checked"] == 0 and "count only for their own subjects" in row["status"]


def test_the_lost_record_of_a_draw_with_the_earlier_shares_is_made_again(tmp_path, monkeypatch):
    survey = Survey(tmp_path, separation=4.0)
    with monkeypatch.context() as patch:
        patch.setitem(draws.SHARES, "purity", (0.5, 0.32, 0.18))
        survey.make()
    survey.answer()
    shutil.rmtree(tmp_path / "draws")
    assert survey.make()["status"] == "certified; the record of a draw was missing, and was made again"


def test_with_no_find_the_population_s_bound_is_the_rule_of_three():
    chances, places = np.full(10**5, 50 / 10**5), np.arange(50)
    evidence = Evidence(np.zeros(10**5), chances, places, np.array(["no"] * 50), np.array([places, places]))
    count = Side(evidence, np.array([10**5]), above=True).assisted(evidence.probability)
    assert [count.low[0], count.estimate[0], count.high[0]] == pytest.approx([0, 0, 3 / 50 * 10**5], rel=0.02)


def test_a_bound_does_not_rule_out_a_pure_sample_by_part_of_a_subject():
    expected, places = np.r_[np.full(199, 0.99), 0.5], np.arange(40)
    evidence = Evidence(expected, np.full(200, 0.2), places, np.array(["yes"] * 40), np.array([places, places]))
    assert Side(evidence, np.array([200]), above=True).assisted(expected).high[0] == 200


def test_subjects_that_are_known_bound_the_population_and_leave_the_cut_alone(tmp_path):
    survey = Survey(tmp_path, subjects=2000, rate=0.02, separation=5.0, invisible=0.2)
    survey.make()
    survey.answer()
    before = survey.make()
    survey.finds(survey.truth.index[survey.truth])
    after = survey.make()
    assert before["population"] < survey.truth.sum() == after["population_low"] == after["vetted"]
    assert after["population_high"] <= before["population_high"] + 1
    assert after[["subjects", "checked"]].equals(before[["subjects", "checked"]])
    survey.assert_covered(after)


def test_what_is_known_certifies_no_cut_of_a_draw_that_is_half_answered(tmp_path):
    survey = Survey(tmp_path, subjects=2000, rate=0.04, separation=5.0)
    survey.make()
    survey.finds(survey.truth.index[survey.truth])
    for answered in (40, 50):
        survey.answer(lambda rows, count=answered: rows[:count])
        assert survey.make()["status"].startswith(f"provisional: needs {len(survey.asked)} more checks")
    survey.answer()
    assert survey.make()["status"].startswith("certified")
    faint = survey.catalogue[-200:].assign(subject_id=lambda rows: "new" + rows["subject_id"])
    survey.catalogue = pd.concat([survey.catalogue, faint], ignore_index=True)
    assert not survey.make()["sentence"]


def test_vetting_gives_the_exact_purity_and_a_list_with_its_completeness(survey):
    assert not survey.made.to_vet
    survey.answer()
    before, drawn = survey.make(), set(read_verdicts(survey.files)["subject_id"])
    sample = survey.made.subjects["subject_id"]
    assert not survey.asked and set(survey.made.to_vet) == set(sample) - drawn
    assert f"{before['unvetted']} subjects are left to vet" in survey.make(vet=True)["status"]
    assert survey.made.to_check["subject_id"].tolist() == survey.made.to_vet

    survey.answer(lambda rows: rows[rows["verdict"] == "Y"][:100])
    partly = survey.make(vet=True)
    assert partly[ESTIMATES].equals(before[ESTIMATES]) and len(survey.asked) == before["unvetted"] - 100
    survey.answer()
    row = survey.make(vet=True)
    assert row["status"] == "certified" and row["checked"] == 150 and survey.made.subjects["subject_id"].equals(sample)
    assert row["purity_low"] == row["purity_high"] == survey.truth[sample].mean()
    assert (survey.made.subjects["verdict"] == "yes").tolist() == survey.truth[sample].tolist()
    vetted = survey.made.vetted["subject_id"]
    assert set(vetted) == {each for each in {*sample, *drawn} if survey.truth[each]}
    assert row["vetted_completeness_low"] <= len(vetted) / survey.truth.sum() <= row["vetted_completeness_high"]
    assert f"list the {len(vetted)} that we confirmed" in row["sentence"]
    assert read_verdicts(survey.files, drawn=False).empty  # so nothing is trained again


def test_a_certificate_that_vetting_disproves_is_withdrawn(survey):
    survey.answer()
    assert survey.make(vet=True)["status"].startswith("certified")
    survey.answer(lambda rows: rows.assign(verdict="no"))
    row = survey.make(vet=True)
    assert row["status"].startswith("unreachable") and row["purity_high"] < 0.5


def test_bins_correct_a_trend_that_the_model_exaggerates_and_outlive_their_edges(tmp_path):
    survey = Survey(tmp_path, rate=0.3, faint=0.5, separation=4.0)
    survey.catalogue[BINNED] = values = np.where(np.arange(5000) % 100, survey.brightness, np.nan)
    settings = {"check": 400, "by": {"column": "flux", "edges": [0.3, 0.97, 2]}}
    survey.make(**settings)
    assert survey.made.bins["fraction"].isna().all()
    survey.answer()
    row, bins = survey.make(**settings), survey.made.bins
    members = [values < 0.3, (values >= 0.3) & (values < 0.97), values >= 0.97, values >= 2, np.isnan(values)]
    assert bins["subjects"].tolist() == [each.sum() for each in members] and bins["selected"].sum() == row["subjects"]
    np.testing.assert_equal(bins["from"].to_numpy(), [-np.inf, 0.3, 0.97, 2, np.nan])
    filled, true = bins.drop(index=3), survey.truth.groupby(np.argmax(members, axis=0)).mean()
    assert filled["checked"].min() > 20 and true.between(filled["fraction_low"], filled["fraction_high"]).all()
    assert bins["selected"][0] / bins["subjects"][0] < bins["fraction_low"][0] and pd.isna(bins["fraction"][3])
    Writer().figure(fraction_by_bin(bins.assign(column="$flux", unit="mJy"), row), [tmp_path / "bins.png"])

    assert survey.make(check=400, by={"column": "size", "edges": 0.5}).equals(row)
    assert not survey.asked and survey.made.bins["checked"].sum() == 400


def test_a_value_on_an_edge_is_in_the_bin_above_it(survey):
    survey.catalogue[BINNED] = np.float32(0.7)
    survey.make(by={"column": "flux", "edges": [0.7]})
    assert survey.made.bins["subjects"].tolist() == [0, 5000]


def test_a_try_after_a_failure_is_stricter_and_a_rerun_is_no_try(tmp_path):
    survey, control = (Survey(tmp_path / name, ceiling=0.85) for name in "ab")
    survey.make()
    survey.answer()
    assert (first := survey.make()).equals(survey.make()) and "try" not in first["status"]
    for each in (survey, control):
        each.make(check=250)
        each.answer()
    second, single = survey.make(check=250), control.make(check=250)
    assert "this is try 2" in second["status"] and second["purity_low"] < single["purity_low"] - 0.01
    shutil.rmtree(survey.folder / "draws")
    survey.files = []
    survey.make(seed=1)
    survey.answer()
    assert "this is try 3" in survey.make(seed=1)["status"]


@pytest.mark.parametrize("risk", [0.025, 0.0025])
def test_the_risk_over_all_cuts_is_the_one_asked_for(risk):
    mistakes = (np.random.default_rng(0).random((40000, 100)) < 0.1).cumsum(axis=1)
    p_values = binom.cdf(np.arange(101)[:, None], np.arange(1, 101), 0.1)[mistakes, np.arange(100)]
    assert 0.7 * risk < (p_values.min(axis=1) <= tail_for_any_cut(100, 0.9, risk)).mean() < 1.2 * risk


def test_a_check_file_with_only_notes_is_kept_and_changed_draws_are_noticed(survey, tmp_path):
    files = {"check_file": "b.check.csv", "blank_check_file": "work/b.check.csv", "draws": "draws"}
    sample, paths = Sample(tag="bent", purity=0.9), {name: str(tmp_path / each) for name, each in files.items()}
    settings = MakeSample(sample=sample, verdicts=[], encoding="utf-8", **paths)
    assert not check_file.offer(survey.made.to_check, settings, Writer())
    survey.made.to_check.assign(note="ask about this one").to_csv(settings.check_file, index=False)
    survey.make(check=200)
    assert "was edited" in check_file.offer(survey.made.to_check, settings, Writer())[0]
    assert pd.read_csv(settings.check_file)["note"].notna().sum() == 150
    before = fingerprint(check_file.watched(settings))
    (tmp_path / "draws/bent-0/0002.parquet").unlink()
    assert before != (changed := fingerprint(check_file.watched(settings)))
    survey.make(check=200)
    check_file.offer(survey.made.to_check, settings, Writer())
    assert fingerprint(check_file.watched(settings)) == changed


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
    assert rows["unsure"]["population_high"] >= rows["yes"]["population_high"] > rows["no"]["population_high"]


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
    assert survey.make(purity=0.98, check=check)["status"].startswith("certified")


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
        assert list(survey.made.subjects) == ["subject_id", "ra", "dec", "probability", "verdict"]
        survey.assert_covered(row)
    survey.catalogue["familiar"] = False
    row = survey.make()
    assert row["status"].startswith("unreachable") and row["subjects"] == 0 and not survey.asked
    Writer().figure(purity_and_completeness(survey.made.curve, row), [tmp_path / "empty.png"])


def test_a_draws_random_numbers_do_not_follow_the_way_that_tags_are_compared():
    """The value is that of the first release with draws."""
    assert random_numbers(pd.Series(["s1"]), "आकाशगंगा", 0)[0] == pytest.approx(0.4109115797366599)


def test_stored_draws_open_and_a_later_format_is_refused(tmp_path):
    """The files were written before folders stated their format, and are never regenerated. Their data is simulated."""
    shutil.copytree(CHECKOUT / "tests/draws_format_1", tmp_path, dirs_exist_ok=True)
    retrained = pd.DataFrame({"subject_id": [f"s{n}" for n in range(200)], "ra": np.nan, "dec": np.nan})
    retrained["probability"] = np.linspace(1, 0, 200) ** 0.5

    def make(check):
        sample, verdicts = Sample(tag="Bent", purity=0.7, check=check), read_verdicts([tmp_path / "checked.csv"])
        return make_sample(retrained, verdicts, sample, tmp_path / "sky.draws").summary.iloc[0]

    row, expected = make(50), pd.read_json(tmp_path / "expected.json", typ="series")
    promised = ["subjects", "purity", "purity_low", "purity_high"]
    assert row["status"] == "certified" and row[promised].tolist() == pytest.approx(expected[promised].tolist())
    assert row["checked"] == 50 and row["population"] == pytest.approx(expected["population"], rel=0.1)
    assert row["population_high"] - row["population_low"] < expected["population_high"] - expected["population_low"]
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
        ([{"tag": "bent", "purity": 0.9, "by": {"column": "flux", "edges": [100, 10]}}], "10 comes after 100"),
        ([{"tag": "bent", "purity": 0.9, "by": {"column": "flux", "edges": []}}], "edges: .*at least 1"),
    ],
)
def test_mistaken_settings_are_named(samples, message):
    dataset = {"forum": {"comments": "c.json"}, "tags": {"targets": [{"name": "bent"}, {"name": "compact"}]}}
    with pytest.raises(InputError, match=message):
        Plan({"datasets": {"sky": dataset | {"samples": samples}}})


def test_the_workflow_goes_from_a_draw_to_a_certified_sample(project):
    project.config |= {"recipes": ["paper"], "shards": 1}
    project.dataset["samples"] = [{"tag": "bent", "purity": 0.8, "check": 80}]
    sources = Table.from_pandas(pd.read_csv(project.data / "catalogue.csv"))
    sources["Flux"] = Table.Column(np.float32(sources["id"] % 50) / 10, unit="mJy")
    sources.write(project.data / "catalogue.fits")
    project.dataset["catalogue"]["path"] = "catalogue.fits"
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
    project.dataset["catalogue"]["keep"] = "flux"
    project.dataset["samples"][0]["by"] = {"column": "flux", "edges": [2.5]}
    jobs = {"read_columns", "gather_predictions", "make_sample", "bin_sample", "summarise_samples", "samples"}
    assert set(project.run("samples").jobs) == jobs
    row, sample = project.read("samples/summary.csv").iloc[0], project.read("samples/bent.csv")
    assert row["status"] == "certified" and row[ESTIMATES].equals(in_place[ESTIMATES])
    assert (sample["subject_id"].astype(int) % 4 == 2).mean() >= row["purity_low"] >= 0.8
    table, header = fits.getdata(project.results / "samples/bent.fits", header=True)
    assert list(table["subject_id"]) == sample["subject_id"].tolist()
    assert [header["THRESH"], header["PURE_LO"]] == pytest.approx([sample["probability"].min(), row["purity_low"]])
    assert project.read("samples/bent.check.csv").empty
    for name in ("samples/bent.fits", "samples/bent.vetted.fits", "predictions/catalogue.fits"):
        table = Table.read(project.results / name)
        assert (
            table["Flux"].unit == "mJy"
            and (table["Flux"] == np.float32(table["subject_id"].astype(int) % 50) / 10).all()
        )
        assert ("id" in table.colnames) == name.startswith("samples")
    bins = project.read("samples/bent.bins.csv")
    assert bins["selected"].tolist() == [(sample["Flux"] < 2.5).sum(), (sample["Flux"] >= 2.5).sum()]
    assert len(project.read("samples/bent.vetted.csv")) == (rows["subject_id"].astype(int) % 4 == 2).sum()
