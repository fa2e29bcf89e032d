"""CPU time and memory of cutting sources out of simulated tiles, and of decoding files.

python benchmarks/cutouts.py FOLDER [--tiles 8] [--side 4096] [--sources 100000] [--files 'images/*.png']
"""

import argparse
import glob
import resource
import time
from collections.abc import Callable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from astropy.io import fits

from talktag.catalogue.table import CatalogueRows
from talktag.images.cutout_files import as_fits
from talktag.images.mosaics import Cutout, Mosaics
from talktag.images.refs import ImageFile, ImageRef

STEP = 2 / 3600  # degrees a pixel
SPACING = 0.7  # of a tile's width, so that most sources lie on two
Result = TypeVar("Result")


def write_tiles(folder: Path, count: int, side: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0).standard_normal((side, side), np.float32)
    for number in range(count):
        cards = {
            "CTYPE1": "RA---SIN",
            "CTYPE2": "DEC--SIN",
            "CRVAL1": number * SPACING * side * STEP % 360,
            "CRVAL2": 0.0,
        }
        cards |= {"CRPIX1": side / 2, "CRPIX2": side / 2, "CDELT1": -STEP, "CDELT2": STEP}
        fits.writeto(folder / f"{number}.fits", noise, fits.Header(cards), overwrite=True)


def report(what: str, work: Callable[[], Result], count: int) -> Result:
    started = time.process_time()
    result = work()
    cost, peak = (time.process_time() - started) / count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{what:34}{cost * 1e6:8,.0f} microseconds each; peak memory so far {peak} MB")
    return result


def decode(what: str, refs: Sequence[ImageRef]) -> None:
    report(what, lambda: sum(isinstance(each.usable(), np.ndarray) for each in refs), len(refs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name, default in {"tiles": 8, "side": 4096, "sources": 100_000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--files", default="")
    options = parser.parse_args()
    tiles = options.folder / f"{options.tiles}x{options.side}"
    write_tiles(tiles, options.tiles, options.side)
    random, width = np.random.default_rng(0), options.side * STEP
    ra = random.uniform(0, options.tiles * SPACING * width, options.sources) % 360
    subjects = pd.DataFrame({"ra": ra, "dec": random.uniform(-width / 2, width / 2, options.sources)})
    source = Mosaics(name="radio", kind="radio", mosaics=["*.fits"], size="200 arcsec")
    source.locate(CatalogueRows(tiles, subjects[:1], subjects[:1]), tiles, tiles)  # loads libraries and headers
    located = report("locate", lambda: source.locate(CatalogueRows(tiles, subjects, subjects), tiles, tiles), len(ra))
    cutouts = sorted((each for each in located[:5000] if isinstance(each, Cutout)), key=attrgetter("path"))
    decode("a cutout of 100 x 100", cutouts)
    files = [options.folder / f"{number}.fits" for number in range(200)]
    for file, cutout in zip(files, cutouts, strict=False):
        file.write_bytes(as_fits(cutout, "radio", file.stem, simulated=True))
    decode("a FITS file of 100 x 100", [ImageFile(str(file)).at_field(cutouts[0].field) for file in files] * 5)
    if options.files:
        decode(options.files[-32:], [ImageFile(path) for path in glob.glob(options.files)[:1000]])  # noqa: PTH207
