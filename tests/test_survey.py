"""`talktag tag` and `predict` on simulated tiles and cutouts, with a stored model that learned from simulated data."""

import gzip
import json
import os
import shutil
import signal
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from astropy.io import fits, votable
from astropy.table import Table

from projects import CHECKOUT, Project, picture
from talktag.cli.main import main
from talktag.model.predictions import Predictions
from talktag.tagger import Tagger
from talktag.tagging.answers import Answers
from talktag.tagging.summary import Summary
from talktag.tagging.survey import OneTable
from tiles import write_tile

SURVEY = ["--catalogue", "sources.csv", "--id", "name", "--mosaics", "tiles/*.fits", "--size", "1 arcmin"]
PROBABILITIES = ["p_double", "p_compact", "p_bent"]
IDS = ["z<&>", "b1", "c1", "nowhere", "a2", "b2", "c2"]
POSITIONS = [(10, 0), (20, 0), (30, 0), (200, 40), (10.01, 0.01), (20.01, 0.01), (30.01, 0.01)]


def tile(name, ra, sigma=4):
    write_tile(f"tiles/{name}.fits", ra, 0, [(ra, 0, 1, sigma), (ra + 0.01, 0.01, 1, 2 * sigma)], side=100, seed=ra)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(CHECKOUT / "tests/model_format_2/catalogue", "model")
    Path("encoders").symlink_to(CHECKOUT / "tests/model_format_1/encoders")
    for name, ra in {"a": 10, "b": 20, "c": 30}.items():
        tile(name, ra)
    pd.DataFrame(POSITIONS, pd.Index(IDS, name="name"), ["RA", "DEC"]).to_csv("sources.csv")


@pytest.fixture
def computed(monkeypatch):
    """The ids that reach the model."""
    ids, real = [], Answers._tag
    monkeypatch.setattr(Answers, "_tag", lambda *given: ids.extend(given[1]["subject_id"]) or real(*given))
    return ids


def tag(*arguments, output="tags.parquet"):
    with pytest.raises(SystemExit) as stopped:
        main(["tag", "--model", "model", "-o", output, "--precision", "float32", "--cores", "1", *arguments])
    return stopped.value.code or (pd.read_parquet(output) if output.endswith(".parquet") else None)


def edit_model(**changes):
    path = Path("model/model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_kept_columns_come_with_their_units_and_tag_nothing_again(computed):
    sources = Table.read("sources.csv")
    sources["Total_flux"], sources["Maj"] = Table.Column(np.arange(7) / 2, unit="mJy"), np.arange(7)
    sources.write("sources.fits")
    options = [*SURVEY, "--catalogue", "sources.fits"]
    assert "has no column 'flux'" in tag(*options, "--keep", "flux") and not computed
    assert "Maj" not in tag(*options)
    tag(*options, "--keep", "total_flux", "Maj", output="tags.fits")
    table = Table.read("tags.fits")
    assert table["Total_flux"].unit == "mJy" and table["Maj"].tolist() == list(range(7)) and len(computed) == len(IDS)


def test_each_format_holds_the_same_table(computed, capsys):
    expected = tag(*SURVEY)
    assert list(expected) == [
        "subject_id",
        "ra",
        "dec",
        *PROBABILITIES,
        "predicted_tags",
        "familiar",
        "problem",
        "simulated",
    ]
    assert expected["subject_id"].tolist() == IDS and expected[["ra", "dec"]].to_records(False).tolist() == POSITIONS
    off = expected["subject_id"] == "nowhere"
    assert expected[PROBABILITIES].isna().eq(off, axis="index").all(axis=None) and (expected["familiar"] == ~off).all()
    assert set(expected["problem"][off]) == {"off every tile"} and "scored: 6 of 7" in capsys.readouterr().out
    for suffix in ("fits", "vot", "csv", "parquet"):
        tag(*SURVEY, output=f"tags.{suffix}")
        table = Table.read(f"tags.{suffix}")
        table.convert_bytestring_to_unicode()
        for name, column in expected.items():
            if column.dtype == float:
                np.testing.assert_array_equal(np.ma.filled(table[name], np.nan), column)
            else:
                assert [str(each or "").replace("False", "") for each in table[name].tolist()] == [
                    str(each or "") for each in column
                ]
    assert len(computed) == len(IDS)
    in_votable = {each.name: each.value for each in votable.parse_single_table("tags.vot").params}
    in_parquet = {key.decode(): value.decode() for key, value in pq.read_schema("tags.parquet").metadata.items()}
    for header in (fits.getheader("tags.fits", 1), in_votable, in_parquet):
        assert (header["TAG3"], header["USED"]) == ("bent", header["MODEL1"])


def test_only_what_changed_is_computed_again(computed, capsys):
    before = tag(*SURVEY)
    written = Path("tags.parquet").stat().st_mtime_ns
    tag(*SURVEY)
    assert "Nothing to do" in capsys.readouterr().out and Path("tags.parquet").stat().st_mtime_ns == written

    def again(*options):
        computed.clear()
        return tag(*SURVEY, *options), sorted(computed)

    old = Path("tiles/b.fits").stat()
    tile("b", 20, sigma=1)
    os.utime("tiles/b.fits", ns=(old.st_atime_ns, old.st_mtime_ns))
    after, ids = again()
    assert ids == ["b1", "b2"] == after["subject_id"][(after["p_bent"] - before["p_bent"]).abs() > 0].tolist()
    assert len(stored := list(Path(".tags.talktag/answers").iterdir())) == 4

    for path in stored:
        path.write_bytes(path.read_bytes()[:-9])
    Path("tags.parquet").write_text("edited")
    pd.testing.assert_frame_equal(again()[0], after)

    Path("sources.csv").write_text(Path("sources.csv").read_text().replace("c2,", "c3,"))
    assert again()[1] == ["c1", "c3"]
    assert len(again("--size", "80 arcsec")[1]) == 6 and len(again("--precision", "auto")[1]) == 7
    edit_model(fields={"radio": 1 / 60})
    np.testing.assert_allclose(tag(*SURVEY[:-2])["p_bent"], after["p_bent"], atol=1e-5)


def test_a_size_that_is_given_wins_over_the_models_field(capsys):
    asked = tag(*SURVEY, "--size", "2 arcmin")
    edit_model(fields={"radio": 1 / 60})
    pd.testing.assert_frame_equal(tag(*SURVEY, "--size", "2 arcmin"), asked)
    assert "the model learned from were 1 arcmin" in capsys.readouterr().out
    assert not np.allclose(tag(*SURVEY[:-2])["p_bent"].dropna(), asked["p_bent"].dropna())


@pytest.mark.parametrize("name", ["mine.csv", "mine.parquet", "mine.vot", "mine.fits"])
def test_a_users_table_is_never_overwritten(name):
    Table({"name": ["a"], "flux": [1.0]}).write(name, format="votable" if name.endswith("vot") else None)
    before = Path(name).read_bytes()
    assert "is no table of tags" in tag("tiles", output=name) and Path(name).read_bytes() == before


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_table_of_tags_that_was_written_in_is_kept(forgotten, capsys):
    for size in ("1 arcmin", "2 arcmin"):
        tag(*SURVEY, "--size", size, output="tags.csv")
    assert not list(Path().glob("*.bak"))
    pd.read_csv("tags.csv").assign(notes="a day's work").to_csv("tags.csv", index=False)
    if forgotten:
        shutil.rmtree(".tags.talktag")
    tag(*SURVEY, output="tags.csv")
    (kept,) = Path().glob("*.bak")
    assert "a day's work" in kept.read_text() and kept.name in capsys.readouterr().out
    assert "notes" not in pd.read_csv("tags.csv")


def test_cutouts_that_talktag_wrote_keep_the_catalogues_ids():
    Path("sources.csv").write_text(Path("sources.csv").read_text().replace("b1,", "-b/1 α,").replace("c1,", "c_radio,"))
    images = [{"name": name, "kind": "radio", "mosaics": "tiles/*.fits", "size": "1 arcmin"} for name in ("radio", "b")]
    dataset = {"catalogue": {"path": "sources.csv", "id": "name"}, "images": images}
    Path("my.yaml").write_text(json.dumps({"datasets": {"sky": dataset}}))
    with pytest.raises(SystemExit):
        main(["cutouts", "--configfile", "my.yaml", "-o", "cut"])
    assert sorted(tag("cut")["subject_id"]) == sorted(["z<&>", "-b/1 α", "c_radio", "a2", "b2", "c2"])
    assert sorted(tag("cut/*_b.fits")["subject_id"]) == sorted(["z<&>", "-b/1 α", "c_radio", "a2", "b2", "c2"])


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("stop, status", [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_carries_on(computed, stop, status):
    expected = tag(*SURVEY, output="whole.parquet")
    earlier = expected.head(1)
    earlier.to_parquet("tags.parquet")
    computed.clear()

    def stopped():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        real = Answers._tag
        Answers._tag = lambda *given: (
            signal.raise_signal(stop) if "b1" in given[1]["subject_id"].values else real(*given)
        )
        os._exit(tag(*SURVEY))

    (process := get_context("fork").Process(target=stopped, daemon=True)).start()
    process.join(120)
    assert process.exitcode == status and pd.read_parquet("tags.parquet").equals(earlier)
    pd.testing.assert_frame_equal(tag(*SURVEY), expected)
    assert computed == ["b1", "b2", "c1", "c2", "nowhere"]


def test_a_damaged_tile_is_listed_and_costs_only_its_sources(capsys):
    Path("tiles/b.fits").write_text("an error page")
    table = tag(*SURVEY)
    assert table["subject_id"][table["problem"] != ""].tolist() == ["b1", "nowhere", "b2"]
    assert "no usable tile: tiles/b.fits: " in capsys.readouterr().out


def test_files_and_folders(capsys):
    for path in ("a/twin.png", "a/deep/Twin.png", "a/007.png", "a/.hidden.png", os.fsdecode(b"a/caf\xe9.png")):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        picture("bent" if "007" in path else "double", 1).save(path)
    Path("a/J1234.5+12.3.fits.gz").write_bytes(gzip.compress(Path("tiles/b.fits").read_bytes()))
    Path("a/broken.fits").write_text("no image")
    Path("a/notes.txt").write_text("no image")
    Path("a/deep/loop").symlink_to("..")
    for _ in range(2):
        assert tag("a", "./a/007.png", "tiles/c.*", output="a/tags.fits") is None
    said = capsys.readouterr().out
    assert "Nothing to do" in said and "a/broken.fits: " in said and "JPEG or TIFF: 1." in said
    picture("compact", 1).save("a/007.png")
    tag("a", "./a/007.png", "tiles/c.*", output="a/tags.fits")
    table = Table.read("a/tags.fits", character_as_bytes=False).to_pandas("subject_id")
    assert list(table.index) == ["007", "J1234.5+12.3", "broken", "caf\\xe9", "a/twin.png", "a/deep/Twin.png", "c"]
    assert table["ra"].dropna().to_dict() == pytest.approx({"J1234.5+12.3": 20, "c": 30}, abs=1e-3)
    assert table.index[table["p_bent"].isna()].tolist() == ["broken"]
    direct = Tagger.load("model", "cpu", "float32").predict({"radio": ["a/007.png"]})
    np.testing.assert_allclose(table.loc["007", PROBABILITIES].tolist(), direct["probability"], atol=1e-5)


@pytest.mark.parametrize(
    "arguments, output, message",
    [
        ([], "t.csv", "Give cutouts"),
        (["tiles", *SURVEY], "t.csv", "Give either"),
        (["absent"], "t.csv", "absent: no such file"),
        (["model"], "t.csv", "holds no FITS"),
        (["tiles"], "t.txt", "ends in .fits"),
        (["tiles"], "tiles/a.fits", "no table of tags"),
        (["tiles", "--image", "ir"], "t.csv", "'radio'"),
        (["tiles", "--device", "tpu"], "t.csv", "--device: "),
        (SURVEY, "tiles/../sources.csv", "one of the inputs"),
        ([*SURVEY[:4], "--mosaics", "model/model.json", *SURVEY[-2:]], "t.csv", "none is a usable tile"),
        (SURVEY[:-2], "t.csv", "--size: this model does not know"),
        ([*SURVEY, "--size", "3"], "t.csv", "--size: 3 has no unit"),
        ([*SURVEY, "--size", "{column: Maj"], "t.csv", "--size: write an angle"),
        ([*SURVEY, "--id", "source"], "t.csv", "no column 'source'"),
        ([*SURVEY, "--ra", "name", "--dec", "DEC"], "t.csv", "right column with --ra."),
    ],
)
def test_a_mistake_is_reported_before_the_model_is_loaded(arguments, output, message, monkeypatch):
    monkeypatch.setattr(OneTable, "_load", pytest.fail)
    assert message in tag(*arguments, output=output) and not list(Path().glob(".*"))


@pytest.mark.parametrize("unfamiliar, fits_data", [(3, True), (4, False)])
def test_the_summary_says_when_the_model_does_not_fit(unfamiliar, fits_data):
    rows = Predictions.of(np.arange(10), [0.5]).table().assign(model="image", judged=True, problem="")
    (summary := Summary(["bent"])).add(rows.assign(familiar=rows.index >= unfamiliar))
    said = " ".join(summary.lines())
    assert f"{unfamiliar} ({unfamiliar}0.0%)" in said and ("the model does not fit this data" not in said) == fits_data


def test_predict_in_shards_equals_the_command_and_watches_the_tiles(warm_start, tmp_path):
    image = {"name": "radio", "kind": "radio", "mosaics": "tiles/*.fits", "size": "1 arcmin"}
    dataset = {"catalogue": {"path": "sources.csv", "id": "name"}, "images": [image], "model": "model"}
    project = Project(tmp_path, {"shards": 2, "precision": "float32", "datasets": {"sky": dataset}})
    said = project.run("predict").output
    found, expected = project.read("predictions/catalogue.parquet"), tag(*SURVEY)
    assert found["subject_id"].tolist() == sorted(IDS)
    found = expected[["subject_id"]].merge(found)[list(expected)]
    found.loc[found["problem"] != "", PROBABILITIES] = np.nan
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)
    assert project.read("predictions/tags.parquet")["familiar"].sum() == 6 * 3
    assert "nowhere" not in set(project.read("predictions/missing_tags.csv")["subject_id"])
    assert project.read("predictions/image_problems.csv")["subject_id"].tolist() == ["nowhere"]
    lines = (project.results / "predictions/summary.txt").read_text().splitlines()
    assert len(lines) > 3 and all(f"sky: {line}" in said for line in lines)

    assert len(list(tmp_path.glob("cache/answers/*/*"))) == 4
    tile("d", 40)
    assert {"read_catalogue", "tag_shard"} <= set(project.run("predict", "--dry-run").jobs)


@pytest.mark.parametrize("given", [SURVEY, ["tiles/a.fits"]])
def test_an_option_picks_the_plane_of_a_cube(given):
    expected = tag(*given)[PROBABILITIES]
    for path in Path("tiles").iterdir():
        plane, header = fits.getdata(path, header=True, memmap=False)
        fits.writeto(path, np.array([-plane, plane]), header, overwrite=True)
    assert not tag(*given, "--plane", "1")[PROBABILITIES].equals(expected)
    pd.testing.assert_frame_equal(tag(*given, "--plane", "2")[PROBABILITIES], expected)
    assert "set --plane to a number from 1 to 2" in tag(*SURVEY)
