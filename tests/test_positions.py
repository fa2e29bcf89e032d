"""Sky positions, from the files that astronomers have. The sources here are invented."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import FK4, FK5, SkyCoord
from astropy.io import fits
from astropy.table import Column, Table

from projects import CHECKOUT
from talktag.catalogue.table import read_catalogue
from talktag.errors import InputError
from talktag.settings.sections import Catalogue

SKY = SkyCoord([187.5], [-0.5], unit="deg")
B1950 = SKY.transform_to(FK4())
OLD = f"{B1950.ra.deg[0]:.6f}", f"{B1950.dec.deg[0]:.6f}"
GALACTIC = f"{SKY.galactic.l.deg[0]:.6f},{SKY.galactic.b.deg[0]:.6f}"
RADIANS = f"{SKY.ra.rad[0]:.9f}", f"{SKY.dec.rad[0]:.9f}"


def read(path, id="id", **named):
    return read_catalogue(Catalogue(path=path, id=id, **named))


def assert_the_source(catalogue, id="007"):
    assert catalogue.subjects["subject_id"].tolist() == [id]
    np.testing.assert_allclose(catalogue.subjects[["ra", "dec"]], [[187.5, -0.5]], atol=2e-5, rtol=0)


def cds(columns, row):
    rule = "-" * 80
    title = f"Title: Sources\nAuthors: A, B, C\nTable: Sources\n{'=' * 80}\nByte-by-byte Description of file: t.txt"
    return "\n".join([title, rule, "   Bytes Format Units  Label  Explanations", rule, *columns, rule, row, ""])


TEXT_FILES = {
    "vizier.tsv": "#\n#Coosys\tJ2000:\teq_FK5 J2000\n"
    + "#INFO\tx=1\t\n" * 80
    + "#Column\tid\t(I3)\tNumber\t[ucd=meta.id]\n\nid\tRAJ2000\te_RAJ2000\tDEJ2000\n"
    + ' \t"h:m:s"\ts\t"d:m:s"\n---\t---\t-\t---\n007\t12 30 00\t0.1\t-00 30 00\n\n#END#\n',
    "vizier_b1950.tsv": "#\n#Column\tRA\t(F9)\tRight ascension (1950)\t[ucd=pos.eq.ra;meta.main]\n"
    f"#Column\tz\t(F9)\tFrom a J2000 match\nid;RA;DE\n;deg;deg\n--;--;--\n007;{OLD[0]};{OLD[1]}\n",
    "cds.mrt": cds(
        [" 1- 3 I3 --- id Number", " 5- 6 I2 h RAh Hours", " 8-11 F4.1 min RAm Minutes", " 13 A1 --- DE- Sign"]
        + [" 14-15 I2 deg DEd Degrees", " 17-18 I2 arcmin DEm Minutes"],
        "007 12 30.0 -00 30",
    ),
    "cds_b1950.txt": cds(
        [
            " 1- 3 I3 --- id Number",
            " 5-14 F10.6 deg RAdeg Right Ascension (B1950)",
            " 16-24 F9.6 deg DEdeg Declination",
        ],
        f"007 {OLD[0]} {OLD[1]}",
    ),
    "ipac.tbl": "\\ A note, on a column\n" * 70
    + f"\\EQUINOX = 'B1950'\n| id|        ra|      dec|\n|int|    double|   double|\n 007 {OLD[0]} {OLD[1]}\n",
    "sextractor.cat": "# 1 ID Running number\n# 2 X_IMAGE Position along x [pixel]\n"
    "# 3 ALPHAWIN_J2000 Windowed right ascension (J2000) [deg]\n# 4 DELTAWIN_J2000 Windowed declination [deg]\n"
    "007 3.5 187.5 -0.5\n",
    "topcat.txt": '# id name RA DEC\n  007 "a, b" 187.5 -0.5\n',
    "topcat_text.txt": "+-----+-------+------+\n| id  | RA    | DEC  |\n+-----+-------+------+\n"
    "| 007 | 187.5 | -0.5 |\n+-----+-------+------+\n",
    "pybdsf.srl": f"# List for a field\n# Equinox : 1950.0 \n\n# id RA E_RA DEC E_DEC\n007 {OLD[0]} 1 {OLD[1]} 1\n",
    "pybdsf.csv": "# List, for a field\n# Equinox : 2000.0\n\n"
    "# id, RA, E_RA, DEC, RA_max, DEC_max\n007, 187.5, 1, -0.5, 3, 4\n",
    "selavy.txt": "#  id name      ra    dec ra_err\n#  --          [h]  [deg]  [deg]\n"
    "  007    a    12.5   -0.5    0.1\n",
    "units.dat": f"A list of sources\nid ra dec\n- rad rad\n007 {RADIANS[0]} {RADIANS[1]}\n",
    "units.csv": "id,ra,dec\n#,[hours],[deg]\n007,12.5,-0.5\n",
    "table.tex": "\\begin{tabular}{ccc}\n\\hline\nid & R.A. & Decl. \\\\\n & (h m s) & (d m s) \\\\\n\\hline\n"
    "007 & 12~30~00 & $-$00~30~00 \\\\\n\\end{tabular}\n",
}


@pytest.mark.parametrize("name", TEXT_FILES)
def test_text_tables(write, name):
    assert_the_source(read(write(name, TEXT_FILES[name])))


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        *((names, "187.5,-0.5") for names in ("RAdeg,DEdeg", "R.A. (J2000.0),Decl. (J2000.0)", "raMean,decMean")),
        *((names, "187.5,-0.5") for names in ("_RA.icrs,_DE.icrs", "s_ra,s_dec", "RAd,DEd", "RA_1,DEC_1", "RA,DE")),
        ("RA [h],Dec [deg]", "12.5,-0.5"),
        ("ra_rad,dec_rad", ",".join(RADIANS)),
        ("RAB1950,DEB1950", ",".join(OLD)),
        ("_Glon,_Glat", GALACTIC),
        ("l,b", GALACTIC),
        ("ra,dec", "-172.5,-0.5"),
        ("ra,dec", "12 30.0,–00 30.0"),
        ("ra,dec", "12h 30m 00s,−00° 30′ 00″"),
        ("ra,dec", "12:30:00.0,-00.30.00.0"),
        ("ra,dec", "187.5°,-0.5°"),
        ("ra_dms,dec_dms", "187:30:00,-0:30:00"),
        ("RAh,RAm,RAs,DEd,DEm,DEs", "12,30,0,-00,30,0"),
        ("ra_h,ra_min,ra_sec,dec_deg,dec_min,dec_sec", "12.0,30.0,0.0,0,-30,0"),
        ("RAdeg,DEdeg,RAh,RAm,RAs,DE-,DEd,DEm,DEs", "187.5,-0.5,12,30,0,-,0,30,0"),
        ("Coordinates", "12:30:00-00:30:00"),
        ("RA Dec", '"187.5, -0.5"'),
        ("coords", '"[187.5, -0.5]"'),
        ("e_RA,e_DE,pmRA,pmDE,RA_ICRS,DE_ICRS", "1,2,3,4,187.5,-0.5"),
        ("RA_host,DEC_host,RA,DEC", "1,2,187.5,-0.5"),
        ("RA1950,DEJ2000,RAJ2000,DE1950", "1,-0.5,187.5,2"),
        ("ra_deg,dec_deg,ra_min,dec_min,ra_m", "187.5,-0.5,1,2,3"),
        ("RA,DEC_host,DEC", "187.5,2,-0.5"),
    ],
)
def test_names_units_and_spellings(write, names, cells):
    assert_the_source(read(write("c.csv", f"id,{names}\n007,{cells}\n")))


@pytest.mark.parametrize(
    "names",
    [
        *("e_RA,e_DE", "ra_err,dec_err", "pmra,pmdec", "dRA,dDE", "ra_offset,dec_offset", "s_RA,s_DE", "alpha,delta"),
        *("RA (arcsec),Dec (arcsec)", "RA,DEC_host", "RA1950,DEJ2000", "ra,flux", "rad,dec", "field_ra,field_dec"),
        *("lon,lat", "position,flux", "RA_1,DEC_1,RA_2,DEC_2", "ra_radio,dec_radio,ra_host,dec_host"),
    ],
)
def test_what_is_not_surely_the_position_is_not_taken_and_that_is_said(write, names):
    catalogue = read(write("c.csv", f"id,{names}\n007{',1.5' * (names.count(',') + 1)}\n"))
    assert catalogue.subjects[["ra", "dec"]].isna().all(axis=None)
    assert catalogue.note.startswith("No column gave a position") and "catalogue.ra" in catalogue.note


@pytest.mark.parametrize("named", [{"ra": "ra_host", "dec": "dec_host"}, {"ra": "ra_host"}, {"dec": "DEC host"}])
def test_named_columns_outrank_usual_ones(write, named):
    assert_the_source(read(write("c.csv", "id,ra,dec,ra_host,dec_host\n007,1,2,187.5,-0.5\n"), **named))


@pytest.mark.filterwarnings("error")
def test_unknown_positions_stay_unknown_in_another_frame(write):
    subjects = read(write("c.csv", f"id,RA1950,DE1950\n1,,\n2,{OLD[0]},\n3,{OLD[0]},{OLD[1]}\n")).subjects
    np.testing.assert_allclose(subjects[["ra", "dec"]], [[np.nan] * 2, [np.nan] * 2, [187.5, -0.5]], atol=2e-5)


def test_named_columns_keep_their_unit_and_frame(write):
    path = write("c.csv", f"id,east_1950,north_1950,x,y\n,deg,deg,h,deg\n007,{OLD[0]},{OLD[1]},12.5,-0.5\n")
    assert_the_source(read(path, ra="east_1950", dec="north_1950"))
    assert_the_source(read(path, ra="x", dec="y"))


@pytest.mark.parametrize("suffix", ["fits", "vot", "ecsv", "parquet"])
@pytest.mark.parametrize("unit", ["rad", "arcsec"])
def test_declared_units(tmp_path, suffix, unit):
    table = Table({"id": ["007"], "RA": Column(SKY.ra.to(unit)), "DEC": Column(SKY.dec.to(unit))})
    table.write(tmp_path / f"c.{suffix}", format="votable" if suffix == "vot" else None)
    assert_the_source(read(tmp_path / f"c.{suffix}"))


@pytest.mark.parametrize("suffix", ["fits", "ecsv", "parquet"])
@pytest.mark.parametrize("frame", ["galactic", "fk4", FK5(equinox="J1975")], ids=["galactic", "fk4", "j1975"])
def test_a_saved_skycoord(tmp_path, suffix, frame):
    Table({"id": ["007"], "coord": SKY.transform_to(frame)}).write(tmp_path / f"c.{suffix}")
    assert_the_source(read(tmp_path / f"c.{suffix}"))


def test_fits_keywords_later_extensions_and_rows_of_arrays(tmp_path):
    columns = [
        fits.Column(name, "2D", "Degrees", array=[[float(each)] * 2]) for name, each in zip("xy", OLD, strict=True)
    ]
    sources = fits.BinTableHDU.from_columns([fits.Column("id", "2K", array=[[7, 7]]), *columns])
    sources.header.update(EQUINOX=1950.0, TUCD2="pos.eq.ra", TUCD3="pos.eq.dec")
    fits.HDUList([fits.PrimaryHDU(), fits.BinTableHDU(Table({"rms": [1]})), sources]).writeto(tmp_path / "c.fits")
    catalogue = read(tmp_path / "c.fits")
    assert_the_source(catalogue, "7")
    assert (
        catalogue.note
        == "1 of 1 subjects have a position, from 'x' and 'y' (degrees), converted from FK4 B1950 to ICRS."
        " Rows that repeat an earlier row's id were left out: 1."
    )


def votable(fields, cells, system="ICRS", tables=1):
    fields = "".join(f'<FIELD datatype="double" {each}/>' for each in fields)
    row = "".join(f"<TD>{each}</TD>" for each in ("007", *cells))
    data = f"<DATA><TABLEDATA><TR>{row}</TR></TABLEDATA></DATA>"
    table = f'<TABLE><FIELD name="id" datatype="char" arraysize="*"/>{fields}{data}</TABLE>'
    return f'<VOTABLE version="1.3"><RESOURCE><COOSYS ID="s" system="{system}"/>{table * tables}</RESOURCE></VOTABLE>'


def test_ucds_and_coordinate_systems(write):
    ucds = ["stat.error;pos.eq.ra", "pos.pm;pos.eq.dec", "pos.eq.ra", "pos.eq.ra;meta.main", "pos.eq.dec;meta.main"]
    text = votable([f'name="c{at}" ucd="{ucd}"' for at, ucd in enumerate(ucds)], [1, 2, 3, *OLD], "eq_FK4")
    assert_the_source(read(write("no_suffix", text)))
    assert_the_source(read(write("zipped.vot", gzip.compress(text.encode()))))
    speeds = votable(['name="ra" unit="mas/yr"', 'name="dec" unit="mas/yr"'], [1, 2])
    assert read(write("c.vot", speeds)).note.startswith("No column")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (votable(['name="ra" ref="s"', 'name="dec" ref="s"'], [1, 2], "ecl_FK5"), "cannot convert"),
        (votable(['name="ra"', 'name="dec"'], [1, 2], tables=2), "holds 2 tables"),
        ("#\nid;ra;dec\n1;2;3\n#RESOURCE=next\nid;ra;dec\n", "line 4: a second table"),
        ("id,ra,dec\n,h,deg\n1,187.5,0\n", "row 3: '187.5' is not a value of ra in hours"),
        ("id,ra,dec\n1,12:75:00,0\n", "'12:75:00' is not a value of ra"),
        ("id,RAh,RAm,DEd,DEm\n1,1,2,-5,3\n2,1,2,0,30\n", "row 3: 'DEd' is 0, and may have lost a minus sign"),
    ],
    ids=range(6),
)
def test_what_is_unclear_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write("c", text))


def test_each_subject_set_of_a_panoptes_export_may_have_its_own_keys(write):
    sets = [{"!RA": 1, "!Dec": 2}, {"#R.A.": "1:00:00", "#Decl.": -3, "e_RA": 1}, {"name": "none"}]
    table = pd.DataFrame({"id": [1, 2, 3], "metadata": map(json.dumps, sets)})
    catalogue = read(write("c.csv", table.to_csv(index=False)))
    np.testing.assert_equal(catalogue.subjects[["ra", "dec"]].to_numpy(), [[1, 2], [15, -3], [np.nan] * 2])
    assert catalogue.note.startswith("2 of 3 subjects have a position, from 'metadata.!RA'")


def test_a_plain_catalogue_loads_no_astropy(write):
    code = (
        "import sys; from talktag.catalogue.table import Catalogue, read_catalogue\n"
        "print(read_catalogue(Catalogue(path=sys.argv[1], id='id')).note, 'astropy' in sys.modules)"
    )
    command = [sys.executable, "-c", code, write("c.csv", "id,RAJ2000,DEJ2000\n1,2,3\n")]
    said = subprocess.check_output(command, cwd=CHECKOUT / "workflow_scripts", text=True)
    assert said.endswith("'RAJ2000' and 'DEJ2000' (taken as degrees), in ICRS or J2000. False\n")


def test_every_untidy_catalogue_gives_its_sources(shared):
    truth = pd.read_csv(shared / "untidy/catalogues/truth.csv", dtype={"id": str})
    expected = pd.read_csv(shared / "untidy/expected.csv")
    cases = expected[expected["file"].str.startswith("catalogues/")]
    assert len(cases) > 50
    for case in cases.itertuples():
        subjects = read(shared / "untidy" / case.file, case.id_column).subjects
        assert subjects["subject_id"].tolist() == truth["id"].tolist(), case.file
        np.testing.assert_allclose(subjects[["ra", "dec"]], truth[["ra", "dec"]], atol=2e-5, rtol=0, err_msg=case.file)
