"""Long tables, with the blocks made tiny: the result is that of one block."""

import numpy as np
import pandas as pd
import pytest
from astropy.table import MaskedColumn, Table

from talktag.catalogue import table
from talktag.catalogue.crossmatch import crossmatch
from talktag.errors import InputError
from talktag.files import astropy_tables, blocks, tables
from talktag.files.ids import Numbering
from talktag.images.lists import entries, files_in, list_files, relist, write_images
from talktag.images.refs import NO_IMAGE, ImageFile
from talktag.model.predictions import Predictions
from talktag.settings.sections import Catalogue
from talktag.tagging import parts
from talktag.tagging.candidates import missing_tags, worth_a_look
from talktag.tagging.listing import sample_background


def pieces(rows, size):
    return [rows.iloc[start : start + size] for start in range(0, len(rows), size)]


@pytest.fixture(autouse=True)
def tiny_runs(monkeypatch):
    monkeypatch.setattr(blocks, "SORTED_BYTES", 1000)
    monkeypatch.setattr(blocks, "MERGED_ROWS", 7)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500)


@pytest.mark.parametrize("order", [np.arange, lambda n: np.arange(n)[::-1], np.random.default_rng(0).permutation])
def test_a_sort_on_disk(tmp_path, order):
    rows = pd.DataFrame({"number": order(500)}).assign(text=lambda own: own["number"].astype("str") + "é")
    for column in rows:
        found = list(blocks.sorted_by(pieces(rows, 30), column, tmp_path))
        pd.testing.assert_frame_equal(pd.concat(found, ignore_index=True), rows.sort_values(column, ignore_index=True))
        assert len(found) > 5 and not list(tmp_path.iterdir())


def test_texts_are_numbered_as_they_arrive():
    numbering = Numbering()
    assert numbering.add("bab").tolist() == [True, True, False]
    assert numbering.add("dacd").tolist() == [True, False, True, False]
    assert numbering.find("abcde").tolist() == [1, 0, 3, 2, -1]


@pytest.mark.parametrize("suffix", ["csv", "fits", "parquet"])
def test_a_catalogue_in_blocks(tmp_path, monkeypatch, suffix):
    ids = [f"S{row}" for row in range(97)] + ["s3", "S96", "last"]
    sizes = MaskedColumn(np.arange(100), mask=np.arange(100) % 9 == 0)
    given = Table({"id": ids, "RA": np.arange(100.0), "DEC": np.arange(100) / 2, "size": sizes})
    given["count"] = np.arange(100, dtype=np.uint16) + 60000
    path = tmp_path / f"sources.{suffix}"
    given.to_pandas().to_parquet(path) if suffix == "parquet" else given.write(path)
    if suffix == "csv":
        path.write_text(path.read_text() + "# the end,,,,\n")
    catalogue = Catalogue(path=path, id="id")
    whole = table.read_catalogue(catalogue, ["size", "count"])
    monkeypatch.setattr(tables, "ROWS_PER_BLOCK", 10)
    monkeypatch.setattr(table, "MANY_ROWS", 20)
    monkeypatch.setattr(astropy_tables, "FITS_BYTES_AT_ONCE", 330)
    found = table.read_catalogue(catalogue, ["size", "count"])
    assert len(list(table.catalogue_blocks(catalogue))) > 3 and found.note == whole.note and "98 of 98" in found.note
    pd.testing.assert_frame_equal(found.subjects.join(found.cells), whole.subjects.join(whole.cells))
    if suffix == "fits":
        path.write_bytes(path.read_bytes()[: 2 * 2880 + 1000])
        with pytest.raises(InputError, match="cannot be read"):
            table.read_catalogue(catalogue)


def test_a_cross_match_in_blocks(tmp_path):
    ids = pd.Series(np.random.default_rng(0).permutation(200)).astype("str")
    catalogue = pd.DataFrame({"key": ids, "subject_id": ids, "ra": 1.0, "dec": 2.0})
    labels = pd.DataFrame(dict.fromkeys(["key", "subject_id"], ("5", "1000", "150")))
    found = pd.concat(crossmatch(None, labels, lambda: pieces(catalogue, 30), tmp_path)).set_index("subject_id")
    assert found.index.astype(int).tolist() == [*range(200), 1000]
    assert found["status"][found["status"] != "catalogue_only"].tolist() == ["matched", "matched", "forum_only"]


def test_a_scopes_list_follows_its_subjects_and_names_each_file_once(tmp_path):
    ids = [f"s{row}" for row in range(60)]
    write_images(whole := tmp_path / "whole", ids, {"radio": [ImageFile(f"é\n{row % 3}") for row in range(60)]})
    wanted = [*ids[:20:-1], "stranger", "s0"]
    relist(whole, lambda: [wanted[:9], wanted[5:]], listed := tmp_path / "listed")
    known = dict(entries(whole)) | {"stranger": {"radio": NO_IMAGE}}
    assert list(entries(listed)) == [(each, known[each]) for each in wanted]
    list_files(listed, tmp_path / "files")
    assert list(files_in(tmp_path / "files")) == ["é\n2", "é\n1", "é\n0"]


def test_a_new_subject_changes_few_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "ONE_ID_IN", 15)
    monkeypatch.setattr(parts, "MOST_SUBJECTS", 20)

    def dealt(ids):
        rows = pd.DataFrame({"subject_id": ids})
        parts.deal(((each, {}) for each in pieces(rows, 45)), tmp_path / "parts")
        return [tuple(part["subject_id"]) for part in parts.parts_of(tmp_path / "parts")]

    before = dealt(ids := [f"s{row}" for row in range(300)])
    assert [each for part in before for each in part] == ids and max(map(len, before)) == 20
    assert 1 <= len(set(dealt(["new", *ids])) - set(before)) <= 3 < len(before) / 4


def test_the_background_is_the_same_in_blocks():
    rows = pd.DataFrame({"subject_id": list(map(str, range(300)))})
    rows = rows.assign(labelled=rows.index % 3 == 0, discussed=rows.index < 15)
    found = sample_background(pieces(rows, 40), 20)
    pd.testing.assert_frame_equal(found, sample_background([rows], 20))
    assert found.groupby("discussed")["weight"].agg(["size", "sum"]).to_numpy().tolist() == [[20, 190], [10, 10]]


def test_an_unfamiliar_subject_is_no_candidate():
    tagged = Predictions.of(np.arange(100), [0.0, 0.0])
    tagged.probabilities[:] = np.random.default_rng(0).random((100, 2))
    tagged.familiar[::2] = False
    rows = tagged.table().assign(subject_id=list(map(str, range(100))), tags=[[]] * 100, denied=[[]] * 100)
    found = missing_tags(pieces(rows, 10), ["a", "b"], 5)
    for column, tag in enumerate("ab"):
        assert found["probability"][found["tag"] == tag].tolist() == sorted(tagged.probabilities[1::2, column])[:-6:-1]


def test_a_subject_list_is_not_padded_with_unlikely_subjects():
    missing = pd.DataFrame({"subject_id": list("stuv"), "tag": list("aaab"), "probability": [0.3, 0.08, 0.006, 0.9]})
    assert worth_a_look(missing.assign(predicted=[False, True, False, True]), "a").tolist() == ["s", "t"]
