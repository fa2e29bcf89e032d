"""Going between a map's pixels and ICRS directions, which are unit vectors along the last axis."""

import math
import threading
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from talktag.images.usable import BadImage

if TYPE_CHECKING:
    from astropy.wcs import WCS, Wcsprm

NO_WCS = "it has no celestial WCS: CTYPE1 and CTYPE2 name no sky coordinates"


def directions(ra: np.ndarray | float, dec: np.ndarray | float) -> np.ndarray:
    ra, dec = np.radians(ra), np.radians(dec)
    return np.array([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)]).T


def angles(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Longitude and latitude in degrees. The vectors may have any length."""
    x, y, z = vectors.T
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


def tangent_plane(ra: float, dec: float) -> np.ndarray:
    """The directions to the west, to the north, and to the position itself."""
    sin_ra, cos_ra, sin_dec, cos_dec = (of(math.radians(each)) for each in (ra, dec) for of in (math.sin, math.cos))
    west, north = (sin_ra, -cos_ra, 0), (-sin_dec * cos_ra, -sin_dec * sin_ra, cos_dec)
    return np.array([west, north, (cos_dec * cos_ra, cos_dec * sin_ra, sin_dec)])


@lru_cache
def _from_icrs(system: str, equinox: float | None) -> tuple[np.ndarray, np.ndarray]:
    """A rotation, and the shift that is FK4's aberration. Astropy would take milliseconds for each source."""
    if system == "ICRS":
        return np.eye(3), np.zeros(3)
    from astropy import coordinates
    from astropy.time import Time

    frames = {"FK5": coordinates.FK5, "FK4": coordinates.FK4, "FK4-NO-E": coordinates.FK4NoETerms}
    if system == "GLON":
        frame = coordinates.Galactic()
    elif system in frames:
        frame = frames[system](equinox=equinox and Time(equinox, format="jyear" if system == "FK5" else "byear"))
    else:
        raise BadImage(f"RADESYS or CTYPE gives its coordinates as {system}, not ICRS, FK5, FK4 or Galactic")
    axes = coordinates.SkyCoord(*angles(np.vstack([np.eye(3), -np.eye(3)])), unit="deg")
    moved = axes.transform_to(frame).cartesian.xyz.value.T
    return (moved[:3] - moved[3:]) / 2, 1.5 * moved.mean(axis=0)


class SkyGrid:
    """A celestial WCS. Pixels are (x, y), and the first one's centre is (0, 0)."""

    def __init__(self, wcs: "WCS | Wcsprm", shape: tuple[int, ...]) -> None:
        self._distorted = wcs if hasattr(wcs, "sip") else None
        self._wcs = own = wcs.wcs if self._distorted else wcs
        own.set()
        if own.lng < 0 or own.lat < 0:
            raise BadImage(NO_WCS)
        steps = own.get_cdelt()[:, None] * own.get_pc()
        self.scale = float(np.hypot(*steps).min())  # degrees a pixel
        equinox = None if math.isnan(own.equinox) else own.equinox
        self._rotation, self._shift = _from_icrs(own.radesys.upper() if own.lngtyp == "RA" else own.lngtyp, equinox)
        self._order = slice(None, None, 1 if own.lng == 0 else -1)
        self._lock = threading.Lock()  # wcslib keeps working values in the WCS
        self._middle, self._full_turn = (np.array(shape[::-1]) - 1) / 2, None
        if own.ctype[own.lng][5:8] in ("CAR", "CEA", "MER"):
            # wcslib keeps within 180 degrees of the reference point, and a strip of sky may run on past that.
            along = steps[own.lng]
            if abs(along @ (self._middle + 1 - own.crpix)) + np.abs(along) @ (self._middle - 1) > 180:
                own.bounds_check(pix2world=False)
                self._along, self._full_turn = along / 360, np.linalg.inv(steps)[:, own.lng] * 360

    def north_angle(self, ra: float, dec: float) -> float:
        """Where the map's own north lies at a position, in degrees east of ICRS north."""
        west, north, _ = tangent_plane(ra, dec) @ self._rotation[:, 2]
        return math.degrees(math.atan2(-west, north))

    def pixels(self, vectors: np.ndarray) -> np.ndarray:
        """NaN where the projection has no place for one. The vectors' lengths must be near 1."""
        world = np.array(angles(vectors @ self._rotation + self._shift)[self._order]).T
        with self._lock:
            if self._distorted:
                return self._distorted.all_world2pix(world, 0, quiet=True)
            pixels = self._wcs.s2p(world, 0)["pixcrd"]
        if self._full_turn is not None:
            pixels -= np.outer(((pixels - self._middle) @ self._along).round(), self._full_turn)
        return pixels

    def directions(self, pixels: np.ndarray) -> np.ndarray:
        with self._lock:
            world = self._distorted.all_pix2world(pixels, 0) if self._distorted else self._wcs.p2s(pixels, 0)["world"]
        vectors = (directions(*world.T[self._order]) - self._shift) @ self._rotation.T
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
