"""Tiles and FITS files as surveys publish them. They are simulated, but for the cases in the shared folder."""

import bz2
import gzip
import json
import lzma
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS, DistortionLookupTable

from talktag.cli.cutouts import command
from talktag.errors import InputError
from talktag.images.lists import as_json, from_json
from talktag.images.mosaics import OFF_EVERY_TILE, Mosaics
from talktag.images.refs import ImageFile
from talktag.workflow.config import parse_config
from tiles import catalogue_rows, sky_map, tile_header

RA, DEC = 150.0, 30.0
ARCSEC = 1 / 3600
SIP = {"A_ORDER": 2, "B_ORDER": 2, "A_2_0": 2e-3, "B_0_2": 2e-3}


def locate(folder, positions=((RA, DEC),), size="42 arcsec", **more):
    source = Mosaics(name="radio", kind="radio", mosaics="*.fits*", size=size, **more)
    return source.locate(catalogue_rows(positions), folder, folder)


def image(ra=RA, dec=DEC, peak=1, seed=0, **grid):
    """Its pixels and its header, with a source in the middle."""
    header = tile_header(ra, dec, 100, **grid)
    return sky_map(header, 100, [(ra, dec, peak, 4)], seed=seed), header


def write(folder, *extensions, **primary):
    fits.HDUList([fits.PrimaryHDU(header=fits.Header(primary)), *extensions]).writeto(folder / "a.fits", overwrite=True)
    return str(folder / "a.fits")


def off_centre(plane):
    """How many pixels the source lies from the middle."""
    weights = np.nan_to_num(plane - np.nanmedian(plane))
    weights = (weights - weights.max() / 2).clip(0)
    places = np.indices(plane.shape).reshape(2, -1) @ weights.ravel() / weights.sum()
    return np.hypot(*(places - (np.array(plane.shape) - 1) / 2))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
@pytest.mark.parametrize("names", [("SCI", "SCI"), ("CCD01", "CCD02"), ("SCI", "SCI_2"), (None, None)])
def test_each_science_extension_is_a_tile(tmp_path, names, kind, pack):
    chips = [kind(*image(dec=DEC + number, peak=number + 1), name) for number, name in enumerate(names)]
    others = fits.ImageHDU(*image(dec=DEC + 2), "WHT"), fits.ImageHDU(np.ones((9, 9)), name="THUMB")
    path = Path(write(tmp_path, chips[0], *others, chips[1]))
    path.write_bytes(pack(path.read_bytes()))
    first, second, third = locate(tmp_path, [(RA, DEC + number) for number in range(3)])
    assert [each.plane().max() for each in (first, second)] == pytest.approx([1, 2], rel=0.1)
    assert off_centre(second.plane()) < 0.1 and third == OFF_EVERY_TILE
    assert from_json(as_json({"radio": second})) == {"radio": second}


def test_another_band_of_the_same_sky_never_stands_in(tmp_path):
    plane, header = image()
    plane[:45] = np.nan
    write(tmp_path, fits.ImageHDU(plane, header, "G"), fits.ImageHDU(*image(peak=9), "R"))
    assert np.nanmax(locate(tmp_path)[0].plane()) < 1.1


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_a_compressed_file_gives_the_same_pixels(tmp_path, pack):
    path = Path(write(tmp_path, fits.ImageHDU(*image())))
    expected = locate(tmp_path)[0].plane(), ImageFile(str(path)).pixels()
    path.write_bytes(pack(path.read_bytes()))
    np.testing.assert_equal((locate(tmp_path)[0].plane(), ImageFile(str(path)).pixels()), expected)


@pytest.mark.parametrize(
    ("own", "primary"),
    [
        ({"EQUINOX": "B1950"}, {}),
        ({"EQUINOX": "1950.0"}, {}),
        ({"EQUINOX": "b1950.", "RADECSYS": "FK4"}, {}),
        ({"EPOCH": "1950"}, {}),
        ({"RADESYS": "fk4"}, {}),
        ({}, {"RADESYS": "FK4", "EQUINOX": 1950.0}),
        ({}, {"EPOCH": 1950.0}),
        ({"RADESYS": "FK4"}, {"EQUINOX": "1950"}),
        ({"EQUINOX": 1950.0}, {"RADESYS": "FK5", "EQUINOX": 2000.0}),
    ],
)
def test_the_frame_is_found_however_it_is_written(tmp_path, own, primary):
    plane, header = image(frame="fk4")
    del header["EQUINOX"]
    header.update(own)
    if primary:
        write(tmp_path, fits.ImageHDU(plane, header), **primary)
    else:
        fits.writeto(tmp_path / "a.fits", plane, header)
    assert off_centre(locate(tmp_path)[0].plane()) < 0.1
    assert ImageFile(str(tmp_path / "a.fits")).position() == pytest.approx((RA, DEC), abs=0.05 * ARCSEC)


@pytest.mark.parametrize("key", ["CRVAL1", "CRPIX2", "CD1_1"])
def test_a_number_may_be_quoted(tmp_path, key):
    plane, header = image()
    header[key] = str(header[key])
    fits.writeto(tmp_path / "a.fits", plane, header)
    assert off_centre(locate(tmp_path)[0].plane()) < 0.1
    loose = ImageFile(str(tmp_path / "a.fits")).checked()
    assert (*loose.position(), loose.field) == pytest.approx((RA, DEC, 200 * ARCSEC))


def test_a_whole_wcs_may_be_inherited(tmp_path):
    plane, header = image(frame="fk4")
    write(tmp_path, fits.ImageHDU(plane, fits.Header({"INHERIT": True})), **header)
    assert off_centre(locate(tmp_path)[0].plane()) < 0.1


def test_cards_that_say_nothing_new_move_no_pixel(tmp_path):
    plane, header = image()
    del header["RADESYS"]
    found = []
    cases = [({}, {}), ({"EQUINOX": "J2000"}, {}), ({}, {"EQUINOX": 2000.0}), ({"INHERIT": False}, {"EQUINOX": 1950.0})]
    for own, primary in cases:
        write(tmp_path, fits.ImageHDU(plane, header + fits.Header(own)), **primary)
        found.append(locate(tmp_path)[0].checked().digest)
    assert len(set(found)) == 1


@pytest.mark.parametrize("projection", ["CAR", "CEA", "MER"])
@pytest.mark.parametrize(("reference", "step"), [(1, -1), (360, -1), (1, 1), (-100, -1), (180.5, -1)])
def test_a_strip_may_run_all_round_the_sky(tmp_path, projection, reference, step):
    header = fits.Header({"CTYPE1": f"GLON-{projection}", "CTYPE2": f"GLAT-{projection}", "CRVAL1": 180.0})
    header.update(CRPIX1=reference, CRPIX2=11, CDELT1=step, CDELT2=1)
    columns, (y, x) = np.array([20, 150, 200, 340]), np.indices((21, 360))
    plane = sum(peak * np.exp(-((x - at) ** 2 + (y - 10) ** 2) / 8) for peak, at in enumerate(columns, 1))
    fits.writeto(tmp_path / "a.fits", plane, header)
    sources = SkyCoord(180 + step * (columns + 1 - reference), [0] * 4, unit="deg", frame="galactic").icrs
    planes = [each.plane() for each in locate(tmp_path, np.c_[sources.ra.deg, sources.dec.deg], "17 deg")]
    assert [each[8, 8] for each in planes] == pytest.approx([1, 2, 3, 4], rel=0.02)


@pytest.mark.parametrize("primary", [{"NDRIZIM": 4}, {"DRIZCORR": "COMPLETE"}, {"S_RESAMP": "COMPLETE"}])
def test_distortion_that_drizzling_took_out_is_not_applied(tmp_path, primary):
    plane, header = image(projection="TAN")
    header.update(CRPIX1=0.5, CRVAL1=WCS(header).pixel_to_world(-0.5, 49.5).ra.deg)
    path = write(tmp_path, fits.ImageHDU(plane, header + fits.Header(SIP | {"CPDIS1": "Lookup"})), **primary)
    assert off_centre(locate(tmp_path)[0].plane()) < 0.1
    assert ImageFile(path).position() == pytest.approx((RA, DEC), abs=0.1 * ARCSEC)


def test_lookup_tables_are_followed(tmp_path):
    wcs = WCS(tile_header(RA, DEC, 100, projection="TAN"))
    wcs.cpdis1, wcs.cpdis2 = (
        DistortionLookupTable(np.full((5, 5), shift, np.float32), (1, 1), (1, 1), (25, 25)) for shift in (3, -2)
    )
    units = wcs.to_fits()
    y, x = np.indices((100, 100))
    units[0].data = np.exp(-((x - 49.5) ** 2 + (y - 49.5) ** 2) / 8)
    units.writeto(path := tmp_path / "a.fits")
    source = wcs.all_pix2world([[49.5, 49.5]], 0)
    assert off_centre(locate(tmp_path, source)[0].plane()) < 0.1
    assert ImageFile(str(path)).position() == pytest.approx(source[0], abs=0.05 * ARCSEC)


@pytest.mark.parametrize("stored", ["asinh", "asinh with a fill", "made linear"])
def test_asinh_pixels_become_flux(tmp_path, stored):
    plane, header = image()
    flux = plane * 5000.0 + 7
    values = flux.copy() if stored == "made linear" else 2.5 / np.log(10) * np.arcsinh((flux - 7) / 120)
    if "fill" in stored:
        flux[42:45, 42:45], values[42:45, 42:45] = np.nan, -999
    found = []
    for name, pixels, cards in (("linear", flux, {}), ("stored", values, {"BSOFTEN": 60.0, "BOFFSET": 7.0})):
        (tmp_path / name).mkdir()
        fits.writeto(path := tmp_path / name / "a.fits", pixels, header + fits.Header(cards))
        found.append((locate(path.parent)[0].plane() / 5000, ImageFile(str(path)).pixels()))
    for expected, own in zip(*found, strict=True):
        np.testing.assert_allclose(own, expected, atol=1e-5)


AIPS = ["AIPS   CLEAN BMAJ=  9.0000E-03 BMIN=  9.0000E-03 BPA=   0.00", "IMAGR BMAJ = 45.0", "AIPS\tdone"]
AIPS.insert(1, "AIPS   CLEAN BMAJ=  2.0000E-03 BMIN=  1.0000E-03 BPA= -12.00")
BEAM = {"BMAJ": 0.002, "BMIN": 0.001, "BPA": -12.0}


@pytest.mark.parametrize("where", ["history", "primary", "primary history", "own card first", "Obit", "CASA"])
def test_the_beam_is_found_wherever_it_is(tmp_path, where):
    units = fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(*image())])
    header = units["primary" not in where].header
    if "history" in where or where == "own card first":
        header.extend(fits.Card.fromstring(f"HISTORY {line}") for line in AIPS[: 1 if "own" in where else 3])
    if where in ("primary", "own card first"):
        header.update(BEAM)
    if where == "Obit":
        header.update(CLEANBMJ=0.002, CLEANBMN=0.001, CLEANBPA=-12.0)
    if where == "CASA":
        units.append(fits.BinTableHDU(np.rec.fromrecords([(7.2, 3.6, -12.0)], names=list(BEAM)), name="BEAMS"))
    units.writeto(tmp_path / "a.fits")
    assert locate(tmp_path)[0].tile.beam == pytest.approx(BEAM)


@pytest.mark.parametrize("form", ["plain", "Stokes first", "Stokes last", "tiled", "gzip"])
def test_a_setting_picks_the_plane_of_a_cube(tmp_path, form):
    planes, header = np.array([image(peak=peak, seed=peak)[0] for peak in (1, 2, 3)]), image()[1]
    header.update(BAND0="g", BAND1="r", BAND2="z")
    cube = {"Stokes first": planes[:, None], "Stokes last": planes[None]}.get(form, planes)
    path = Path(write(tmp_path, (fits.CompImageHDU if form == "tiled" else fits.ImageHDU)(cube, header)))
    path.write_bytes((gzip.compress if form == "gzip" else bytes)(path.read_bytes()))
    peaks = [locate(tmp_path, plane=plane)[0].plane().max() for plane in (1, "2", "z")]
    assert peaks == pytest.approx([1, 2, 3], rel=0.1)
    for plane in (None, 4, "i"):
        with pytest.raises(InputError, match=r"a\.fits.*set `plane` to a number from 1 to 3, or one of g, r, z"):
            locate(tmp_path, plane=plane)

    def loose(plane):
        images = [{"name": "radio", "kind": "radio", "path": "{file}", "plane": plane}]
        config = parse_config({"datasets": {"sky": {"catalogue": {"path": "a.csv", "id": "id"}, "images": images}}})
        rows = catalogue_rows([RA, DEC], file=["a.fits"])
        return config.datasets["sky"].images[0].locate(rows, tmp_path, tmp_path)[0].checked()

    fits.writeto(tmp_path / "r.fits", planes[1])
    np.testing.assert_allclose(loose("r").pixels(), ImageFile(str(tmp_path / "r.fits")).pixels(), atol=1e-3)
    assert loose(1).digest != loose(2).digest and "set `plane`" in loose(None).reason
    assert loose(3).position() == pytest.approx((RA, DEC))
    with pytest.raises(InputError, match="plane.*counting from 1"):
        loose(0)


def test_an_obit_cube_gives_its_image_of_the_whole_band(tmp_path):
    plane, header = image()
    fits.writeto(tmp_path / "a.fits", np.array([[plane, 5 * plane]]), header + fits.Header({"CTYPE3": "SPECLNMF"}))
    assert locate(tmp_path)[0].plane().max() == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize(
    ("cards", "plane", "message"),
    [
        ({"EQUINOX": "today", "RADESYS": "FK5"}, None, "EQUINOX is 'today', and must be a year"),
        ({"RADESYS": "GAPPT"}, None, "RADESYS .* GAPPT, not ICRS"),
        ({"CRVAL1": "10:00:00"}, None, "CRVAL1 is '10:00:00', and must be a number"),
        (SIP, None, "SIP terms .* add -SIP to CTYPE1"),
        ({"CPDIS1": "Lookup"}, None, "CPDIS1 .* WCSDVARR"),
        ({"BSOFTEN": 60.0}, None, "BSOFTEN and BOFFSET must both be numbers"),
        ({"CTYPE1": "PIXEL", "CTYPE2": "PIXEL"}, None, "CTYPE1 and CTYPE2 name no sky"),
        ({}, 2, "no plane 2, only one; leave out `plane`"),
    ],
)
def test_a_refusal_names_the_file_and_the_card(tmp_path, cards, plane, message):
    pixels, header = image(projection="TAN")
    header.update(cards)
    write(tmp_path, fits.ImageHDU(pixels, header))
    with pytest.raises(InputError, match=rf"a\.fits: .*{message}"):
        locate(tmp_path, plane=plane)


@pytest.mark.parametrize(
    "case",
    ["asinh_pixels", "beam_in_history", "chips_in_extensions", "drizzled_with_old_sip", "lookup_distortion"]
    + ["negative_ids", "three_band_cube", "whole_plane_car"],
)
def test_the_untidy_projects(shared, tmp_path, monkeypatch, case):
    monkeypatch.chdir(folder := shared / "untidy/projects" / case)
    truth = json.loads((folder / "truth.json").read_text())
    options = ["--configfile", "talktag.yaml", *["--plane", "r"] * ("cube" in case)]
    command([*options, "-o", f"{tmp_path}/all"], standalone_mode=False)
    command([*options, "-o", str(tmp_path), "--ids", f"{tmp_path}/all/cutouts_manifest.csv"], standalone_mode=False)
    files = pd.read_csv(tmp_path / "cutouts_manifest.csv")["map_file"]
    assert len(files) == truth["count"]
    for plane, header in (fits.getdata(tmp_path / name, header=True) for name in files):
        assert off_centre(plane) < 0.3 and header.get("BMAJ") == truth.get("bmaj")
        assert "peak" not in truth or plane.max() == pytest.approx(truth["peak"], rel=0.15)


@pytest.mark.parametrize(
    ("name", "source"),
    [(f"{name}.fits", (150.709096, 49.699176)) for name in ("equinox_as_text", "equinox_quoted", "frame_in_primary")]
    + [(name, (149.905217, 49.940961)) for name in ("radesys_lower.fits", "tile.fits.xz")],
)
def test_the_untidy_tiles(shared, tmp_path, name, source):
    shutil.copy(shared / "untidy/more" / name, tmp_path)
    (cutout,) = locate(tmp_path, [source], "2 arcmin")
    assert off_centre(cutout.plane()) < 0.3
    assert cutout.tile.beam.get("BMAJ") == (0.003 if "primary" in name else None)
