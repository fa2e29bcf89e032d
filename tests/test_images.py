import bz2
import csv
import gzip
import io
import zlib

import numpy as np
import pytest
import torch
from astropy.io import fits
from PIL import Image

from projects import checked
from talktag.errors import InputError
from talktag.images.lists import require_most
from talktag.images.preprocessing import above_noise, fit_preprocessing, render, turned
from talktag.images.refs import NO_IMAGE, ImageFile, InMemory, decode, read_bytes, scaled
from talktag.settings.inputs import Preprocessing
from talktag.training.recipes import PAPER_IMAGES, TUNED_IMAGES

RAMP = np.linspace(0, 255, 48).round().astype(np.uint8).reshape(6, 8)


def rendered(ref, how, size):
    return render([ref], how, size)[1][0]


def saved(picture, format="PNG", **options):
    buffer = io.BytesIO()
    picture.save(buffer, format, **options)
    return buffer.getvalue()


def as_fits(*units):
    buffer = io.BytesIO()
    fits.HDUList(list(units)).writeto(buffer)
    return buffer.getvalue()


def as_map(values, **header):
    return as_fits(fits.PrimaryHDU(values, fits.Header(header)))


def with_sound_checksums_and_no_pixels(png):
    start = png.index(b"IDAT")
    end = start + 4 + int.from_bytes(png[start - 4 : start])
    chunk = b"IDAT".ljust(end - start, b"x")
    return png[:start] + chunk + zlib.crc32(chunk).to_bytes(4) + png[end + 4 :]


Y, X = np.indices((48, 48))


def sky(width=6.0, peak=60.0, centre=24.0):
    """A simulated source, of this full width at half its peak, in noise of 1."""
    source = peak * 0.5 ** (np.hypot(X - centre, Y - centre) / (width / 2)) ** 2
    return source + np.random.default_rng(0).normal(size=X.shape)


GREY = Image.fromarray(RAMP)
FLUX = (RAMP[::-1] * 1e-5 - 3e-4).astype(">f4")
UPSIDE_DOWN = Image.Exif()
UPSIDE_DOWN[0x0112] = 3
FILES = {
    **{mode: saved(GREY.convert(mode)) for mode in ("L", "LA", "P", "RGB", "RGBA")},
    "16-bit": saved(Image.fromarray(RAMP.astype(np.uint16) * 100)),
    "jpeg": saved(GREY, "JPEG", quality=100),
    "turned jpeg": saved(GREY.rotate(180), "JPEG", quality=100, exif=UPSIDE_DOWN),
    "fits": as_fits(fits.PrimaryHDU(FLUX)),
    "fits with Stokes and frequency": as_fits(fits.PrimaryHDU(FLUX[None, None])),
    "fits in an extension": as_fits(fits.PrimaryHDU(), fits.ImageHDU(FLUX)),
    "tiff": saved(GREY, "TIFF", compression="tiff_lzw"),
    "float tiff": saved(Image.fromarray(FLUX[::-1].astype(np.float32)), "TIFF"),
    "fits with a last axis of one": as_fits(fits.PrimaryHDU(FLUX[..., None])),
    "fits with a misaligned first card": b"SIMPLE = T".ljust(80) + as_fits(fits.PrimaryHDU(FLUX))[80:],
    "tile-compressed fits": as_fits(fits.PrimaryHDU(), fits.CompImageHDU(RAMP[::-1].astype(np.int16))),
    **{
        f"fits after {name}": as_fits(fits.PrimaryHDU(), fits.ImageHDU(-FLUX, name=name), fits.ImageHDU(FLUX))
        for name in ("WHT", "weight_map", "INVVAR", "VARIANCE", "MASK", "DQ", "ERR", "RMS")
    },
    "fits named SCI": as_fits(fits.PrimaryHDU(-FLUX), fits.ImageHDU(FLUX, name="SCI")),
    "bzipped fits": bz2.compress(as_fits(fits.PrimaryHDU(FLUX))),
    "gzipped fits": gzip.compress(as_fits(fits.PrimaryHDU(FLUX))),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_pixels_the_same_way_up(write, name):
    path = write("image", FILES[name])
    assert checked(path)[0].digest
    assert np.abs(decode(read_bytes(path))[:, 1:7] - RAMP / 255).max() < 0.01


def test_transparency_shows_the_background():
    assert decode(saved(Image.new("RGBA", (2, 2), (0, 0, 0, 0))), "white").min() == 1


@pytest.mark.parametrize("values", [np.nan, 0.0, 5.0, [[np.nan, 1], [np.inf, 2]]])
@pytest.mark.parametrize("how", [Preprocessing(power=2), Preprocessing(power=0.5, clip_noise=True, zoom=0.3)])
def test_blank_and_constant_maps_stay_finite(write, values, how):
    path = write("map.fits", as_fits(fits.PrimaryHDU(np.full((2, 2), values))))
    assert rendered(ImageFile(path), how, 16).isfinite().all()


def test_the_squared_stretch_keeps_negative_noise_dark(write):
    path = write("map.fits", as_fits(fits.PrimaryHDU(np.array([[-2.0, 0], [0, 2]]))))
    assert rendered(ImageFile(path), Preprocessing(power=2), 2)[0].tolist() == [[0.25, 1], [0, 0.25]]


def test_noise_is_measured_where_the_map_is_not_blank():
    pixels = np.random.default_rng(0).normal(0.2, 0.01, (1, 100, 100)).astype(np.float32)
    pixels[0, :60], pixels[0, 80, 80] = np.nan, 1
    clipped = above_noise(pixels)
    assert clipped[0, 80, 80] == 1 and (clipped > 0).mean() < 0.005
    np.testing.assert_allclose(above_noise(clipped), clipped)


def test_fitted_preprocessing_magnifies_small_sources_and_keeps_the_edge(write):
    y, x = np.indices((300, 300))
    source = (np.hypot(x - 150, y - 150) < 8) * 255
    path = write("small.png", saved(Image.fromarray(source.astype(np.uint8))))
    how = fit_preprocessing({"radio": [ImageFile(path)]}, {"radio": "radio"})["radio"]
    assert (
        how.clip_noise
        and (rendered(ImageFile(path), how, 96) > 0.5).sum()
        > 20 * (rendered(ImageFile(path), Preprocessing(), 96) > 0.5).sum()
    )
    edge = write("edge.png", saved(Image.fromarray(((np.hypot(x - 280, y - 150) < 10) * 255).astype(np.uint8))))
    assert rendered(ImageFile(edge), how, 96).max() > 0.3


@pytest.mark.parametrize("count, clipped", [(20, True), (1000, False)])
def test_few_noisy_maps_are_clipped_and_noise_does_not_pass_for_the_source(count, clipped):
    y, x = np.indices((200, 200)) - 100
    source, noise = np.exp(-(x**2 + y**2) / 50), np.random.default_rng(0).normal(0, 0.1, (200, 200))
    field = InMemory("", source=ImageFile(""), decoded=scaled(source + noise, False), decoding=("black", True))
    how = fit_preprocessing({"radio": [field] + [NO_IMAGE] * (count - 1)}, {"radio": "radio"})["radio"]
    assert how.clip_noise == clipped and how.zoom < 0.25


def test_a_source_that_fills_its_frame_is_not_clipped():
    y, x = np.indices((60, 60)) - 30
    close_up = scaled(np.exp(-(x**2 + y**2) / 2000), False)
    image = InMemory("", source=ImageFile(""), decoded=close_up, decoding=("black", True))
    assert not fit_preprocessing({"radio": [image]}, {"radio": "radio"})["radio"].clip_noise


def test_the_eight_turns_differ():
    assert len({str(turned(torch.arange(4).view(2, 2), turn)) for turn in range(8)}) == 8


def test_unusable_images_are_listed_and_many_stop_the_run(write, tmp_path):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8))
    broken = {
        "a cube": as_fits(fits.PrimaryHDU(np.zeros((3, 4, 4)))),
        "not a PNG": b"<html>",
        "no image": as_fits(fits.PrimaryHDU()),
        "only WHT": as_fits(fits.PrimaryHDU(), fits.ImageHDU(FLUX, name="WHT")),
        "several pages": saved(GREY, "TIFF", save_all=True, append_images=[GREY]),
        "the same value": saved(Image.new("RGB", (9, 9), "red")),
        "has the same value": as_fits(fits.PrimaryHDU(np.zeros((9, 9)))),
        "100% of its pixels are blank": as_fits(fits.PrimaryHDU(np.full((9, 9), np.nan))),
        "75% of its pixels are blank": as_map(np.where(X < 36, -9999, sky())),
        "83% of its pixels are blank": as_map(np.where(abs(X - 23.5) > 4, np.nan, sky())),
        "unreadable": with_sound_checksums_and_no_pixels(saved(noise)),
    }
    cut = [
        content[:4000] for content in (saved(noise), saved(noise, "JPEG"), as_fits(fits.PrimaryHDU(np.ones((99, 99)))))
    ]
    paths = [str(write(str(index), content)) for index, content in enumerate([*broken.values(), *cut])]
    manifest = checked(tmp_path / "gone.png", *paths)
    for problem, expected in zip(manifest, ["missing", *broken, *["unreadable"] * 3], strict=True):
        assert expected in problem.reason
    with pytest.raises(InputError, match=r"15 of 15 'radio'.*gone\.png \(missing\)"):
        require_most(manifest, "radio")


@pytest.mark.parametrize("level, fill", [(0, -1e30), (0, -999), (0, -99), (0, 9999), (0, 9.97e36), (1000, 0)])
def test_a_fill_value_is_blank(level, fill):
    found, expected = (decode(as_map(np.where(X < 3, each, sky() + level))) for each in (fill, np.nan))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("value", [200, 1e5, -1e5])
@pytest.mark.parametrize("where", [(5, 7), (0, 0), ([3, 3, 40], [8, 9, 2]), np.s_[5:7, 5:7], np.s_[3:9, 40]])
def test_hot_and_dead_pixels_do_not_set_the_scale(where, value):
    spoilt, clean = sky(), np.ones(X.shape, bool)
    spoilt[where] += value * (10 if where == np.s_[5:7, 5:7] else 1)
    clean[where] = False
    assert np.abs(decode(as_map(spoilt)) - decode(as_map(sky())))[0, clean[::-1]].max() < 0.01


REAL = {
    "barely resolved": sky(1.3, 1e5),
    "between pixels": sky(1.5, 1e5, 23.5),
    "bright core": sky(20, 10) + sky(2, 1e6),
    "saturated": sky(8, 1e6).clip(max=65535),
    "saturated and steep": sky(2, 5e5).clip(max=65535),
    "absorption": sky(3, -500),
    "clipped": np.where(sky() > 40, sky(), 0),
    "one pixel left by clipping": np.where(sky(1) > 10, 1.0, 0),
    "masked": np.where(sky() > 10, sky(), np.nan),
    "in a survey's corner": np.where((X < 23) | (Y < 23), np.nan, sky()),
    "noise": sky(peak=0),
}


@pytest.mark.parametrize("name", REAL)
def test_what_is_real_is_usable_and_left_alone(write, name):
    [ref] = checked(write("map.fits", as_map(REAL[name])))
    np.testing.assert_array_equal(ref.pixels(), ref.pixels(repair=False))


@pytest.mark.parametrize("rows, columns", [((0, 48), (0, 30)), ((15, 48), (0, 48)), ((0, 30), (18, 48))])
def test_a_trimmed_cutout_keeps_its_source_in_the_centre(rows, columns):
    kept, padded = (slice(*rows), slice(*columns)), np.full(X.shape, np.nan)
    padded[kept] = sky()[kept]
    trimmed = as_map(sky()[kept], CRPIX1=24.5 - columns[0], CRPIX2=24.5 - rows[0])
    np.testing.assert_array_equal(decode(trimmed), decode(as_map(padded)))


@pytest.mark.parametrize("reference", [1, 24, 25, -3000])
def test_other_reference_pixels_move_nothing(reference):
    assert decode(as_map(sky(), CRPIX1=reference, CRPIX2=reference)).shape == (1, 48, 48)
    assert decode(as_map(sky()[:30], CRPIX1=-3000, CRPIX2=reference)).shape == (1, 48, 48)


@pytest.mark.parametrize("recipe", [PAPER_IMAGES, TUNED_IMAGES])
def test_the_sky_is_never_stretched_and_a_picture_fills_the_frame(write, recipe):
    disc = (np.hypot(X - 23.5, Y - 23.5) < 8)[12:36]
    ref = ImageFile(write("disc.png", saved(Image.fromarray(disc))))
    for kind, stretch in {"radio": 1, "sky": 1, "picture": 2}.items():
        lit = rendered(ref, recipe[kind], 48)[0] > 0.5
        assert lit.any(dim=1).sum() == stretch * lit.any(dim=0).sum()


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_a_transparent_ground_is_usable(write, ink):
    assert checked(write("a.png", saved(Image.merge("LA", [Image.new("L", GREY.size, ink), GREY]))))[0].digest


def test_the_untidy_images(shared):
    folder = shared / "untidy"
    truths = {"fill_value": "truth_blank_edge", "trimmed_at_edge": "truth_padded"}
    refused = {"mostly_blank": "86%", "all_blank": "100%", "all_zero": "same value"}
    rows = csv.DictReader((folder / "expected.csv").read_text().splitlines())
    paths = [folder / row["file"] for row in rows if row["file"].startswith("images/")]
    assert paths
    for path, found in zip(paths, checked(*paths), strict=True):
        if path.stem in refused:
            assert refused[path.stem] in found.reason
        else:
            truth = decode(read_bytes(folder / f"images/{truths.get(path.stem, 'truth')}.fits"))
            wrong = ~np.isclose(found.pixels(), truth, atol=1e-4, equal_nan=True)
            assert wrong.sum() <= (path.stem == "hot_pixel"), path


def test_real_maps_keep_their_values(shared):
    paths = [*shared.glob("rgz-formats/fits/*"), *shared.glob("mosaics/*/*.fits")]
    assert paths
    for ref in checked(*paths):
        found, plain = ref.pixels(), ref.pixels(repair=False)
        np.testing.assert_array_equal(found[~np.isnan(found)], plain[~np.isnan(plain)])
