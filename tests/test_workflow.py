"""One small project through every stage, with both recipes."""

import copy
import io
import json
import re
import shutil
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from astropy.io import fits, votable
from astropy.table import Table
from playwright.sync_api import sync_playwright

from projects import CHECKOUT, Project, talk_comment
from talktag.tagger import Tagger
from talktag.training.files import load_fit

SECRETS = (b"stargazer", b"secret", b"Team only")
HOSTILE = "<script>alert(1)</script>"
CUT_OFF = """[...document.querySelectorAll('.scroll, td, th')]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.innerText.slice(0, 80))"""


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def project(tmp_path_factory, encoders):
    project = Project.create(tmp_path_factory.mktemp("a folder with spaces"), encoders, shards=2)
    comments = json.loads((project.data / "comments.json").read_text())
    comments.append(talk_comment(600, HOSTILE, "#-bent", board_title=HOSTILE))
    comments[8]["comment_body"] = "one round blob"  # its volunteer forgot the tag
    (project.data / "comments.json").write_text(json.dumps(comments))
    (project.data / "images/1002.png").write_bytes(b"corrupt")
    project.dataset["forum"]["link"] = "https://talk.invalid/subjects/{subject_id}"
    project.dataset["tags"]["targets"][2]["from"] = ["wat"]
    project.dataset["predict"] = {"like": [1005]}
    pd.read_csv(project.data / "catalogue.csv").to_parquet(project.data / "catalogue.parquet")
    project.dataset["catalogue"]["path"] = "catalogue.parquet"
    project.forgotten = str(comments[8]["comment_focus_id"])
    project.untouched = snapshot(project.data)
    project.data.chmod(0o555)
    project.first_run = project.run("all", "predict", "export")
    project.data.chmod(0o755)
    return project


def test_a_second_run_does_nothing_and_inputs_are_untouched(project):
    assert not project.run("all", "predict", "export").jobs
    assert snapshot(project.data) == project.untouched


def test_the_audit(project):
    statuses = project.read("audit/crossmatch.csv")["status"].value_counts().to_dict()
    assert statuses == {"matched": 101, "catalogue_only": 14, "forum_only": 5}
    funnel = project.read("audit/funnel.csv").set_index("step")["subjects"]
    assert funnel.loc["with a target tag":"with readable images"].tolist() == [90, 86, 85]
    assert project.read("audit/image_problems.csv")["subject_id"].tolist() == ["1002"]
    assert project.read("audit/forum_only.csv").set_index("subject_id").loc["1117", "tags"] == "compact"
    assert "test_from: '1093'" in (project.results / "audit/pins.yaml").read_text()


def test_models_beat_the_baseline_and_every_figure_has_an_interval(project):
    summary = project.read("tables/summary.csv")
    guessing = summary.query("model == 'keyword' and metric == 'lrap'").iloc[0]
    assert 0 < guessing["low"] < guessing["value"] < guessing["high"] < 1 and summary.notna().all(axis=None)
    f1 = summary[summary["metric"] == "macro_f1"].set_index(["recipe", "model"])["value"]
    assert len(f1) == 9 and (f1[["paper", "tuned"]] > f1["baseline", "every_tag"]).all()
    assert f1["tuned", "multimodal"] > 0.9


def test_nothing_private_reaches_an_output_or_a_log(project):
    (project.folder / "terminal.log").write_text(project.first_run.output)
    files = [project.folder / "terminal.log", *project.results.rglob("*"), *(project.folder / "logs").rglob("*")]
    for path in filter(Path.is_file, files):
        content = pd.read_parquet(path).to_csv().encode() if path.suffix == ".parquet" else path.read_bytes()
        if path.suffix == ".zip":
            content = b"".join(map(zipfile.ZipFile(path).read, zipfile.ZipFile(path).namelist()))
        assert not [secret for secret in SECRETS if secret in content], path


def test_every_catalogue_subject_is_tagged_and_blank_sky_gets_no_tag(project):
    tags = project.read("predictions/tags.parquet")
    assert len(tags) == 115 * 3 and tags["probability"].between(0, 1).all()
    given = tags.groupby("subject_id")["predicted"].sum()
    blank = given.index.astype(int) % 4 == 3
    assert given[blank].mean() < 0.1 and given[~blank].mean() > 0.85
    assert set(tags["model"][tags["subject_id"] == "1002"]) <= {"text", "text_chains"}
    rates = project.read("predictions/rates.csv").set_index("tag")
    assert rates.loc["(no tag)", "predicted_rate_undiscussed"] > 0.85


def test_every_output_gives_the_same_answer_and_says_which_are_out_of_fold(project):
    tags, wide = (project.read(f"predictions/{name}.parquet") for name in ("tags", "catalogue"))
    chances = tags.set_index(["subject_id", "tag"])["probability"]
    missing = project.read("predictions/missing_tags.csv").set_index(["subject_id", "tag"])["probability"]
    np.testing.assert_allclose(missing, chances[missing.index])
    np.testing.assert_array_equal(wide["p_bent"], chances.xs("bent", level="tag"))
    rates = project.read("predictions/rates.csv").set_index("tag")["predicted_rate_discussed"]
    assert rates["bent"] == pytest.approx(wide["predicted_tags"][wide["comments"] > 0].str.contains("bent").mean())
    splits = project.read("dataset.parquet").merge(wide, on="subject_id")
    assert (splits["out_of_fold"] == (splits["split"] != "test")).all()

    header = fits.getheader(project.results / "predictions/catalogue.fits", 1)
    best = wide[wide["recipe"] + " " + wide["model"] == header["MODEL1"]]
    assert header["TAG3"] == "bent" and "torch 2." in header["TRAINED"] and len(best) > 30
    assert ((best["p_bent"] >= header["THR1_3"]) == best["predicted_tags"].str.contains("bent")).all()
    parameters = votable.parse_single_table(project.results / "predictions/catalogue.vot").params
    assert {each.name: each.value for each in parameters}["THR1_3"] == pytest.approx(header["THR1_3"])


def test_the_catalogues_own_model_and_thresholds_are_scored(project):
    test = project.read("dataset.parquet").query("split == 'test'").merge(project.read("predictions/catalogue.parquet"))
    given, predicted = test["volunteer_tags"].str.contains("bent"), test["predicted_tags"].str.contains("bent")
    scored = project.read("tables/tagger_per_tag.csv").set_index("tag").loc["bent"]
    assert (scored["support"], scored["recall"]) == (given.sum(), pytest.approx(predicted[given].mean()))


def test_the_forgotten_tag_leads_the_candidates(project):
    assert project.read("predictions/missing_tags.csv").iloc[0][["subject_id", "tag"]].tolist() == [
        project.forgotten,
        "compact",
    ]
    assert (project.results / "predictions/subject_lists/compact.txt").read_text().startswith(f"{project.forgotten}\n")


def test_similar_subjects_have_the_same_morphology(project):
    assert (project.read("predictions/similar.csv")["subject_id"][:10].astype(int) % 4 == 1).all()


@pytest.mark.parametrize("suffix", ["fits", "vot"])
def test_astropy_reads_the_catalogue_back(project, suffix):
    table, expected = (
        Table.read(project.results / f"predictions/catalogue.{suffix}"),
        project.read("predictions/catalogue.parquet"),
    )
    assert table["ra"].unit == "deg"
    table.convert_bytestring_to_unicode()
    assert {
        name: np.ma.filled(table[name], "").tolist() if table[name].dtype.kind in "UO" else table[name].tolist()
        for name in table.colnames
    } == expected.to_dict("list")


@pytest.mark.parametrize("recipe", ["paper", "tuned"])
def test_a_loaded_model_gives_the_probabilities_of_training(project, recipe):
    scores = project.read(f"scores/{recipe}/multimodal.parquet").query("split == 'test'")
    texts = project.read("work/to_tag.parquet").set_index("subject_id")["text"][scores["subject_id"].unique()]
    # With no text at all, a paper model still runs: it has the image.
    images = {"radio": [project.data / f"images/{subject}.png" for subject in texts.index]}
    found = Tagger.load(project.results / f"models/{recipe}/multimodal").predict(images, texts.tolist(), texts.index)
    np.testing.assert_allclose(found["probability"], scores["probability"], atol=1e-4)


def test_a_model_tags_a_data_set_with_no_forum(project, tmp_path):
    other = project.fresh_copy(tmp_path)
    other.config["shards"] = 1
    images = [project.dataset["images"][0] | {"name": "first"}]
    other.config["datasets"]["sky"] = {key: project.dataset[key] for key in ("root", "catalogue")}
    other.dataset.update(images=images, model=str(project.results / "model"))
    other.run()
    ours, theirs = (each.read("predictions/tags.parquet") for each in (project, other))
    by_image = (ours["model"] == "image") & ~ours["out_of_fold"]
    np.testing.assert_allclose(theirs["probability"][by_image], ours["probability"][by_image], atol=1e-4)
    assert by_image.sum() >= 9 and set(theirs["model"][theirs["subject_id"] == "1002"]) == {"prior"}


def test_the_export_has_the_archives_layout(project):
    test = pd.read_csv(io.BytesIO(zipfile.ZipFile(project.results / "archive/paper.zip").read("test.csv")))
    assert test.shape == ((project.read("dataset.parquet")["split"] == "test").sum(), 1 + 32 + 32 + 3)


def test_the_report_opens_offline_with_no_errors(project):
    chromium = shutil.which("chromium")
    address, problems = (project.results / "report.html").as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: request.url.startswith((address, "data:")) or problems.append(request.url))
        page.goto(address)
        assert page.evaluate("document.images.length > 20 && [...document.images].every(image => image.naturalWidth)")
        text = page.text_content("body").strip()
        assert "is shown to work for" in text and time.strftime("%Y") in text
        assert str(project.folder.parent) not in page.content() and "my data" not in page.content()
        for gallery in page.locator(".gallery").all():
            labelled, found, added = map(int, re.findall(r"\d+", gallery.locator(".scores").text_content())[:3])
            totals = [int(re.search(r"\d+", each)[0]) for each in gallery.locator(".total").all_text_contents()]
            assert labelled and totals == [found, labelled - found, added]
        page.locator(".cards img").first.click()
        assert page.locator(".cards img").first.bounding_box()["width"] == page.viewport_size["width"]
        page.mouse.click(5, 5)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate(
            "[...document.querySelectorAll('.scroll')].every(each => each.scrollHeight <= each.clientHeight + 1)"
        )
        assert not [heading for heading in page.locator("th").all_text_contents() if "_" in heading]
        for width in (360, 768, 1024, 1366):
            page.set_viewport_size({"width": width, "height": 640})
            page.evaluate("scrollTo(0, 0)")
            assert page.evaluate("document.documentElement.scrollWidth") == width
            assert not page.evaluate(CUT_OFF), width
            answer = page.locator("#text table").bounding_box()
            assert answer["y"] + answer["height"] < 640
        gains = project.read("tables/comparisons.csv").query("question == 'does text help' and metric == 'macro_f1'")
        shown = page.locator("#text").text_content()
        assert len(gains) == 2 and all(f"{gain:+.3f}" in shown for gain in gains["difference"])
        assert ("Yes, with" in shown) == (gains["low"] > 0).any()
        assert page.locator("a[href^='https://talk.invalid/subjects/1']").count() > 10
    assert not problems and HOSTILE in text and "missing or unreadable: 1 (from 86 to 85)" in text


def test_snakemakes_own_report(project):
    project.run("--report", "snakemake.html")
    assert "summary.csv" in (project.folder / "snakemake.html").read_text()


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_only_encoder_jobs_ask_for_a_gpu(project, device):
    plan = Project(project.folder, project.config | {"device": device}).run("all", "predict", "--dry-run", "--forceall")
    resources = dict(re.findall(r"^(?:local)?rule (\w+):\n(?: .*\n)*? +resources: (.*)", plan.output, re.MULTILINE))
    assert all(
        "mem_mb=" in asked and "runtime=" in asked
        for rule, asked in resources.items()
        if rule not in ("all", "predict")
    )
    encoders = resources.keys() & yaml.safe_load((CHECKOUT / "profiles/slurm/config.yaml").read_text())["set-resources"]
    assert {"embed_shard", "fine_tune", "tag_shard"} <= encoders
    assert {rule for rule, asked in resources.items() if "gpu=" in asked} == (encoders if device == "auto" else set())


@pytest.fixture
def sequel(project, tmp_path):
    """A copy with the results so far, to change."""
    shutil.copytree(project.folder, tmp_path / "copy")
    return Project(tmp_path / "copy", copy.deepcopy(project.config))


def test_a_deleted_result_is_made_again(project):
    (project.results / "predictions/rates.csv").unlink()
    assert project.run("predict").jobs == {"rank_candidates": 1, "predict": 1}


def test_simulated_ratings_of_the_sheet_train_joint_nn(sequel):
    assert sequel.read("topics/topics.csv")["rating"].isna().all()
    sheet = sequel.read("topics/rating_sheet.csv")
    sheet.assign(rating=np.where(sheet["kind"] == "picture", 3, 0)).to_csv(sequel.data / "simulated.csv", index=False)
    sequel.dataset["topics"]["ratings"] = "simulated.csv"
    sequel.run("topics")
    topics = sequel.read("topics/topics.csv")
    assert set(topics["rater"]) == {"joint"} and set(topics["kind"]) == {"picture"} and (topics["rating"] > 2.5).all()


def test_flipping_every_test_label_moves_no_probability_or_threshold(project, sequel):
    dataset = sequel.read("dataset.parquet")
    test = dataset["split"] == "test"
    dataset["tags"] = [
        sorted({"double", "compact", "bent"} - set(tags)) if flip else list(tags)
        for tags, flip in zip(dataset["tags"], test, strict=True)
    ]
    dataset["values"] = [1 - values if flip else values for values, flip in zip(dataset["values"], test, strict=True)]
    dataset.to_parquet(sequel.results / "dataset.parquet")
    learning = ["fit_learner", "fine_tune", "fuse_model", "build_tagger"]
    run = sequel.run(
        "results/sky/model/model.json", "train", "--allowed-rules", *learning, "train", "--forcerun", *learning
    )
    assert set(run.jobs) == {*learning, "train"} and test.any()
    for path in [*project.results.glob("scores/[pt]*/*"), *project.results.glob("model*/**/*.json")]:
        assert path.read_bytes() == (sequel.results / path.relative_to(project.results)).read_bytes(), path


def test_a_small_forum_of_bare_hashtags_with_no_catalogue_or_dates(project, tmp_path):
    rows = [f"s{index},#{['no', 'yes', '123'][index % 3]}tag" for index in range(14)]
    (tmp_path / "talk.csv").write_text("\n".join(["subject_id,body", *rows]))
    bare = Project(tmp_path, project.config | {"shards": 1, "datasets": {"sky": {"forum": {"comments": "talk.csv"}}}})
    bare.run("all", "predict")
    assert set(bare.read("predictions/tags.parquet")["model"]) == {"prior"}
    assert "too little text" in (bare.results / "report.html").read_text()


def test_no_report_shows_a_subject_that_waits_in_a_draw_even_one_made_later(project):
    def shown(path):
        return set(re.findall(r"subjects/(\d+)", "".join(re.findall(r"(?s)<figure>.*?</figure>", path.read_text()))))

    drawing, report = Project(project.folder, project.config), project.results / "report.html"
    drawing.dataset["samples"] = [{"tag": "bent", "purity": 0.8, "check": 40, "by": {"column": "RA", "edges": [150]}}]
    before = shown(report)
    drawing.run("samples")
    waiting = set(project.read("samples/bent.check.csv")["subject_id"])
    (earlier,) = project.results.rglob("report.html")
    assert before & waiting and not shown(earlier) and "Does text help" in earlier.read_text()
    drawing.run("report")
    assert len(shown(report)) > 10 and not shown(report) & waiting and "fraction of each bin" in report.read_text()


def test_words_that_only_uncatalogued_subjects_have_are_learned(encoders, tmp_path):
    project = Project.create(tmp_path, encoders)
    comments = [talk_comment(n, n, f"{['zigzag #bent', 'dot #compact', 'twins #double'][n % 3]}") for n in range(1, 31)]
    comments += [talk_comment(n, n, "#double") for n in range(1000, 1010)] + [talk_comment(1010, 1010, "zigzag #bent")]
    (project.data / "comments.json").write_text(json.dumps(comments))
    project.dataset["forum"].pop("exclude_boards")
    project.run(path := "results/sky/work/learners/tuned/words.safetensors")
    logits = load_fit(tmp_path / path).held_out
    assert logits.loc["1010"].argmax() == 2 and logits.loc["1010"].max() > 1
