"""A catalogue's subjects: their ids, rows and images."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from talktag.catalogue.crossmatch import crossmatch
from talktag.catalogue.table import read_catalogue
from talktag.errors import InputError
from talktag.files.ids import sort_keys
from talktag.images.sources import PathTemplate, UrlTemplate
from talktag.labels.source import LabelTable
from talktag.settings.sections import Catalogue


def catalogue(path, id="id"):
    return read_catalogue(Catalogue(path=path, id=id)).subjects


def located(path, image, id="id"):
    return image.locate(read_catalogue(Catalogue(path=path, id=id), image.columns), path.parent, Path("cache"))


def labels_in(path):
    return LabelTable(path=path, id="id", column="tags").read().rows


def test_no_id_is_dropped_rounded_or_confused(write, tmp_path):
    ids = ["007", "7", "1.0e5", "100000", "NA", "9007199254740993123", "9007199254740993124", "123.0", " ARG002XAP "]
    read = catalogue(write("c.csv", "id\n" + "\n".join(ids)))
    assert read["subject_id"].tolist() == [*ids[:7], "123", "ARG002XAP"]
    labels = write("l.csv", "id,tags\narg002xap,a\n123,a\n007,a\n9007199254740993124,a\n")
    subjects = pd.concat(crossmatch(None, labels_in(labels), lambda: [read], tmp_path))
    matched = subjects["subject_id"][subjects["status"] == "matched"]
    assert set(matched) == {"ARG002XAP", "123", "007", "9007199254740993124"}


def test_a_row_of_totals_is_no_subject(write):
    with pytest.raises(InputError, match="row 4: 'Total' looks like a row of totals"):
        catalogue(write("c.csv", "id,flux\n1,2\n2,3\nTotal,5\n"))


def test_an_id_that_has_lost_digits_is_refused(write, tmp_path):
    pd.DataFrame({"id": [9007199254740993123.0]}).to_parquet(tmp_path / "c.parquet")
    for path in (write("c.csv", "id\n9.0072E+18\n"), tmp_path / "c.parquet"):
        with pytest.raises(InputError, match="was rounded"):
            catalogue(path)


@pytest.mark.parametrize(
    "ids", [["007", "9", "10", "9007199254740993123"], ["ARG00010a", "arg0002z", "ARG0009", "ARG000a"]]
)
def test_ids_sort_as_numbers_or_as_plain_text(ids):
    assert (keys := sort_keys(pd.Series(ids), "".join(ids).isdigit())).is_monotonic_increasing and keys.is_unique


@pytest.mark.parametrize("value", ["../../secret", "/etc/passwd", "a/../../../b", "..\\..\\b"])
def test_no_value_leads_a_path_out_of_the_folder(write, value):
    with pytest.raises(InputError, match="leads out of"):
        located(write("c.csv", f"id\n{value}\n"), PathTemplate(name="i", kind="sky", path="images/{id}.png"))


def test_a_whole_path_inside_the_folder_is_used(write, tmp_path):
    read = located(
        write("c.csv", f"id,file\na,{tmp_path}/sky/a.png\n"), PathTemplate(name="i", kind="sky", path="{file}")
    )
    assert [each.path for each in read] == [f"{tmp_path}/sky/a.png"]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "fits", "vot", "ecsv", "fits.gz"])
def test_catalogue_formats(tmp_path, suffix):
    table = Table({"ID": np.array([9007199254740993123, 5, 5]), "RAJ2000": [1.5, np.nan, 3], "DEJ2000": [-2.0, 4, 5]})
    path = tmp_path / f"c.{suffix}"
    table.write(path, format="votable" if suffix == "vot" else None)
    read = catalogue(path)
    assert read["subject_id"].tolist() == ["9007199254740993123", "5"]
    np.testing.assert_equal(read[["ra", "dec"]].to_numpy(), [[1.5, -2], [np.nan, 4]])


@pytest.mark.parametrize(
    "text",
    [
        "id;ra;dec\na;187,5;-0,5",
        "id,RA,Dec\na,12:30:00,-00 30 00",
        "id,ra,dec\na,187d30m00s,-00d30m00s",
        "id,_RAJ2000,RAJ2000,DEJ2000\na,187.5,12 30 00,-0.5",
        'id,metadata\na,"{""RA"": 187.5, ""Dec"": -0.5}"',
    ],
)
def test_coordinates_as_catalogues_write_them(write, text):
    assert catalogue(write("c.csv", text))[["ra", "dec"]].to_numpy().tolist() == [[187.5, -0.5]]


def test_impossible_coordinates_are_refused(write):
    with pytest.raises(InputError, match="row 2: '95' is not a value of dec"):
        catalogue(path := write("c.csv", "id,ra,dec\na,1,95"))
    assert read_catalogue(Catalogue(path=path, id="id", coordinates=False)).subjects["dec"].isna().all()


def test_real_catalogue_samples(shared):
    formats = shared / "rgz-formats"
    assert catalogue(formats / "dr1_catalogue_head.csv", id="ZooniverseID")["ra"].tolist() == [52.88665, 52.31236]
    first = catalogue(formats / "radio_subjects.json", id="zooniverse_id").iloc[0]
    assert (first["subject_id"], round(first["dec"], 3)) == ("ARG0002zwe", 10.939)
    radio = located(
        formats / "radio_subjects.json", UrlTemplate(name="i", kind="radio", url="{location.radio}"), "zooniverse_id"
    )
    assert radio[0].url.endswith("/radio/52af7eb58c51f405a60012e6.jpg")
    panoptes = formats / "panoptes_subjects.csv"
    images = located(panoptes, UrlTemplate(name="i", kind="sky", url="{locations.0}"), "subject_id")
    assert catalogue(panoptes, "subject_id")["subject_id"].is_unique and all(
        each.url.startswith("https://") for each in images
    )


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("id,flux\n1,2\n#2,3\n#checked by eye\n# a, b, c\n3,4\n", ["1", "3"]),
        ("name,id\n#a,1\nb,2\n", ["2"]),
        ("id,flux\n#1,2\n#2,3,\n", ["#1", "#2"]),
        ("tags,id\n#bent,1\n,2\n", ["1", "2"]),
        ("flux,id\n#N/A,1\n5,2\n", ["1", "2"]),
        ("#Table1\nid\n1\n#Table2\nquery\nSELECT\n", ["1"]),
    ],
)
def test_commented_rows_are_left_out_and_values_with_a_hash_are_not(write, text, ids):
    assert catalogue(write("c.csv", text))["subject_id"].tolist() == ids


def test_the_audit_keeps_the_catalogue_as_understood(project):
    run = project.run("results/sky/audit/catalogue.parquet")
    understood = project.read("audit/catalogue.parquet")
    assert list(understood) == ["subject_id", "ra", "dec"] and understood["dec"].notna().any()
    note = (project.results / "audit/catalogue.txt").read_text()
    assert "have a position, from" in note and f"sky: {note}" in run.output
