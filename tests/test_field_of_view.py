"""An image's field and position, and decoding it once. The maps are simulated."""

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image

from talktag.images import fits_files, repair
from talktag.images.refs import ImageFile, Problem
from tiles import write_tile

RA, DEC = 150.0, 30.0
ARCSEC = 1 / 3600


def map_file(path, side=100, **grid):
    return ImageFile(str(write_tile(path, RA, DEC, [(RA, DEC, 1, 4), (RA, DEC + 90 * ARCSEC, 9, 4)], side, **grid)))


def trimmed(ref, path, rows, columns):
    plane, header = fits.getdata(ref.path, header=True)
    header["CRPIX1"] -= columns.start or 0
    header["CRPIX2"] -= rows.start or 0
    fits.writeto(path, plane[rows, columns], header)
    return ImageFile(str(path))


@pytest.mark.parametrize("grid", [{}, {"turn": 30, "mirrored": True}, {"frame": "fk4"}, {"frame": "galactic"}])
def test_a_file_tells_its_field_and_position(tmp_path, grid):
    whole = map_file(tmp_path / "a.fits", **grid)
    for ref in (whole, trimmed(whole, tmp_path / "b.fits", slice(30, None), slice(None, 70))):
        assert ref.checked().field == pytest.approx(200 * ARCSEC)
        assert ref.position() == pytest.approx((RA, DEC), abs=0.01 * ARCSEC)


def test_a_wider_file_is_cropped_before_it_is_scaled(tmp_path):
    whole = map_file(tmp_path / "a.fits")
    expected = trimmed(whole, tmp_path / "b.fits", slice(30, 70), slice(30, 70)).pixels()
    for ref in (whole, whole.checked(), trimmed(whole, tmp_path / "c.fits", slice(20, None), slice(None))):
        np.testing.assert_array_equal(ref.at_field(80 * ARCSEC).usable(), expected)
    cropped = whole.checked().at_field(80 * ARCSEC)
    assert cropped == whole.at_field(80 * ARCSEC).checked() and cropped.field == 80 * ARCSEC
    assert len({whole.checked().digest, cropped.digest, cropped.at_field(60 * ARCSEC).digest}) == 3
    assert cropped.at_field(200 * ARCSEC).digest == whole.checked().digest


def test_a_file_near_the_field_is_kept_or_padded_and_a_narrow_one_refused(tmp_path):
    ref = map_file(tmp_path / "a.fits")
    assert ref.checked().at_field(204 * ARCSEC) == ref.checked()
    np.testing.assert_array_equal(ref.at_field(204 * ARCSEC).pixels(), ref.pixels())
    padded = ref.at_field(220 * ARCSEC).pixels()
    np.testing.assert_array_equal(padded, np.pad(ref.pixels(), [(0, 0), (5, 5), (5, 5)], constant_values=np.nan))
    for narrow in (ref.at_field(0.1), ref.checked().at_field(0.1)):
        assert "shows 3.333 arcmin, and the model needs 6 arcmin" in narrow.usable().reason
        assert narrow.checked() == narrow.usable() and narrow.digest != ref.checked().digest


def test_a_file_without_a_wcs_is_left_as_it_is(tmp_path):
    plane = np.random.default_rng(0).uniform(0, 255, (20, 20))
    fits.writeto(tmp_path / "a.fits", plane, fits.Header({"CDELT1": 1.0, "CDELT2": 1.0}))
    Image.fromarray(plane.astype(np.uint8)).save(tmp_path / "a.png")
    for ref in (ImageFile(str(tmp_path / name)) for name in ("a.fits", "a.png")):
        assert (ref.position(), ref.checked().field) == (None, 0)
        assert ref.at_field(0.1).checked().digest == ref.checked().digest
        np.testing.assert_array_equal(ref.at_field(0.1).pixels(), ref.pixels())
    assert ImageFile(str(tmp_path / "none.fits")).position() is None


@pytest.mark.parametrize("mend", [True, False])
@pytest.mark.parametrize("background", ["black", "white"])
def test_usable_gives_the_pixels_or_the_problem(tmp_path, background, mend):
    noise = np.random.default_rng(0).uniform(0, 255, (20, 30))
    ink = np.dstack([np.full((20, 30, 3), 255), noise]).astype(np.uint8)
    for name, values in {"grey": noise, "flat": noise * 0, "ink": ink, "clear": ink * 0}.items():
        Image.fromarray(values.astype(np.uint8)).save(tmp_path / f"{name}.png")
    for name, fill in {"map": noise, "blank": np.nan, "filled": -9999}.items():
        fits.writeto(tmp_path / f"{name}.fits", np.where(np.arange(30) < 28, fill, noise))
    (tmp_path / "lost.failed").write_text("HTTP 404")
    problems = {}
    for path in [*tmp_path.glob("*.png"), *tmp_path.glob("*.fits"), tmp_path / "lost"]:
        ref = ImageFile(str(path))
        if isinstance(found := ref.usable(background, mend), Problem):
            assert found == ref.checked()
            problems[path.stem] = found.reason
        else:
            np.testing.assert_array_equal(found, ref.pixels(background, mend))
    assert problems.keys() == {"flat", "clear", "blank", "filled", "lost"} and problems["lost"] == "HTTP 404"


def test_a_plain_file_is_read_as_astropy_reads_it(tmp_path, monkeypatch):
    ref = trimmed(map_file(tmp_path / "a.fits", frame="fk4"), tmp_path / "b.fits", slice(30, None), slice(None))
    assert fits_files._plain_picture((tmp_path / "b.fits").read_bytes())
    quick = ref.pixels().tobytes(), ref.checked(), ref.position()
    monkeypatch.setattr(fits_files, "_plain_picture", lambda content: None)
    assert quick == (ref.pixels().tobytes(), ref.checked(), ref.position())


def test_skipping_the_search_for_spikes_changes_nothing(monkeypatch):
    random = np.random.default_rng(0)
    planes = random.normal(size=(200, 12, 15)) * np.where(random.random((200, 12, 15)) < 0.01, 4, 1)
    planes[random.random(planes.shape) < 0.05] = np.nan
    quick, slow = planes.copy(), planes.copy()
    extremes = list(map(repair.mend, quick))
    assert extremes == [(np.nanmin(plane), np.nanmax(plane)) for plane in quick]
    assert 20 < (np.nan_to_num(quick - planes) != 0).any(axis=(1, 2)).sum() < 180
    monkeypatch.setattr(repair, "_peaks_smoothly", lambda *_: False)
    assert list(map(repair.mend, slow)) == extremes
    np.testing.assert_array_equal(quick, slow)
