import json
import re

import pandas as pd
import pytest
import yaml

from projects import talk_comment, write_data
from talktag.cli.main import main
from talktag.workflow.config import parse_config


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
        rows = [{"zid": f"{tag}{number}", "words": f"#{tag}"} for number in range(3)]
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
    [(["J1234+5678.0", "J1234+5679.0"],) * 2, (["11", "12"], ["11.0", " 12,00"])],
    ids=["part of a name", "added by a spreadsheet"],
)
def test_init_matches_ids_that_end_in_point_zero_as_the_audit_does(tmp_path, ids, cells):
    text, dataset = suggested(tmp_path, ids, flux=["1.2e+05", "3e+06"], source=cells)
    assert dataset.catalogue.id == "source" and "matches 2 of 2 subjects" in text


@pytest.mark.parametrize("flattened", [False, True])
def test_init_proposes_each_of_a_subjects_images(tmp_path, flattened):
    files = [["a.png", "b.jpeg", "c.mp4", "d.png", *["rare.png"][number:]] for number in range(4)]
    urls = [{str(index): f"https://example.org/{name}" for index, name in enumerate(names)} for names in files]
    columns = pd.DataFrame(urls).add_prefix("locations.") if flattened else {"locations": list(map(json.dumps, urls))}
    text, dataset = suggested(tmp_path, list("1234"), subject_id=list("1234"), **columns)
    assert [image.url for image in dataset.images] == ["{locations.0}", "{locations.1}", "{locations.3}"]
    assert re.search(r"# +- .*locations\.4.*# 1 of 4 subjects", text)


def test_init_takes_mosaics(tmp_path, monkeypatch):
    write_data(tmp_path, subjects=20)
    monkeypatch.chdir(tmp_path)
    arguments = ["--comments", "comments.json", "--catalogue", "catalogue.csv", "--mosaics", "*.fits"]
    for more, message in (([], "go together"), (["--size", "3"], "no unit"), (["--size", "3'"], "no file matches")):
        with pytest.raises(SystemExit, match=message):
            init([*arguments, *more])
    (tmp_path / "tile.fits").touch()
    init([*arguments, "--size", '90"'])
    (image,) = parse_config(yaml.safe_load((tmp_path / "talktag.yaml").read_bytes())).datasets["project"].images
    assert (image.mosaics, image.size) == (["*.fits"], '90"')
