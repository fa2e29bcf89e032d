"""A simulated survey, cut out and tagged: python benchmarks/survey.py WORK MODEL [--sources N] [--only tag|predict]

The tiles take 3.4 GB for a million sources, and are kept for the next run. To be that small they are far more crowded
than a real sky, so this measures time and memory, and says nothing of the tags.
"""

import argparse
import math
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import yaml
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from scipy.ndimage import gaussian_filter

SIDE, OVERLAP, STAMP = 2048, 64, 33  # pixels
PIXEL, BEAM, NOISE = 1.8 / 3600, 1.3, 1.5e-4  # as in FIRST: degrees, the beam's sigma in pixels, and Jy/beam
SOURCES_PER_TILE = 5000
SIZE = "3 arcmin"  # for a model that does not know its field of view
TALKTAG = [sys.executable, "-c", "from talktag.cli.main import main; main()"]


def stamp(random: np.random.Generator) -> np.ndarray:
    """A point source, or two lobes that may be bent and may have a core."""
    y, x = np.indices((STAMP, STAMP)) - STAMP // 2
    blobs = [(0.0, 0.0, BEAM, 1.0)]
    if random.random() < 0.3:
        turn, reach = random.uniform(0, 2 * np.pi), random.uniform(3, 9)
        sides = (turn, turn + np.pi + random.normal(0, 0.5))
        blobs = blobs[: random.integers(2)] + [(reach * np.cos(a), reach * np.sin(a), 2.0, 0.8) for a in sides]
    return np.sum([top * np.exp(-((x - dx) ** 2 + (y - dy) ** 2) / (2 * sigma**2)) for dx, dy, sigma, top in blobs], 0)


def write_survey(folder: Path, count: int) -> None:
    random, tiles = np.random.default_rng(0), math.ceil(count / SOURCES_PER_TILE)
    stamps = [stamp(random).astype(np.float32) for _ in range(200)]
    noise = gaussian_filter(random.normal(size=(SIDE, SIDE)).astype(np.float32), BEAM, mode="wrap")
    noise *= NOISE / noise.std()
    across, step, positions = math.ceil(math.sqrt(tiles)), (SIDE - 2 * OVERLAP) * PIXEL, []
    (folder / "tiles").mkdir(parents=True, exist_ok=True)
    for tile, own in enumerate(np.array_split(np.arange(count), tiles)):
        wcs = WCS(naxis=2)
        wcs.wcs.ctype, wcs.wcs.cdelt, wcs.wcs.crpix = ["RA---SIN", "DEC--SIN"], [-PIXEL, PIXEL], [(SIDE + 1) / 2] * 2
        wcs.wcs.crval = [150 + step * (tile % across), step * (tile // across - across / 2)]
        plane = np.roll(noise, random.integers(SIDE, size=2), (0, 1))
        xs, ys = random.integers(OVERLAP, SIDE - OVERLAP, (2, len(own)))
        peaks = 7 * NOISE * (1 + random.pareto(1.2, len(own)))
        for x, y, peak in zip(xs - STAMP // 2, ys - STAMP // 2, peaks, strict=True):
            plane[y : y + STAMP, x : x + STAMP] += peak * stamps[random.integers(len(stamps))]
        fits.writeto(folder / f"tiles/{tile:05}.fits", plane, wcs.to_header(), overwrite=True)
        positions.append(np.column_stack(wcs.pixel_to_world_values(xs, ys)))
    ra, dec = random.permutation(np.concatenate(positions)).T
    names = np.char.add(b"SIMULATED-", random.permutation(count).astype("S9"))
    Table({"name": names, "RA": ra, "DEC": dec}, units={"RA": "deg", "DEC": "deg"}).write(folder / "sources.fits")


def measure(folder: Path, *arguments: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds, and the gigabytes of the largest process."""
    start = time.perf_counter()
    with (folder / "output.log").open("a") as log:
        process = subprocess.Popen([*TALKTAG, *arguments], cwd=folder, stdout=log, stderr=log)
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "output.log").read_text()[-4000:])
    gigabytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return time.perf_counter() - start, used.ru_utime + used.ru_stime, gigabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--sources", type=int, default=100_000)
    parser.add_argument("--only", choices=["tag", "predict"])
    given = parser.parse_args()
    survey, model = (given.work / f"survey-{given.sources}").resolve(), str(given.model.resolve())
    if not (survey / "sources.fits").exists():
        write_survey(survey, given.sources)
    catalogue, tiles = str(survey / "sources.fits"), str(survey / "tiles/*.fits")
    options = {"--model": model, "-o": "tags.fits", "--catalogue": catalogue, "--id": "name", "--mosaics": tiles}
    commands = {
        "tag": [*(word for pair in options.items() for word in pair), "--size", SIZE],
        "predict": ["--configfile", "survey.yaml"],
    }
    image = {"name": "radio", "kind": "radio", "mosaics": tiles, "size": SIZE}
    dataset = {"catalogue": {"path": catalogue, "id": "name"}, "images": [image], "model": model, "simulated": True}
    for name in [given.only] if given.only else commands:
        shutil.rmtree(folder := survey / name, ignore_errors=True)
        folder.mkdir()
        (folder / "survey.yaml").write_text(yaml.safe_dump({"datasets": {"survey": dataset}}))
        wall, cpu, gigabytes = measure(folder, name, *commands[name])
        idle, idle_cpu, _ = measure(folder, name, *commands[name])
        print(
            f"talktag {name}, {given.sources:,} simulated sources: {wall:,.0f} s ({cpu:,.0f} s of CPU), "
            f"{1000 * wall / given.sources:.2f} ms a source, at most {gigabytes:.2f} GB; "
            f"idle rerun {idle:.1f} s ({idle_cpu:.1f} s of CPU)",
            flush=True,
        )


if __name__ == "__main__":
    main()
