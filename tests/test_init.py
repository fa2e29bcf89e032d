import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
import yaml

from projects import FIRST_ID, talk_comment, write_data
from talktag.catalogue.table import read_catalogue
from talktag.cli.main import main
from talktag.workflow.config import parse_config
from test_votes import classification
from tiles import write_tile


def init(arguments):
    with pytest.raises(SystemExit) as stop:
        main(["init", *arguments])
    if stop.value.code:
        raise stop.value


def test_init_finds_the_id_column_the_images_and_the_targets(tmp_path, monkeypatch):
    write_data(tmp_path)
    monkeypatch.chdir(tmp_path)
    rows = pd.read_csv("catalogue.csv").rename(columns={"id": "Subject ID"})
    rows.assign(locations=json.dumps({"0": "https://example.org/a.png"})).iloc[:, ::-1].to_csv("catalogue.csv")
    arguments = ["--comments", "comments.json", "--catalogue", "catalogue.csv"]
    init(arguments)
    dataset = parse_config(yaml.safe_load((tmp_path / "talktag.yaml").read_bytes())).datasets["project"]
    assert (dataset.catalogue.id, dataset.images[0].url) == ("Subject ID", "{locations.0}")
    assert {target.name for target in dataset.tags.targets} == {"compact", "bent", "double", "doublelobe"}
    with pytest.raises(SystemExit, match="already there"):
        init(arguments)


def test_init_takes_fits_cutouts_for_maps_wherever_they_lie(tmp_path, monkeypatch):
    for folder in ("cutouts", "tables"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path)
    write_tile(path := tmp_path / "cutouts/a.fits", 150, 0, [], side=40)
    Path("tables/sources.csv").write_text(f"name,file\na,{path}\na,{path}\nb,{path}\n")
    init(["--catalogue", "tables/sources.csv", "--id", "name"])
    dataset = parse_config(yaml.safe_load(Path("talktag.yaml").read_bytes())).datasets["project"]
    rows = read_catalogue(dataset.catalogue, ["file"])
    assert dataset.images[0].kind == "sky" and dataset.images[0].locate(rows, Path(), Path())[0].path == str(path)
    assert rows.note.endswith("repeat an earlier row's id were left out: 1.")


def test_init_leaves_out_a_private_board_and_reads_another_encoding(tmp_path, monkeypatch):
    write_data(tmp_path)
    monkeypatch.chdir(tmp_path)
    pd.read_csv("catalogue.csv").assign(note="café").to_csv("catalogue.csv", index=False, encoding="cp1252")
    files = ["--comments", "comments.json", "--catalogue", "catalogue.csv"]
    init([*files, "--catalogue-encoding", "cp1252", "--exclude-boards", "Team only"])
    text = (tmp_path / "talktag.yaml").read_text()
    dataset = parse_config(yaml.safe_load(text)).datasets["project"]
    assert (dataset.forum.exclude_boards, dataset.catalogue.encoding) == (["Team only"], "cp1252")
    assert '"compact"}  # 30 subjects' in text


def test_an_option_takes_several_values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for tag in ("bent", "ring"):
        rows = [{"zid": f"{tag}{number}", "words": f"#{tag}"} for number in range(6)]
        pd.DataFrame(rows).to_csv(f"{tag}.csv", index=False)
    init(["--comments", "bent.csv", "ring.csv", "--columns", "subject_id=zid", "body=words", "--name=mine"])
    dataset = parse_config(yaml.safe_load((tmp_path / "talktag.yaml").read_bytes())).datasets["mine"]
    assert {target.name for target in dataset.tags.targets} == {"bent", "ring"}


def suggested(folder, ids, **columns):
    comments = [talk_comment(number, each, ["#bent", "#ring"][number % 2]) for number, each in enumerate(ids)]
    (folder / "comments.json").write_text(json.dumps(comments))
    pd.DataFrame(columns).to_csv(folder / "catalogue.csv", index=False)
    files = {"--comments": "comments.json", "--catalogue": "catalogue.csv", "--output": "talktag.yaml"}
    init([f"{option}={folder / name}" for option, name in files.items()])
    text = (folder / "talktag.yaml").read_text()
    return text, parse_config(yaml.safe_load(text)).datasets["project"]


@pytest.mark.parametrize(
    ("ids", "cells"),
    [
        ([f"J1234+567{n}.0" for n in range(10)],) * 2,
        ([f"1{n}" for n in range(10)], [f" 1{n}{',00' if n % 2 else '.0'}" for n in range(10)]),
    ],
    ids=["part of a name", "added by a spreadsheet"],
)
def test_init_matches_ids_that_end_in_point_zero_as_the_audit_does(tmp_path, ids, cells):
    text, dataset = suggested(tmp_path, ids, flux=["1.2e+05", "3e+06"] * 5, source=cells)
    assert dataset.catalogue.id == "source" and "matches 10 of 10 subjects" in text


@pytest.mark.parametrize("flattened", [False, True])
def test_init_proposes_each_of_a_subjects_images(tmp_path, flattened):
    files = [["a.png", "b.jpeg", "c.mp4", "d.png", *["rare.png"][number:]] for number in range(10)]
    urls = [{str(index): f"https://example.org/{name}" for index, name in enumerate(names)} for names in files]
    columns = pd.DataFrame(urls).add_prefix("locations.") if flattened else {"locations": list(map(json.dumps, urls))}
    text, dataset = suggested(tmp_path, list("1234567890"), subject_id=list("1234567890"), **columns)
    assert [image.url for image in dataset.images] == ["{locations.0}", "{locations.1}", "{locations.3}"]
    assert re.search(r"# +- .*locations\.4.*# 1 of 10 subjects", text)


def test_init_takes_mosaics(tmp_path, monkeypatch):
    write_data(tmp_path, subjects=30)
    monkeypatch.chdir(tmp_path)
    arguments = ["--comments", "comments.json", "--catalogue", "catalogue.csv", "--mosaics", "*.fits"]
    for more, message in (([], "go together"), (["--size", "3"], "no unit"), (["--size", "3'"], "no file matches")):
        with pytest.raises(SystemExit, match=message):
            init([*arguments, *more])
    write_tile("tile.fits", 0, 0)
    with pytest.raises(SystemExit, match=r"no subject has an image \(off every tile"):
        init([*arguments, "--size", '90"'])
    assert not (tmp_path / "talktag.yaml").exists()
    write_tile("tile.fits", 144.6, -14.4, arcsec=100)
    init([*arguments, "--size", '90"'])
    (image,) = parse_config(yaml.safe_load((tmp_path / "talktag.yaml").read_bytes())).datasets["project"].images
    assert (image.mosaics, image.size) == (["*.fits"], '90"')


def write_inputs(subjects=10):
    """Simulated: an export with positions, two tables of counts, and a tile and a catalogue of its sources."""
    ids, shapes = [str(FIRST_ID + n) for n in range(subjects)], ["Ring", "Rings", "No"]
    sources = pd.DataFrame({"Flux": 1.5, "Source": ids, "RA": [150 + n / 50 for n in range(subjects)], "DEC": 2.0})
    sources.to_csv("sources.csv", index=False)
    write_tile("tile.fits", 150.1, 2, [(ra, 2, 1, 4 + n) for n, ra in enumerate(sources["RA"])], side=500)
    pd.DataFrame(
        classification(subject, f"p{person}", ("T0", "Shape?", shapes[(n + (person == 0)) % 3]))
        | {"subject_data": json.dumps({subject: {"retired": None, "#RA" if n % 2 else "ra": ra, "!Dec": "2.0"}})}
        for n, (subject, ra) in enumerate(zip(ids, sources["RA"], strict=True))
        for person in range(5)
    ).to_csv("export.csv", index=False)
    counts = pd.DataFrame({"subject_id": ids, "ring": [1, 4] * (subjects // 2)}).eval("other = 5 - ring")
    counts.assign(total=5).to_csv("counts.csv", index=False)
    counts.rename(columns={"ring": "data.ring", "other": "data.other"}).assign(task="T0").to_csv(
        "reduced.csv", index=False
    )
    counts.assign(file=[f"images/{each}.png" for each in ids])[["subject_id", "file"]].to_csv("my data/pictures.csv")
    counts.assign(file="lost.png")[["subject_id", "file"]].to_csv("lost.csv")


def written(**kinds):
    for name, arguments in kinds.items():
        init([*shlex.split(arguments), "--name", name, "--output", f"{name}.yaml"])
    return {name: yaml.safe_load(Path(f"{name}.yaml").read_bytes())["datasets"][name] for name in kinds}


def test_votes_need_nothing_else_to_reach_a_consensus(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    write_inputs()
    project.config["datasets"] = written(
        sky="--votes export.csv", counts="--votes counts.csv --catalogue lost.csv", reduced="--votes reduced.csv"
    )
    project.run("all")
    second = project.read("audit/consensus.csv").iloc[1]
    assert second[["subject_id", "answer", "votes", "total", "ra", "dec"]].tolist() == [
        "1001",
        "Rings",
        4,
        5,
        150.02,
        2,
    ]
    assert project.read("audit/labels.csv").query("value > 0.5")["tag"].tolist()[:3] == ["ring", "rings", "t0_no"]
    assert json.loads((project.results / "work/exclusive.json").read_bytes()) == [["ring", "rings", "t0_no"]]
    for name in ("counts", "reduced"):
        assert pd.read_csv(f"results/{name}/audit/consensus.csv")["answer"].tolist()[:2] == ["other", "ring"]
    assert "the only target is `audit`" in project.run("train", check=False).error


def test_what_init_writes_for_learning_passes_the_audit(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    write_inputs()
    project.config["datasets"] = written(
        comments="--comments 'my data/comments.json'",
        everything="--comments 'my data/comments.json' --votes counts.csv --catalogue 'my data/pictures.csv'",
        mosaics="--votes export.csv --mosaics tile.fits --size 1arcmin",
    )
    project.run("audit")
    for name, subjects in (("comments", 90), ("everything", 10), ("mosaics", 10)):
        funnel = pd.read_csv(f"results/{name}/audit/funnel.csv", index_col="step")["subjects"]
        assert funnel[["train", "validation", "test"]].sum() == subjects


def test_a_catalogue_with_mosaics_and_no_labels_can_be_explored(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    write_inputs()
    project.config["datasets"] = written(sky="--catalogue sources.csv --mosaics tile.fits --size 1arcmin")
    assert project.dataset["catalogue"]["id"] == "Source" and project.run("all").jobs["build_index"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--catalogue lost.csv", "has no column of image files that exist"),
        ("--catalogue lost.csv --mosaics tile.fits --size 1arcmin", "no position in the catalogue"),
        ("--votes counts.csv --catalogue sources.csv --mosaics tile.fits --size 1arcmin", "Only 6 subjects"),
        ("--votes lost.csv", "cannot tell which column says how many people were asked"),
    ],
)
def test_init_says_what_is_missing_and_writes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("my data").mkdir()
    write_inputs(subjects=6)
    with pytest.raises(SystemExit, match=message):
        init(shlex.split(arguments))
    assert not Path("talktag.yaml").exists()
