"""A small simulated radio survey and its Zooniverse project, in the files that a team would really have."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.io import fits
from astropy.wcs import WCS
from scipy.ndimage import gaussian_filter

from talktag.demo.simulate import comments_on
from talktag.files.outputs import SIMULATED, Writer

SHAPES = {"compact": 0.3, "double": 0.3, "triple": 0.15, "bent": 0.25}
ROWS, SIDE = 20, 48  # sources along a side of the mosaic, and pixels along that of a cutout
PIXEL, BEAM = 2.5 / 3600, 1.5  # degrees; and a standard deviation in pixels
START = pd.Timestamp("2024-01-01", tz="UTC")


def write_example(folder: Path) -> None:
    random, write = np.random.default_rng(0), Writer(simulated=True)
    truth = pd.DataFrame({"subject_id": 1001 + np.arange(ROWS**2)})
    truth["shape"] = random.choice(list(SHAPES), len(truth), p=list(SHAPES.values()))
    cutouts = np.array([_cutout(shape, random) for shape in truth["shape"]], np.float32)
    sky = WCS(naxis=2)
    sky.wcs.ctype, sky.wcs.crval, sky.wcs.cdelt = ["RA---TAN", "DEC--TAN"], [150, 30], [-PIXEL, PIXEL]
    header = sky.to_header()
    header.update(BUNIT="mJy/beam", COMMENT=SIMULATED)
    (folder / "cutouts").mkdir(parents=True)
    fits.writeto(folder / "mosaic.fits", np.block([list(row) for row in np.split(cutouts, ROWS)]), header)
    for subject_id, cutout in zip(truth["subject_id"], cutouts, strict=True):
        fits.writeto(folder / f"cutouts/{subject_id}.fits", cutout, fits.Header({"COMMENT": SIMULATED}))

    down, across = (SIDE * each + (SIDE - 1) / 2 for each in np.divmod(np.arange(len(truth)), ROWS))
    ra, dec = np.round(sky.pixel_to_world_values(across, down), 6)
    sources = truth[["subject_id"]].assign(ra=ra, dec=dec, peak_flux=cutouts.max(axis=(1, 2)).round(2))
    write.table(sources, folder / "sources.csv")
    write.table(truth, folder / "truth.csv")
    known = sources.loc[truth["shape"] == "bent", ["ra", "dec"]][::2]
    write.table(known.assign(name=[f"SIM {number}" for number in range(len(known))]), folder / "known_bent.csv")
    write.table(pd.DataFrame(_classifications(truth, random)), folder / "classifications.csv")
    write.json(list(_comments(truth, random)), folder / "comments.json")


def _cutout(shape: str, random: np.random.Generator) -> np.ndarray:
    """Blobs lie at complex offsets from the centre, in lengths of a jet. The noise is 0.1 mJy a beam."""
    tail = np.linspace(0.15, 1, 7)
    tail = tail + 1j * random.uniform(0.6, 1.4) * tail**2
    blobs = {"compact": [0], "double": [-1, 1], "triple": [-1, 0, 1], "bent": [*tail, *-tail.conj()]}[shape]
    places = np.array(blobs) * random.uniform(5, 10) * np.exp(2j * np.pi * random.random())
    y, x = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    source = np.exp(-0.5 * (abs((x + 1j * y)[..., None] - places) / BEAM) ** 2) @ random.uniform(0.6, 1, len(places))
    noise = gaussian_filter(random.normal(size=source.shape), BEAM / 2**0.5)
    return source / source.max() * np.exp(random.uniform(0.5, 2.5)) + 0.1 * noise / noise.std()


def _classifications(truth: pd.DataFrame, random: np.random.Generator) -> Iterator[dict[str, object]]:
    """Eight volunteers see each subject, and guess a third of the time."""
    for subject_id, shape in truth.to_numpy():
        for volunteer in random.choice(40, 8, replace=False):
            answer = shape if random.random() < 2 / 3 else random.choice(list(SHAPES))
            task = {"task": "T0", "task_label": "What shape is the source?", "value": answer.title()}
            yield {
                "user_name": f"simulated_volunteer_{volunteer}",
                "workflow_id": 1,
                "workflow_version": "1.1",
                "created_at": f"{START:%Y-%m-%d %H:%M:%S} UTC",
                "metadata": json.dumps({"live_project": True}),
                "annotations": json.dumps([task]),
                "subject_ids": subject_id,
            }


def _comments(truth: pd.DataFrame, random: np.random.Generator) -> Iterator[dict[str, object]]:
    """Over a year, in which bent sources draw the most talk."""
    for day, (subject_id, shape) in zip(np.linspace(0, 365, len(truth)), truth.to_numpy(), strict=True):
        for turn, volunteer in enumerate(random.choice(40, random.poisson(1.6 if shape == "bent" else 0.6), False)):
            yield {
                "board_title": "Notes",
                "comment_id": 100 * subject_id + turn,
                "comment_body": " ".join(comments_on([shape], random)[:2]),
                "comment_focus_id": subject_id,
                "comment_focus_type": "Subject",
                "comment_user_login": f"simulated_volunteer_{volunteer}",
                "comment_created_at": (START + pd.Timedelta(hours=round(24 * day) + turn)).isoformat(),
            }
