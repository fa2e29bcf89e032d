"""Simulated survey tiles."""

from pathlib import Path

import numpy as np
import pandas as pd
from astropy.coordinates import FK4, SkyCoord
from astropy.io import fits
from astropy.wcs import WCS

from talktag.catalogue.table import CatalogueRows

FRAMES = {
    "icrs": ("icrs", "RA--", "DEC-", {"RADESYS": "ICRS"}),
    "fk5": ("fk5", "RA--", "DEC-", {"EQUINOX": 2000.0}),
    "fk4": (FK4(equinox="B1950"), "RA--", "DEC-", {"EQUINOX": 1950.0}),
    "galactic": ("galactic", "GLON", "GLAT", {}),
}


def tile_header(ra, dec, side=200, arcsec=2.0, frame="icrs", turn=0.0, mirrored=False, projection="SIN"):
    """Centred on an ICRS position, and turned by `turn` degrees."""
    system, lon, lat, cards = FRAMES[frame]
    centre = SkyCoord(ra, dec, unit="deg").transform_to(system).spherical
    cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    matrix = np.array([[cos, -sin], [sin, cos]]) @ np.diag([1 if mirrored else -1, 1]) * arcsec / 3600
    header = fits.Header(cards | {"BUNIT": "Jy/beam"})
    for axis, name, value in ((1, lon, centre.lon.deg), (2, lat, centre.lat.deg)):
        header.update({f"CTYPE{axis}": f"{name}-{projection}", f"CRVAL{axis}": value, f"CRPIX{axis}": (side + 1) / 2})
        header.update({f"CD{axis}_{other + 1}": matrix[axis - 1, other] for other in (0, 1)})
    return header


def sky_map(header, side, sources=(), noise=0.01, seed=0):
    """Each source is (ra, dec, peak, sigma in arcsec), and is drawn as a round Gaussian."""
    plane = np.random.default_rng(seed).normal(0, noise, (side, side))
    if len(sources):
        wcs = WCS(header)
        ra, dec, peaks, sigmas = np.array(sources, float).T
        arcsec = np.sqrt(abs(np.linalg.det(wcs.pixel_scale_matrix))) * 3600
        places = wcs.world_to_pixel(SkyCoord(ra, dec, unit="deg"))
        for x, y, peak, sigma in zip(*places, peaks, sigmas / arcsec, strict=True):
            if np.isfinite(x):
                plane += peak * np.outer(*(np.exp(-0.5 * ((np.arange(side) - at) / sigma) ** 2) for at in (y, x)))
    return plane.astype(np.float32)


def write_tile(path, ra, dec, sources=(), side=200, noise=0.01, seed=0, edit=None, **grid):
    """`grid` goes to `tile_header`. `edit` may change the pixels in place."""
    header = tile_header(ra, dec, side, **grid)
    plane = sky_map(header, side, sources, noise, seed)
    if edit:
        edit(plane)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    fits.writeto(path, plane, header, overwrite=True)
    return Path(path)


def catalogue_rows(positions, **cells):
    ra, dec = np.array(positions, float).reshape(-1, 2).T
    ids = [f"s{row}" for row in range(len(ra))]
    subjects = pd.DataFrame({"key": ids, "subject_id": ids, "ra": ra, "dec": dec})
    return CatalogueRows(Path("sources.csv"), subjects, pd.DataFrame(cells, subjects.index, dtype="str"))
