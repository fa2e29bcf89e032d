"""`talktag cutouts`, on simulated tiles."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS
from PIL import Image
from scipy import ndimage

from talktag.cli.cutouts import command
from talktag.errors import InputError
from talktag.images.cutout_files import FileNames
from talktag.images.mosaics import Mosaics
from talktag.images.refs import ImageFile
from tiles import catalogue_rows, write_tile

IMAGE = {"name": "radio", "kind": "radio", "mosaics": "tiles/*.fits", "size": "82 arcsec"}
SOURCES = {"J1000+30.1": (150, 30), "../é x": (150.02, 30.02), "far": (10, 10)}
NEIGHBOUR = (150.004, 30.006)


@pytest.fixture
def survey(tmp_path, monkeypatch):
    def hot_pixel(plane):
        plane[92, 108] = 99

    monkeypatch.chdir(tmp_path)
    tile = write_tile("tiles/a.fits", 150, 30, [(*NEIGHBOUR, 2, 6)], noise=1e-3, frame="galactic", edit=hot_pixel)
    for key, value in {"BMAJ": "1.25E-02", "BPA": 0.0}.items():
        fits.setval(tile, key, value=value)
    pd.DataFrame(SOURCES, ["ra", "dec"]).T.to_csv("sources.csv", index_label="name")
    dataset = {"catalogue": {"path": "sources.csv", "id": "name"}, "images": [IMAGE]}
    Path("my.yaml").write_text(yaml.safe_dump({"datasets": {"one": dataset, "two": dataset}}))


def cutouts(*arguments):
    command(["--configfile", "my.yaml", "-o", "out", *arguments], standalone_mode=False)
    return (pd.read_csv(f"out/cutouts_{name}.csv") for name in ("manifest", "problems"))


def test_a_file_has_the_sky_and_the_pixels_of_its_cutout(survey, capsys):
    Path("out").mkdir()
    Path("out/far_radio.fits").touch()
    manifest, problems = cutouts("--dataset", "one")
    assert "Wrote 2 cutouts" in (said := capsys.readouterr().out) and "off every tile (1)" in said
    assert problems[["subject_id", "problem"]].to_numpy().tolist() == [["far", "off every tile"]]
    assert sorted(manifest["radio_file"]) == sorted(path.name for path in Path("out").glob("*.fits"))

    plane, header = fits.getdata(path := "out/J1000+30.1_radio.fits", header=True)
    place = WCS(header).pixel_to_world(*np.unravel_index(plane.argmax(), plane.shape)[::-1])
    assert place.separation(SkyCoord(*NEIGHBOUR, unit="deg")).arcsec < 1.5
    assert plane.max() == pytest.approx(2, rel=0.05) and "hot pixels" in str(header["HISTORY"])
    assert (header["BUNIT"], header["BMAJ"]) == ("Jy/beam", 0.0125) and header["CDELT1"] < 0 < header["CDELT2"]
    galactic_north = SkyCoord(150, 30, unit="deg").position_angle(SkyCoord(0, 90, unit="deg", frame="galactic"))
    assert header["BPA"] == pytest.approx(galactic_north.deg, abs=0.01)

    (cutout,) = Mosaics(**IMAGE).locate(catalogue_rows([150, 30]), Path(), Path())
    np.testing.assert_array_equal(ImageFile(path).at_field(cutout.field).pixels(), cutout.pixels())
    assert ImageFile(path).position() == pytest.approx((150, 30))


@pytest.mark.parametrize("ids", ["j1000+30.1\nnone\n", "p,subject_id\n1,J1000+30.1\n0,none\n"])
def test_chosen_sources_are_written_as_pictures(survey, ids):
    Path("ids.csv").write_text(ids)
    manifest, problems = cutouts("--format", "png", "--ids", "ids.csv")
    assert manifest["radio_file"].tolist() == ["J1000+30.1_radio.png", "J1000+30.1~2_radio.png"]
    assert problems[["subject_id", "problem"]].to_numpy().tolist() == [["none", "not in the catalogue"]]
    picture = np.asarray(Image.open("out/J1000+30.1_radio.png"))
    assert picture.shape == (424, 424) and picture[100, 147] > 240 and picture[324, 277] < 40


def picture_with(*options):
    cutouts("--dataset", "one", "--format", "png", *options)
    path = "out/J1000+30.1_radio.png"
    return np.asarray(Image.open(path)), ImageFile(path).pixels()


def test_a_model_never_sees_the_legend(survey):
    plain, pixels = picture_with()
    for options in (["--beam"], ["--scale-bar"], ["--beam", "--scale-bar"]):
        picture, seen = picture_with(*options)
        assert len(picture) > 424 and picture[424:].min() < 50
        np.testing.assert_equal((picture[:424], seen), (plain, pixels))


def test_the_beam_and_the_bar_are_to_scale(survey, capsys):
    galactic_north = SkyCoord(150, 30, unit="deg").position_angle(SkyCoord(0, 90, unit="deg", frame="galactic"))
    for key, value in {"BMAJ": 20 / 3600, "BMIN": 8 / 3600, "BPA": 30 - galactic_north.deg}.items():
        fits.setval("tiles/a.fits", key, value=value)
    legend = picture_with("--beam", "--scale-bar")[0][424:] < 200
    patches, _ = ndimage.label(legend)
    beam, bar = (np.argwhere(patches == patches[len(legend) // 2, at]) * 82 / 424 for at in (45, 400))
    variances, axes = np.linalg.eigh(np.cov(beam.T))
    assert 4 * np.sqrt(variances) == pytest.approx([8, 20], abs=0.5)
    assert np.degrees(np.arctan2(*axes[::-1, 1])) % 180 == pytest.approx(30, abs=1)  # from up towards the left
    assert np.ptp(bar[:, 1]) == pytest.approx(20, abs=0.4)
    fits.delval("tiles/a.fits", "BMAJ")
    assert picture_with("--beam")[0].shape == (424, 424) and "2 show no beam" in capsys.readouterr().out


def test_a_steeper_stretch_shows_more_of_the_wings(survey):
    lit = [(picture_with("--stretch", each)[0] > 128).sum() for each in ("linear", "sqrt", "log")]
    assert lit[0] < 0.7 * lit[1] < 0.5 * lit[2]
    assert all((picture_with("--stretch", each)[0] > 128).sum() > lit[1] for each in ("asinh", "zscale"))


def test_the_manifest_chooses_sources_whose_ids_have_a_sign(survey):
    Path("sources.csv").write_text("name,ra,dec\n-51,150,30\n+7,150,30.01\n51,150,30.02\n")
    cutouts("--dataset", "one")
    manifest, problems = cutouts("--dataset", "one", "--ids", "out/cutouts_manifest.csv")
    assert len(manifest) == 3 and problems.empty


def test_mistakes_are_refused(survey):
    with pytest.raises(InputError, match="Add --format png"):
        cutouts("--beam")
    with pytest.raises(InputError, match="holds the tiles"):
        cutouts("-o", "tiles")
    with pytest.raises(InputError, match="one, two"):
        cutouts("--dataset", "three")
    Path("ids.txt").write_text("far\n")
    with pytest.raises(InputError, match="no cutout could be made: off every tile"):
        cutouts("--ids", "ids.txt")


def test_awkward_ids_become_safe_and_distinct_names():
    ids = ["a/b", "a%2Fb", "a_b", "A_B", "..", "-rf", "a\\b:c*", "é", "x" * 300, "x" * 301, "=1"]
    names = FileNames("fits")
    found = [names.new(each, "radio") for each in ids]
    assert len({each.lower() for each in found}) == len(ids) and max(map(len, found)) < 200
    assert not any(each.startswith((".", "-", "=")) or set(each) & set("/\\:*é") for each in found)
