"""Cutouts as files of their own."""

import io
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image

from talktag.files.digests import text_digest
from talktag.files.outputs import SIMULATED
from talktag.images.cutouts import Cutout
from talktag.images.pixels import scaled
from talktag.images.thumbnails import as_picture
from talktag.images.tiles import tile_at
from talktag.images.usable import require_content
from talktag.settings.fields import Kind

SMALLEST_PNG = 424  # pixels a side; a browser would show a cutout at its own size
LONGEST_ID = 150  # characters of a file's name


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


def as_png(cutout: Cutout, kind: Kind) -> bytes:
    """As the galleries show it, or BadImage."""
    require_content(pixels := cutout.pixels(repair=kind != "picture"))
    side = max(cutout.side, SMALLEST_PNG)
    picture = as_picture(pixels, kind).convert("L").resize((side, side), Image.Resampling.BICUBIC)
    picture.save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def as_fits(cutout: Cutout, kind: Kind, subject_id: str, simulated: bool) -> bytes:
    """Or BadImage. It is mended as it is for a model, because the faults cannot be told after resampling."""
    from astropy.io import fits

    plane, tile = cutout.plane(repair=kind != "picture"), tile_at(cutout.path)
    require_content(scaled(plane, repair=False))
    header = fits.Header({"RADESYS": "ICRS", "LONPOLE": 180.0})
    step = cutout.field / cutout.side
    for axis, name, centre, sign in ((1, "RA---TAN", cutout.ra, -1), (2, "DEC--TAN", cutout.dec, 1)):
        cards = {"CTYPE": name, "CUNIT": "deg", "CRVAL": centre, "CRPIX": (cutout.side + 1) / 2, "CDELT": sign * step}
        header.update({f"{key}{axis}": value for key, value in cards.items()})
    header.update(tile.description)
    for key in ("BMAJ", "BMIN", "BPA"):
        with suppress(KeyError, TypeError, ValueError):  # some surveys write the beam as text
            header[key] = float(header[key]) + (round(tile.grid.north_angle(cutout.ra, cutout.dec), 3) * (key == "BPA"))
    for key, text in (("OBJECT", subject_id), ("TILE", Path(cutout.path).name)):
        header[key] = text.encode("unicode_escape").decode()  # a header is plain ASCII
    header["TILESTEP"] = tile.grid.scale, "[deg] BUNIT refers to pixels of this size"
    if not np.array_equal(plane, cutout.plane(repair=False), equal_nan=True):
        header["HISTORY"] = "Fill values were blanked, or hot pixels replaced, before resampling."
    if simulated:
        header["COMMENT"] = SIMULATED
    fits.PrimaryHDU(plane, header).writeto(stream := io.BytesIO())
    return stream.getvalue()
