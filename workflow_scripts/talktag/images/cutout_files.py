"""Cutouts as files of their own."""

import io
import math
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from talktag.files.outputs import SIMULATED
from talktag.images.mosaics import Cutout
from talktag.images.refs import LEGEND, scaled
from talktag.images.repair import level_and_sigma
from talktag.images.sizes import in_words
from talktag.images.thumbnails import as_picture
from talktag.images.usable import require_content
from talktag.machine.digests import text_digest
from talktag.settings.fields import Kind

SMALLEST_PNG = 424  # pixels a side; a browser would show a cutout at its own size
LONGEST_ID = 150  # characters of a file's name
STRETCHES = ("auto", "linear", "sqrt", "asinh", "log", "zscale")
# The lengths of a scale bar, in degrees.
BARS = [each / 3600 for each in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 18000)]


class FileNames:
    """Names that are safe, and distinct also on a disk that ignores case."""

    def __init__(self, suffix: str) -> None:
        self._suffix, self._taken = suffix, set[str]()

    def new(self, subject_id: str, image: str) -> str:
        # A first dot hides a file, a dash makes it an option, and a plus makes it a formula in a manifest.
        stem = re.sub(r"^[.+-]", lambda first: f"%{ord(first[0]):X}", quote(subject_id, safe=" +"))
        if len(stem) > LONGEST_ID:
            stem = f"{stem[: LONGEST_ID - 17]}~{text_digest(subject_id)[:16]}"
        name, number = f"{stem}_{image}", 1
        while name.lower() in self._taken:
            number += 1
            name = f"{stem}~{number}_{image}"
        self._taken.add(name.lower())
        return f"{name}.{self._suffix}"


@dataclass(frozen=True)
class Look:
    """Of a PNG file."""

    stretch: str = "auto"  # as in the galleries
    beam: bool = False
    scale_bar: bool = False


def as_png(cutout: Cutout, kind: Kind, look: Look) -> bytes:
    """Or BadImage."""
    require_content(pixels := cutout.pixels(repair=kind != "picture"))
    side, notes = max(cutout.side, SMALLEST_PNG), PngInfo()
    picture = (
        as_picture(pixels, kind) if look.stretch == "auto" else as_picture(_stretched(pixels, look.stretch), "sky")
    )
    picture = picture.convert("L").resize((side, side), Image.Resampling.BICUBIC)
    if (beam := _beam(cutout) if look.beam else {}) or look.scale_bar:
        legend = _legend(side, cutout.field, beam, look.scale_bar)
        picture = picture.crop((0, 0, side, side + legend.height))
        picture.paste(legend, (0, side))
        notes.add_text(LEGEND, "The sky is the square at the top.")
    picture.save(stream := io.BytesIO(), "PNG", pnginfo=notes)
    return stream.getvalue()


def _stretched(pixels: np.ndarray, stretch: str) -> np.ndarray:
    from astropy.visualization import AsinhStretch, LogStretch, SqrtStretch, ZScaleInterval

    if stretch in ("linear", "zscale"):
        return ZScaleInterval()(pixels) if stretch == "zscale" else pixels
    # Black lies just under the sky, or the deepest hole would turn the sky grey.
    level, sigma = level_and_sigma(pixels[0])
    black = min(max(level - sigma, 0), 0.99)
    # Both curves bend a little above the noise. A clipped map has none to measure.
    noise = max(sigma / (1 - black), 1e-6) if sigma else 0.002
    curve = {"sqrt": SqrtStretch(), "asinh": AsinhStretch(5 * noise), "log": LogStretch(0.5 / noise)}[stretch]
    return curve((pixels - black) / (1 - black))


def _beam(cutout: Cutout) -> dict[str, float]:
    """With its angle from ICRS north."""
    beam = dict((tile := cutout.tile).beam)
    if "BPA" in beam:
        beam["BPA"] += round(tile.grid.north_angle(cutout.ra, cutout.dec), 3)
    return beam


def _legend(side: int, field: float, beam: dict[str, float], scale_bar: bool) -> Image.Image:
    """A strip to go below the sky, so that it hides nothing and can be cut off again."""
    fine = 4  # drawn larger and then shrunk, for smooth edges
    width, outline = fine * side, np.zeros((1, 2))
    per_degree, letter = width / field, width // 30
    if beam:
        turn, angle = np.linspace(0, 2 * np.pi, 90), math.radians(beam.get("BPA", 0))
        major, minor = np.cos(turn) * beam["BMAJ"], np.sin(turn) * beam.get("BMIN", beam["BMAJ"])
        # North is up and east is left, so both axes of the picture run against them.
        outline = np.array([major, minor]).T @ [[math.sin(angle), math.cos(angle)], [math.cos(angle), -math.sin(angle)]]
        outline = (outline * -per_degree / 2).clip(-width / 2, width / 2)
    reach = outline.max(axis=0)
    height = fine * math.ceil(max(3 * letter, 2 * reach[1] + letter) / fine)
    strip = Image.new("L", (width, height), "white")
    draw, font, middle = ImageDraw.Draw(strip), ImageFont.load_default(letter), height / 2
    if beam:
        draw.polygon((outline + np.array([letter + reach[0], middle])).ravel().tolist(), "grey", "black", fine)
        draw.text((1.5 * letter + 2 * reach[0], middle), "beam", "black", font, "lm")
    if scale_bar:
        length = max((each for each in BARS if each <= field / 3), default=field / 4)
        start = width - letter - length * per_degree
        draw.line((start, middle, width - letter, middle), "black", letter // 4)
        draw.text((start - letter / 2, middle), in_words(length), "black", font, "rm")
    return strip.reduce(fine)


def as_fits(cutout: Cutout, kind: Kind, subject_id: str, simulated: bool) -> bytes:
    """Or BadImage. It is mended as it is for a model, because the faults cannot be told after resampling."""
    from astropy.io import fits

    plane, tile = cutout.plane(repair=kind != "picture"), cutout.tile
    require_content(scaled(plane, repair=False))
    header = fits.Header({"RADESYS": "ICRS", "LONPOLE": 180.0})
    step = cutout.field / cutout.side
    for axis, name, centre, sign in ((1, "RA---TAN", cutout.ra, -1), (2, "DEC--TAN", cutout.dec, 1)):
        cards = {"CTYPE": name, "CUNIT": "deg", "CRVAL": centre, "CRPIX": (cutout.side + 1) / 2, "CDELT": sign * step}
        header.update({f"{key}{axis}": value for key, value in cards.items()})
    header.update(tile.description | _beam(cutout))
    for key, text in (("OBJECT", subject_id), ("TILE", Path(cutout.path).name)):
        header[key] = text.encode("unicode_escape").decode()  # a header is plain ASCII
    header["TILEEXT"] = tile.extension, "the tile's extension; 0 is the primary one"
    header["TILEPLAN"] = tile.index + 1, "the tile's plane, from 1"
    header["TILESTEP"] = tile.grid.scale, "[deg] BUNIT refers to pixels of this size"
    if not np.array_equal(plane, cutout.plane(repair=False), equal_nan=True):
        header["HISTORY"] = "Fill values were blanked, or hot pixels replaced, before resampling."
    if simulated:
        header["COMMENT"] = SIMULATED
    fits.PrimaryHDU(plane, header).writeto(stream := io.BytesIO())
    return stream.getvalue()
