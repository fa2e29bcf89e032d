import numpy as np
import pandas as pd
import pytest
from astropy.table import MaskedColumn, Table

from talktag.catalogue.own_columns import OwnColumns, read_binned, write_columns
from talktag.catalogue.table import read_catalogue
from talktag.errors import InputError
from talktag.files.outputs import Writer
from talktag.files.topcat import write_fits, write_votable
from talktag.settings.sections import Catalogue


def read(path, every=True, binned=(), **keys):
    write_columns(Catalogue(path=path, id="name", **keys), path.with_name("columns.parquet"), every, binned)
    return OwnColumns.read(path.with_name("columns.parquet"))


@pytest.mark.parametrize("suffix", ["fits", "vot", "ecsv", "parquet"])
def test_types_units_and_gaps_come_through(tmp_path, suffix):
    sources = Table({"name": ["a", "b", "c"], "RA": [1.5, 2.5, 3.5], "DEC": [-1.0, 0.0, 1.0], "tile": ["1", "2", "3"]})
    sources["Total_flux"] = Table.Column(np.float32([0.7, np.nan, 3e20]), unit="mJy / beam")
    sources["gaia"], sources["resolved"] = [2**62 + 1, 5, 6], [True, False, True]
    sources["parts"] = MaskedColumn([1, 2, 3], mask=[False, True, False])
    if suffix == "parquet":
        del sources["parts"]  # astropy writes its mask as a column
    sources.write(path := tmp_path / f"sources.{suffix}", **({"format": "votable"} if suffix == "vot" else {}))
    own = read(path)
    Writer().table(own.beside(pd.DataFrame({"subject_id": ["c", "b", "a"]})), joined := tmp_path / "joined.parquet")
    for write, name in ((write_fits, "out.fits"), (write_votable, "out.vot")):
        write(joined, tmp_path / name, [], own.about)
        table = Table.read(tmp_path / name)[::-1]
        assert table.colnames == ["subject_id", *sources.colnames] and table["Total_flux"].unit == "mJy / beam"
        for column in sources.colnames:
            assert table[column].tolist()[::2] == sources[column].tolist()[::2], column
        assert table["Total_flux"].dtype.name == "float32" and table["Total_flux"].mask.tolist() == [False, True, False]


def test_text_becomes_a_number_only_where_nothing_is_lost(tmp_path):
    (path := tmp_path / "sources.csv").write_text(
        "name;flux;field;gaia;count;note;S1.4;twice;twice;\na;1,5;007;4611686018427387905;3;=1+1;;1;2;\nb;--;12;;4;5;;1;2;\n"
    )
    cells = read(path).cells
    assert list(cells) == ["name", "flux", "field", "gaia", "count", "note", "S1.4"]
    assert cells.loc["a"].tolist() == ["a", 1.5, "007", "4611686018427387905", 3, "=1+1", ""]
    assert cells["count"].dtype == np.int64 and np.isnan(cells["flux"]["b"])


def test_lists_and_names_that_look_like_numbers_stay_text(tmp_path):
    (path := tmp_path / "sources.csv").write_text('name,parts,field,flux\na,"12,13",2E4,2E4\nb,7,3E1,1.5\n')
    assert read(path).cells.loc["a"].tolist() == ["a", "12,13", "2E4", 20000]


def test_a_leading_zero_is_kept_and_a_count_of_volunteers_is_a_number(tmp_path):
    (path := tmp_path / "sources.csv").write_text(
        "name,time,volunteers,snr,l\na,012345.6,3,INF,010.68\nb,123456.7,4,0.5,1\n"
    )
    assert read(path, binned=["snr"]).cells.loc["a"].tolist() == ["a", "012345.6", 3, np.inf, 10.68]


@pytest.mark.parametrize(
    "name", ["user_email", "volunteer_name", "user_names", "discussion_user_login", "E-mail addresses", "board_title"]
)
def test_what_talk_says_of_people_and_boards_is_not_published(tmp_path, name):
    (path := tmp_path / "sources.csv").write_text(f"name,{name}\na,private\n")
    assert list(read(path).cells) == ["name"]


def test_our_names_are_left_to_us_and_people_are_left_out(tmp_path):
    (path := tmp_path / "sources.csv").write_text(
        "name,ra,dec,probability,p_el,user_name\n# a,9,9,9,9,x\na,1.5,2,0.3,0.4,somebody\na,1.5,2,0.3,0.4,other\n"
    )
    assert read(path).cells.to_dict("list") == {"name": ["a"], "catalogue_probability": [0.3], "catalogue_p_el": [0.4]}
    assert list(read(path, every=False, keep=["P_EL", "p_el"]).cells) == ["catalogue_p_el"]


def test_positions_that_are_turned_off_stay_out_of_samples(tmp_path):
    (path := tmp_path / "sources.csv").write_text("name,RAJ2000,DEJ2000,GLON,spectral_index\na,1.5,2.5,9,-0.7\n")
    assert list(read(path, coordinates=False).cells) == ["name", "spectral_index"] and "RAJ2000" in read(path).cells


def test_columns_that_were_added_to_a_classification_export_are_the_catalogues(tmp_path):
    rows = pd.DataFrame({"subject_ids": [7, 7, 8], "annotations": "[]", "subject_data": '{"7": {"flux": 3}}'})
    rows.assign(url=["a", "b", "c"], RA=[1.5, 1.5, 2.5], Dec=4.0).to_csv(path := tmp_path / "export.csv", index=False)
    found = read_catalogue(Catalogue(path=path, id="subject_ids"), ["url", "flux"])
    assert found.subjects["ra"].tolist() == [1.5, 2.5] and found.cells.to_numpy().tolist() == [["a", "3"], ["c", "3"]]


def test_a_row_may_lack_the_cells_that_nobody_asked_for(tmp_path):
    (path := tmp_path / "sources.csv").write_text("name,flux,note\na,1,odd\nb,2\n")
    assert read(path).cells["note"].tolist() == ["odd", ""]


def test_long_and_foreign_names_fit_in_fits(tmp_path):
    (path := tmp_path / "sources.csv").write_text(f"name,α,{'x' * 80}1,{'x' * 80}2\na,1,2,3\n", encoding="utf-8")
    Writer().table(read(path).cells, tmp_path / "cells.parquet")
    write_fits(tmp_path / "cells.parquet", tmp_path / "out.fits", [])
    table = Table.read(tmp_path / "out.fits")
    assert table.colnames[1] == "\\u03b1" and list(table[0])[1:] == [1, 2, 3]


@pytest.mark.parametrize(
    ("column", "message"),
    [("flx", "has no column 'flx'"), ("limit", "'limit' is '<0.5' for the subject 'b'"), ("size", "thousands")],
)
def test_a_column_to_bin_by_must_hold_numbers(tmp_path, column, message):
    (path := tmp_path / "sources.csv").write_text('name,flux,limit,size\na,2,1,"1,200"\nb,,<0.5,3\n')
    with pytest.raises(InputError, match=message):
        read(path, binned=[column])
    read(path, binned=["Flux"])
    np.testing.assert_equal(read_binned(tmp_path / "columns.parquet", "Flux", pd.Series(["b", "a"])), [np.nan, 2])
