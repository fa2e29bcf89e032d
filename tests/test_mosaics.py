"""Cutouts from simulated tiles."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.units import deg
from astropy.wcs import WCS
from scipy.ndimage import map_coordinates

from talktag.errors import InputError
from talktag.images import tiles as tile_reader
from talktag.images.lists import as_json, from_json
from talktag.images.mosaics import NO_POSITION, NO_SIZE, OFF_EVERY_TILE, Mosaics
from talktag.images.refs import Problem
from talktag.images.sizes import degrees
from talktag.workflow.config import parse_config
from tiles import catalogue_rows, sky_map, tile_header, write_tile

RA, DEC = 150.0, 0.0
ARCSEC = 1 / 3600


def locate(folder, positions=((RA, DEC),), size="80 arcsec", pattern="*.fits*", **cells):
    source = Mosaics(name="radio", kind="radio", mosaics=pattern, size=size)
    return source.locate(catalogue_rows(positions, **cells), folder, folder)


def celestial(header):
    return WCS(fits.Header([card for card in header.cards if not card.keyword.endswith("3")]))


def reprojected(path, cutout):
    """By astropy's whole transform of each pixel, and SciPy's interpolation."""
    side = cutout.side
    target = WCS(tile_header(cutout.ra, cutout.dec, side, cutout.field * 3600 / side, projection="TAN"))
    target.wcs.lonpole = 180
    plane, header = fits.getdata(path, header=True)
    x, y = celestial(header).world_to_pixel(target.pixel_to_world(*np.indices((side, side))[::-1]))
    return map_coordinates(plane.astype(float), [y, x], order=1, cval=np.nan)


def offset(ra, dec, angle, arcsec):
    moved = SkyCoord(ra, dec, unit="deg").directional_offset_by(angle * deg, arcsec * ARCSEC * deg)
    return moved.ra.deg, moved.dec.deg


@pytest.mark.parametrize(
    ("ra", "dec", "grid"),
    [
        (150, 30, {}),
        (150, 30, {"turn": 37}),
        (150, -30, {"mirrored": True, "turn": 100, "projection": "TAN"}),
        (150, 30, {"frame": "fk4"}),
        (150, 30, {"frame": "fk5"}),
        (266, -29, {"frame": "galactic", "projection": "CAR"}),
        (359.999, 5, {"turn": 10}),
        (20, 89.99, {}),
        (20, -89.999, {"frame": "fk4", "projection": "ZEA"}),
    ],
)
def test_a_cutout_is_north_up_and_east_left_on_any_grid(tmp_path, ra, dec, grid):
    source = offset(ra, dec, 70, 50)
    east, north = (*offset(*source, 90, 21), 1, 3), (*offset(*source, 0, 29), -1, 3)
    path = write_tile(tmp_path / "a.fits", ra, dec, [east, north], noise=0.001, **grid)
    (cutout,) = locate(tmp_path, [source], "82 arcsec")
    np.testing.assert_allclose(cutout.plane(), reprojected(path, cutout), atol=1e-3)
    pixels = cutout.pixels()[0]
    assert np.unravel_index(pixels.argmax(), pixels.shape) in [(20, 9), (20, 10)]
    assert np.unravel_index(pixels.argmin(), pixels.shape) in [(5, 20), (6, 20)]


@pytest.mark.parametrize("distortion", ["CAR", "SIP", "TPV"])
def test_a_curved_grid_is_followed_pixel_by_pixel(tmp_path, distortion):
    header = tile_header(RA, DEC, 200, 1800, projection="CAR" if distortion == "CAR" else "TAN")
    if distortion == "SIP":
        header.update(CTYPE1="RA---TAN-SIP", CTYPE2="DEC--TAN-SIP", A_ORDER=2, B_ORDER=2, A_2_0=1e-3, B_1_1=1e-3)
    if distortion == "TPV":
        header.update(PV1_1=1.0, PV1_4=2e-3, PV1_5=1e-3, PV2_1=1.0, PV2_5=1e-3)
    y, x = np.indices((200, 200))
    fits.writeto(tmp_path / "a.fits", np.sin(x / 5) + np.cos(y / 7), header)
    (cutout,) = locate(tmp_path, [(RA + 5, 12)], "15 deg")
    np.testing.assert_allclose(cutout.plane(), reprojected(tmp_path / "a.fits", cutout), atol=0.02)


@pytest.mark.parametrize(
    "cards",
    [
        {"CROTA2": 25.0, "EPOCH": 1950.0},
        {"CTYPE1": "RA---NCP", "CTYPE2": "DEC--NCP"},
        {"CUNIT1": "DEGREE", "CUNIT2": "DEGREE", "BMAJ": None},
        {"CTYPE3": "FREQ", "CUNIT3": "whatever", "CDELT3": 0.0},
        {"CUNIT1": "deg", "CUNIT2": "deg", "PC001001": 0.8, "PC001002": 0.6, "PC002001": -0.6, "PC002002": 0.8},
        {"RADECSYS": "FK5", "EQUINOX": 2001.0, "PV2_1": 0.0, "PV2_2": 0.0, "CDELT2": 3 * ARCSEC},
    ],
)
@pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")
def test_old_and_untidy_headers_are_understood(tmp_path, cards):
    header = fits.Header({"CTYPE1": "RA---SIN", "CTYPE2": "DEC--SIN", "CRVAL1": RA, "CRVAL2": 50.0, "BUNIT": "JY"})
    header.update({"CRPIX1": 100, "CRPIX2": 100, "CDELT1": -2 * ARCSEC, "CDELT2": 2 * ARCSEC} | cards)
    fits.writeto(path := tmp_path / "a.fits", sky_map(header, 200), header)
    path.write_bytes(path.read_bytes().replace(b"'JY      '", b" JY       "))
    source = celestial(header).pixel_to_world(120, 80).icrs
    (cutout,) = locate(tmp_path, [(source.ra.deg, source.dec.deg)])
    np.testing.assert_allclose(cutout.plane(), reprojected(path, cutout), atol=1e-3)


def test_tiles_of_different_scales_give_one_grid(tmp_path):
    for name, ra, arcsec in (("fine", RA, 1), ("coarse", RA + 1, 2)):
        write_tile(tmp_path / f"{name}.fits", ra, DEC, [(ra + 9 * ARCSEC, DEC, 1, 8)], noise=0, arcsec=arcsec)
    fine, coarse = (each.plane() for each in locate(tmp_path, [(RA, DEC), (RA + 1, DEC)]))
    assert fine.shape == (80, 80)
    np.testing.assert_allclose(coarse, fine, atol=0.02)


def test_shrinking_does_not_alias(tmp_path, monkeypatch):
    monkeypatch.setattr("talktag.images.mosaics.MOST_PIXELS", 20)
    fits.writeto(tmp_path / "a.fits", np.sin(np.indices((200, 200))[1] * 2 * np.pi / 5.3), tile_header(RA, DEC))
    plane = locate(tmp_path, size="200 arcsec")[0].plane()
    assert plane.shape == (20, 20) and np.abs(plane).max() < 0.02


def stored_as(form, path, plane, header):
    if form == "four axes":
        header.update(CTYPE3="FREQ", CRVAL3=1.4e9, CTYPE4="STOKES")
        fits.writeto(path, plane[None, None], header)
    elif form == "declination first":
        fits.writeto(path, plane.T, WCS(header).swapaxes(0, 1).to_header())
    elif form == "extension":
        units = [fits.ImageHDU(plane * 0, header, "WHT"), fits.ImageHDU(plane, header, "SCI")]
        fits.HDUList([fits.PrimaryHDU(), *units]).writeto(path)
    else:
        kind = fits.CompImageHDU if "tiled" in form else fits.ImageHDU
        if "integers" in form:
            unit = kind(np.where(np.isnan(plane), -32768, np.round((plane - 0.5) * 1e4)).astype("i2"), header)
            unit.header.update(BSCALE=1e-4, BZERO=0.5, BLANK=-32768)
        else:
            unit = kind(plane[None] if "three axes" in form else plane, header)
        fits.HDUList([fits.PrimaryHDU(), unit]).writeto(path)
        if "gzip" in form:
            path.write_bytes(gzip.compress(path.read_bytes(), 1))


@pytest.mark.parametrize(
    "form",
    ["four axes", "declination first", "extension", "integers", "gzip", "tiled", "tiled three axes"]
    + ["tiled integers", "gzip tiled"],
)
def test_however_a_tile_is_stored_it_gives_the_same_cutout(tmp_path, form):
    def hole(plane):
        plane[85:90, 85:90] = np.nan

    plane, header = fits.getdata(write_tile(tmp_path / "a/a.fits", RA, DEC, [(RA, DEC, 1, 5)], edit=hole), header=True)
    stored_as(form, tmp_path / "b.fits", plane, header)
    expected, found = (locate(folder, [(RA, DEC + ARCSEC / 2)])[0].plane() for folder in (tmp_path / "a", tmp_path))
    assert np.isnan(expected).sum() == 25
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("fill", [np.nan, 0, -999])
@pytest.mark.parametrize("spoilt", ["a", "b"])
def test_of_overlapping_tiles_the_most_complete_is_taken(tmp_path, fill, spoilt):
    def blank(plane):
        plane[:, 105:] = fill

    whole = {"a": "b", "b": "a"}[spoilt]
    write_tile(tmp_path / f"{spoilt}.fits", RA, DEC, edit=blank)
    write_tile(tmp_path / f"{whole}.fits", RA, DEC + 120 * ARCSEC)
    positions = [(RA, DEC), (RA + 100 * ARCSEC, DEC), (RA + 100 * ARCSEC, DEC + 190 * ARCSEC)]
    assert [Path(each.path).stem for each in locate(tmp_path, positions)] == [whole, spoilt, whole]


def test_a_source_at_the_edge_stays_in_the_centre(tmp_path):
    source = (RA + 190 * ARCSEC, DEC)
    write_tile(tmp_path / "a.fits", RA, DEC, [(*source, 1, 4)])
    pixels = locate(tmp_path, [source], "82 arcsec")[0].usable()[0]
    assert np.unravel_index(np.nanargmax(pixels), pixels.shape) == (20, 20)
    assert np.isnan(pixels[:, :15]).all() and np.isfinite(pixels[:, 16:]).all()


@pytest.mark.parametrize("projection", ["SIN", "TAN"])
@pytest.mark.parametrize("arcsec", [2, 3600])
def test_sources_without_a_tile_are_problems(tmp_path, projection, arcsec):
    write_tile(tmp_path / "a.fits", RA, DEC, arcsec=arcsec, projection=projection)
    assert locate(tmp_path, [(np.nan, np.nan), (RA + 180, -DEC)]) == [NO_POSITION, OFF_EVERY_TILE]
    assert locate(tmp_path, [(np.nan, DEC)]) == [NO_POSITION] and locate(tmp_path, []) == []


@pytest.mark.parametrize("fill", [np.nan, 0, -999, 1e30])
def test_a_blank_centre_is_a_problem(tmp_path, fill):
    def blank(plane):
        plane[95:105, 95:105] = fill

    path = write_tile(tmp_path / "a.fits", RA, DEC, edit=blank)
    (cutout,) = locate(tmp_path)
    assert cutout.checked() == cutout.usable(repair=False) == Problem("blank at its centre", str(path))


def test_hot_pixels_and_fill_values_are_mended_before_they_are_smeared(tmp_path):
    def spoil(plane):
        plane[110, 92], plane[88:92, 104:108] = 500, -999

    for name, edit in (("clean", None), ("spoilt", spoil)):
        write_tile(tmp_path / name / "a.fits", RA, DEC, [(RA, DEC, 1, 5)], edit=edit, turn=30)
    clean, spoilt = (locate(tmp_path / name)[0] for name in ("clean", "spoilt"))
    assert np.nanmax(np.abs(clean.pixels() - spoilt.pixels())) < 0.05
    assert 12 <= np.isnan(spoilt.pixels()).sum() <= 20
    assert spoilt.plane(repair=False).max() > 100


def test_replacing_a_tile_changes_only_the_digests_of_changed_pixels(tmp_path):
    def brighten(plane):
        plane[95:105, 95:105] += 0.1

    for name, ra in (("a", RA), ("b", RA + 1)):
        write_tile(tmp_path / f"{name}.fits", ra, DEC, seed=int(ra))
    cutouts = locate(tmp_path, [(RA, DEC), (RA, DEC + 100 * ARCSEC), (RA + 1, DEC)])
    before = [each.checked() for each in cutouts]
    write_tile(tmp_path / "a.fits", RA, DEC, seed=int(RA), edit=brighten)
    assert [old == each.checked() for old, each in zip(before, cutouts, strict=True)] == [False, True, True]
    assert from_json(as_json({"radio": before[0]})) == {"radio": before[0]}
    (tmp_path / "a.fits").unlink()
    assert cutouts[0].usable().reason == "missing"


def test_threads_may_read_more_tiles_than_are_kept_open(tmp_path, monkeypatch):
    monkeypatch.setattr(tile_reader, "MOST_OPEN", 2)
    monkeypatch.setattr(tile_reader, "MOST_RESIDENT", 0)
    for number, form in enumerate(["gzip", "tiled", "integers", "plain"]):
        header = tile_header(RA + number, DEC)
        stored_as(form, tmp_path / f"{number}.fits", sky_map(header, 200, seed=number), header)
    cutouts = locate(tmp_path, [(RA + number % 4, DEC + number * 5 * ARCSEC) for number in range(24)])
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda each: each.pixels(), cutouts))
    assert len(tile_reader._open) == 2
    np.testing.assert_array_equal(found, [each.pixels() for each in cutouts])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("text", "unreadable"), ("no wcs", "no celestial WCS"), ("cube", "a cube"), ("cut", "cut short")]
    + [("cut gzip", "(cut short|unreadable|no image)"), ("ecliptic", "ELON")],
)
def test_a_tile_that_cannot_be_used_is_named(tmp_path, fault, cause):
    path = write_tile(tmp_path / "bad.fits", RA, DEC)
    content, header = path.read_bytes(), tile_header(RA, DEC)
    if fault in ("no wcs", "cube", "ecliptic"):
        header.update({"CTYPE1": "ELON-SIN", "CTYPE2": "ELAT-SIN"} if fault == "ecliptic" else {})
        plane = np.ones((3, 9, 9) if fault == "cube" else (9, 9))
        fits.writeto(path, plane, None if fault == "no wcs" else header, overwrite=True)
    else:
        path.write_bytes(
            {"text": b"<html>", "cut": content[:50_000], "cut gzip": gzip.compress(content)[:50_000]}[fault]
        )
    with pytest.raises(InputError, match=rf"bad\.fits: .*{cause}"):
        locate(tmp_path)


def test_patterns_are_matched_under_the_root(tmp_path):
    root = tmp_path / "survey [1]"
    paths = [str(write_tile(root / name, RA, DEC, side=8)) for name in ("deep/er/a.fits", "b[0].fits")]
    source = Mosaics(name="radio", kind="radio", mosaics=["deep/**/*.fits", "b[0].fits", paths[0]], size="1'")
    assert source.watched(root) == sorted(paths)
    with pytest.raises(InputError, match=r"no file matches .*/tiles/\*\.fits"):
        locate(root, pattern="tiles/*.fits")


def test_a_column_may_give_the_size(tmp_path):
    write_tile(tmp_path / "a.fits", RA, DEC)
    cells, size = ["30,0", "5", "", "-99", "1,234", "<9"], {"column": "Maj", "unit": "arcsec", "times": 4}
    for least, expected in (({"min": "1 arcmin"}, [120, 60, 60, 60]), ({}, [120, 20])):
        found = locate(tmp_path, [(RA, DEC)] * 6, size | least, Maj=cells)
        assert [each.field * 3600 for each in found[: len(expected)]] == pytest.approx(expected)
        assert found[len(expected) :] == [NO_SIZE] * (6 - len(expected))


@pytest.mark.parametrize(
    "typed",
    ["3 arcmin", "3arcmin", "3'", "3′", '180"', "180''", "0.05 deg", ".05°", " 3 Arc minutes ", "1.8e2 asec"],  # noqa: RUF001
)
def test_a_size_is_read_as_astronomers_type_it(typed):
    assert degrees(typed) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("size", "message"),
    [
        (3, "3 has no unit"),
        ("100 px", "not a unit of angle"),
        ("3m", "not a unit of angle"),
        ("3,5 arcmin", "not an angle"),
        ("0 arcmin", "must be over 0"),
        ({"column": "Maj"}, "unit: Field required"),
        ({"column": "Maj", "unit": "arcsec", "min": 60}, "60 has no unit"),
    ],
)
def test_an_unclear_size_is_refused(size, message):
    image = {"name": "radio", "kind": "radio", "mosaics": "*.fits", "size": size}
    with pytest.raises(InputError, match=f"images.0.size.*{message}"):
        parse_config({"datasets": {"sky": {"catalogue": {"path": "a.csv", "id": "id"}, "images": [image]}}})


def test_a_model_is_trained_from_mosaics_that_cover_under_half_of_the_catalogue(project):
    shapes = [[(-12, 0), (12, 0)], [(0, 0)], [(-14, 8), (0, -8), (14, 8)], []]
    catalogue = pd.read_csv(project.data / "catalogue.csv")
    rows = np.arange(len(catalogue))
    catalogue["RA"], catalogue["Dec"] = RA + (rows % 8 - 4) * 70 * ARCSEC, (rows // 8 - 3) * 70 * ARCSEC
    catalogue.loc[rows >= 56, "Dec"] += 10
    catalogue.to_csv(project.data / "catalogue.csv", index=False)
    blobs = [
        (catalogue["RA"][row] + east * ARCSEC, catalogue["Dec"][row] + north * ARCSEC, 1, 4)
        for row in range(56)
        for east, north in shapes[row % 4]
    ]
    write_tile(project.data / "tiles/a.fits", RA, DEC, blobs, side=450, turn=20)
    project.dataset["images"] = [{"name": "radio", "kind": "radio", "mosaics": "tiles/*.fits", "size": "64 arcsec"}]
    project.config["recipes"] = ["paper"]
    project.run("results/sky/scores/paper/image.parquet")
    assert set(project.read("split/image_problems.csv")["problem"]) == {"off every tile"}
    scored = project.read("scores/paper/image.parquet")["subject_id"].astype(int)
    assert len(scored) and set(scored) <= set(catalogue["id"][:56])
