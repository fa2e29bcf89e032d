"""What a FITS file holds: its science images, with their flux, their place on the sky and their beam."""

import bz2
import gzip
import io
import lzma
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from talktag.images.repair import source_place
from talktag.images.sizes import Plane
from talktag.images.sky import NO_WCS, SkyGrid, angles
from talktag.images.usable import BadImage, as_bad_image, require_size

if TYPE_CHECKING:
    from astropy.io import fits

# Some writers misplace the first card's `=`.
FIRST_CARD = re.compile(rb"SIMPLE *= *T")
BLOCK = 2880  # bytes
BEAM = ("BMAJ", "BMIN", "BPA")
_HEADER = re.compile(rb"(?:.{80})+?END {77}", re.DOTALL)
# By a file's first two bytes.
UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
# A file with any of these cards is left to astropy.
_UNUSUAL = {key.ljust(8) for key in b"EXTNAME EXTTYPE HDUCLAS2 GROUPS BSOFTEN A_ORDER PV1_5 PV2_5 CPDIS1".split()}
# So is one in which any of these is text.
_NUMBERS = tuple(b"BITPIX NAXIS BSCALE BZERO CRPIX CRVAL CD EQUINOX EPOCH".split())
_SCIENCE = re.compile(r"SCI(ENCE)?|IMAGE|FLUX|DATA")
_ANCILLARY = re.compile(
    r"(WE?I?G?H?T|VAR(IANCE)?|ERR(OR)?|SIGMA|RMS|NOISE|UNC(ERT(AINTY)?)?|STD(DEV)?|STAT|MA?SK|DQ|BPM|FLAG|QUAL(ITY)?"
    r"|EXP(OSURE|TIME)?|COV(ERAGE)?|CTX|CONTEXT|PSF|BKG|BACKGROUND|WCSDVARR|D2IMARR)S?[ _.-]?(MAP|IMAGE)?[ _.-]?\d*$"
)
_FRAME = ("RADESYS", "RADECSYS", "EQUINOX", "EPOCH")
_DISTORTION = ("[AB]_*", "[AB]P_*", "CPDIS?", "DP[12]*", "D2IM*", "AXISCORR")
_WCS_NUMBER = re.compile(r"(CRVAL|CRPIX|CDELT|CROTA)[12]|(CD|PC)0*[12]_?0*[12]")
_CELESTIAL = re.compile("RA|DEC|.LON|.LAT")
_OBIT_BEAM = ("CLEANBMJ", "CLEANBMN", "CLEANBPA")
_AIPS_BEAM = re.compile(r"AIPS +CLEAN +BMAJ= *(\S+) +BMIN= *(\S+) +BPA= *(\S+)")
# As an asinh value, this would be 10^12 times the noise.
MOST_ASINH = 30


class _Gzip(gzip.GzipFile):
    def read(self, size: int | None = -1) -> bytes:
        try:
            return super().read(size)
        except OSError as error:  # astropy would take it for the end of the file, even if the disk has failed
            raise RuntimeError(error) from error


def open_fits(file: str | IO[bytes], **options: bool) -> "fits.HDUList":
    from astropy.io import fits
    from astropy.utils.exceptions import AstropyWarning

    warnings.filterwarnings("ignore", category=AstropyWarning)  # survey headers are rarely to the standard
    if not isinstance(file, str):
        return fits.open(file, **options)
    with Path(file).open("rb") as stream:
        gzipped = stream.read(2) == b"\x1f\x8b"
    return fits.open(_Gzip(file) if gzipped else file, **options)


def science_units(units: "fits.HDUList") -> list["fits.ImageHDU"]:
    """The images that are named as science ones, or else all that are no weight, variance or mask."""
    images = [unit for unit in units if unit.is_image and len(unit.shape) >= 2 and all(unit.shape)]
    if not images:
        raise BadImage("a FITS file with no image")
    labels = [[str(unit.header.get(key, "")).upper() for key in ("EXTNAME", "EXTTYPE", "HDUCLAS2")] for unit in images]
    pictures = [unit for unit, own in zip(images, labels, strict=True) if not any(map(_ANCILLARY.search, own))]
    if not pictures:
        raise BadImage(f"a FITS file with no science image, only {' '.join(filter(None, labels[0]))}")
    if named := [unit for unit in pictures if _SCIENCE.fullmatch(unit.name.upper())]:
        return named + [unit for unit in pictures if re.fullmatch(rf"{named[0].name}[ _.-]?\d+", unit.name)]
    return pictures


def sky_axes(shape: tuple[int, ...]) -> dict[int, int]:
    """The height and the width, each under its number in the header."""
    axes = [(len(shape) - place, length) for place, length in enumerate(shape) if length > 1]
    if len(axes) < 2:
        raise BadImage(f"a line of shape {shape}; give one plane or a moment map")
    return dict(axes[-2:])


class ScienceImage:
    """One image of an open file. It takes from the primary header what its own leaves out."""

    def __init__(self, units: "fits.HDUList", unit: "fits.ImageHDU") -> None:
        self._units, self.unit, self.axes = units, unit, sky_axes(unit.shape)
        self.shape = tuple(self.axes.values())
        inherits = unit is not units[0] and _value(unit.header, "INHERIT") is not False
        self._headers = [unit.header, units[0].header] if inherits else [unit.header]
        if "CTYPE1" not in unit.header and _value(unit.header, "INHERIT") is True:
            unit.header.extend(units[0].header, unique=True)

    def cards(self, *keys: str) -> dict[str, Any]:
        return {key: _value(header, key) for key in keys for header in self._headers[::-1] if key in header}

    def plane_index(self, plane: Plane) -> int:
        """From 0, in the order that they are stored in."""
        count = math.prod(self.unit.shape) // math.prod(self.shape)
        if count == 1 and plane in (None, 1):
            return 0
        bands = [str(name).strip() for name in self.cards(*(f"BAND{index}" for index in range(count))).values()]
        others = self.cards(*(f"CTYPE{axis}" for axis in range(max(self.axes) + 1, len(self.unit.shape) + 1)))
        if count > 1 and any(_CELESTIAL.match(str(name)) for name in others.values()):
            raise BadImage("a cube whose CTYPE1 and CTYPE2 are not both on the sky; put those axes first")
        # The first plane of an Obit cube is the image of the whole band.
        if plane is None and others.get("CTYPE3") in ("SPECLNMF", "SPECLOGF"):
            return 0
        if isinstance(plane, int) and plane <= count:
            return plane - 1
        if plane in bands and len(bands) == count:
            return bands.index(str(plane))
        choice = f"a number from 1 to {count}" + (f", or one of {', '.join(bands)}" if len(bands) == count else "")
        fault = f"a cube of shape {self.unit.shape}" if plane is None else f"it has no plane {plane!r}"
        raise BadImage(f"{fault}; set `plane` to {choice}" if count > 1 else f"{fault}, only one; leave out `plane`")

    def asinh(self) -> tuple[float, float] | None:
        """The softening and the offset of Pan-STARRS's stacks."""
        if "BSOFTEN" not in (cards := self.cards("BSOFTEN", "BOFFSET")):
            return None
        try:
            return float(cards["BSOFTEN"]), float(cards["BOFFSET"])
        except (KeyError, TypeError, ValueError) as error:
            raise BadImage("its pixels are asinh values, and BSOFTEN and BOFFSET must both be numbers") from error

    def beam(self, index: int) -> dict[str, float]:
        """Of a plane, in degrees, from wherever its imager wrote it; or nothing."""
        for values in self._beams(index):
            with suppress(ValueError):  # some surveys write the beam as text
                beam = {key: float(value) for key, value in zip(BEAM, values, strict=True) if value is not None}
                if beam.get("BMAJ", 0) > 0:
                    return beam
        return {}

    def _beams(self, index: int) -> Iterator[Iterable[Any]]:
        with suppress(KeyError, IndexError, AttributeError):
            row = self._units["BEAMS"].data[index]  # CASA's, with a row for each plane
            yield row["BMAJ"] / 3600, row["BMIN"] / 3600, row["BPA"]
        for header in self._headers:
            yield from ([_value(header, key) for key in keys] for keys in (BEAM, _OBIT_BEAM))
            yield from _AIPS_BEAM.findall("\n".join(header.get("HISTORY", ())))[-1:]

    def grid(self, strict: bool = False) -> SkyGrid:
        """With `strict`, BadImage also if a card leaves its place on the sky in doubt."""
        from astropy.wcs import WCS

        header = self.unit.header
        names = {key: str(_value(header, key)) for key in (f"CTYPE{axis}" for axis in self.axes)}
        if not any(map(_CELESTIAL.match, names.values())):
            raise BadImage(NO_WCS)
        _mend_numbers(header, strict)
        if any(name.startswith("RA") for name in names.values()):
            self._mend_frame(header, strict)
        stray_sip = "A_ORDER" in header and not any(name.endswith(("-SIP", "-TPV")) for name in names.values())
        resampled = self.cards("NDRIZIM", "D001VER", "D001DATA", "DRIZCORR", "S_RESAMP").values()
        if stray_sip and set(resampled) - {"OMIT", "PERFORM", "SKIPPED", 0}:
            for keys in _DISTORTION:
                with suppress(KeyError):
                    del header[keys]
        lookup = str(header.get("CPDIS1", header.get("CPDIS2"))).lower() == "lookup"
        if lookup and "WCSDVARR" not in self._units:
            raise BadImage("CPDIS1 asks for lookup tables, and its WCSDVARR extensions are missing")
        if not (lookup or any(key in header for key in ("A_ORDER", "PV1_5", "PV2_5"))):
            return _plain_grid(header.tostring().encode("ascii", "replace"), self.axes)
        if stray_sip := stray_sip and "A_ORDER" in header and "PV1_5" not in header:
            header.update({key: f"{name}-SIP" for key, name in names.items()})
        wcs = WCS(header, self._units if lookup or "D2IMARR" in self._units else None, naxis=sorted(self.axes))
        corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self.shape[::-1]
        if (
            strict
            and stray_sip
            and wcs.sip
            and np.abs(wcs.sip_pix2foc(corners, 1) + wcs.sip.crpix - corners).max() > 0.5
        ):
            raise BadImage(
                "it has SIP terms (A_ORDER), and CTYPE1 lacks -SIP; "
                "add -SIP to CTYPE1 and CTYPE2 if they apply, or else delete A_ORDER and B_ORDER"
            )
        return SkyGrid(wcs, self.shape)

    def _mend_frame(self, header: "fits.Header", strict: bool) -> None:
        """wcslib sees no other header, and passes over an equinox that is text."""
        own, primary = ({key: _value(of, key) for key in _FRAME if key in of} for of in (header, self._headers[-1]))
        cards = primary | own if all(primary.get(key, value) == value for key, value in own.items()) else own
        system = str(cards.get("RADESYS") or cards.get("RADECSYS") or "").upper()
        given = cards.get("EQUINOX", cards.get("EPOCH"))
        text = str(given or "").strip().upper()
        if system == "ICRS" or text == "ICRS" or (cards == own and not isinstance(given, str)):
            return
        if not (parts := re.fullmatch(r"(?:([BJ]?) *(\d{4}(?:\.\d*)?))?", text)):
            if strict and "EQUINOX" in cards:
                raise BadImage(f"EQUINOX is {given!r}, and must be a year such as 2000.0 or B1950")
            return
        system = system or {"B": "FK4", "J": "FK5"}.get(parts[1], "")
        year = float(parts[2]) if parts[2] else None
        # With no frame of its own it is read as ICRS, from which J2000 differs by 0.03 arcsec.
        if system not in ("", "FK5") or year not in (None, 2000):
            header.update({key: value for key, value in (("RADESYS", system), ("EQUINOX", year)) if value})


def _value(header: "fits.Header", key: str) -> Any:
    """Or None. Astropy mends a card that is not to the standard, such as text without quotes, only if asked."""
    if key not in header:
        return None
    header.cards[key].verify("silentfix+ignore")
    return header[key]


def _mend_numbers(header: "fits.Header", strict: bool) -> None:
    """wcslib takes a default, without a word, for a number that is text or missing."""
    keys = list(filter(_WCS_NUMBER.fullmatch, header))
    if strict and not any(key.startswith(("CD", "PC")) for key in keys):
        raise BadImage("it has no pixel size; give CDELT1 and CDELT2")
    for key in keys:
        if isinstance(text := _value(header, key), str):
            try:
                header[key] = float(text)
            except ValueError as error:
                if strict and text.strip():
                    raise BadImage(f"{key} is {text!r}, and must be a number") from error


def _plain_grid(header: bytes, axes: dict[int, int]) -> SkyGrid:
    """A whole WCS takes ten times as long to make, and adds only distortions."""
    from astropy.wcs import Wcsprm

    wcs = Wcsprm(header, relax=True, warnings=False)
    wcs.unitfix()  # such as DEGREE, which `sub` would refuse
    wcs = wcs.sub(sorted(axes))
    wcs.cdfix()
    wcs.celfix()
    return SkyGrid(wcs, tuple(axes.values()))


def as_flux(values: np.ndarray, asinh: tuple[float, float] | None) -> np.ndarray:
    # A map that was made linear may have kept its cards. A fill value or two do not show that.
    if not asinh or len(np.unique(values[np.abs(values) > MOST_ASINH])) > 2:
        return values
    values = np.where(np.abs(values) > MOST_ASINH, np.nan, values)
    return asinh[1] + 2 * asinh[0] * np.sinh(0.4 * math.log(10) * values)


@dataclass(frozen=True)
class FitsPicture:
    """The picture in a file of its own. Its pixels and its WCS are read only if they are asked for."""

    axes: dict[int, int]
    numbers: "Mapping[str, float] | fits.Header"
    read_grid: Callable[[], SkyGrid]
    read_values: Callable[[], np.ndarray]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.axes.values())

    @property
    def reference(self) -> tuple[float, float] | None:
        """How far down and across the reference pixel lies."""
        row, column = (self.numbers.get(f"CRPIX{axis}") for axis in self.axes)
        if isinstance(row, int | float) and isinstance(column, int | float):
            return self.shape[0] - row + 0.5, column - 0.5
        return None

    def plane(self) -> np.ndarray:
        """Top row first."""
        require_size(math.prod(self.shape))
        return self.read_values().reshape(self.shape)[::-1]

    def grid(self) -> SkyGrid | None:
        with suppress(BadImage), as_bad_image():  # a picture is of use without its WCS
            return self.read_grid()
        return None

    def position(self) -> tuple[float, float] | None:
        """Of its subject, in ICRS degrees."""
        if not (grid := self.grid()):
            return None
        down, across = source_place(self.shape, self.reference)
        ra, dec = angles(grid.directions(np.array([[across - 0.5, self.shape[0] - down - 0.5]]))[0])
        return (float(ra), float(dec)) if np.isfinite(dec) else None


@contextmanager
def fits_picture(content: bytes, plane: Plane = None) -> Iterator[FitsPicture]:
    if plane in (None, 1) and (plain := _plain_picture(content)):
        yield plain
        return
    with open_fits(io.BytesIO(b"SIMPLE  =                    T".ljust(80) + content[80:])) as units:
        image = ScienceImage(units, unit := science_units(units)[0])
        index = image.plane_index(plane)

        def values() -> np.ndarray:
            if math.prod(unit.shape) > math.prod(image.shape):  # the other planes may not fit in memory
                return as_flux(unit.section[plane_place(unit.shape, index)].astype(float), image.asinh())
            return as_flux(unit.data.astype(float), image.asinh())

        yield FitsPicture(image.axes, unit.header, image.grid, values)


def plane_place(shape: tuple[int, ...], index: int) -> tuple[int, ...]:
    """Along the axes that come before the rows."""
    return tuple(map(int, np.unravel_index(index, shape[: len(shape) - max(sky_axes(shape))])))


def _plain_picture(content: bytes) -> FitsPicture | None:
    """The usual cutout is one unnamed array of floats. Astropy takes longer to open it than a network to tag it."""
    if not (header := _HEADER.match(content)):
        return None
    keys = np.frombuffer(header[0], "S8")[::10].tolist()
    if not _UNUSUAL.isdisjoint(keys):
        return None
    numbers: dict[str, float] = {}
    try:
        for place, key in enumerate(keys):
            if key.startswith(_NUMBERS):
                value = content[80 * place + 8 : 80 * place + 80].removeprefix(b"= ").partition(b"/")[0]
                numbers.setdefault(key.decode().rstrip(), float(value.replace(b"'J2000", b"2000").rstrip(b"' ")))
        shape = tuple(int(numbers[f"NAXIS{axis}"]) for axis in range(int(numbers["NAXIS"]), 0, -1))
        stored = np.dtype({-32.0: ">f4", -64.0: ">f8"}[numbers["BITPIX"]])
    except (KeyError, ValueError):
        return None
    start, count = -(-header.end() // BLOCK) * BLOCK, math.prod(shape)
    alone = 0 <= len(content) - start - count * stored.itemsize < BLOCK
    flat = sum(length > 1 for length in shape) == 2 and min(shape) > 0
    if not (alone and flat) or (numbers.get("BSCALE", 1), numbers.get("BZERO", 0)) != (1, 0):
        return None
    axes, values = sky_axes(shape), np.frombuffer(content, stored, count, start)
    return FitsPicture(axes, numbers, lambda: _plain_grid(header[0], axes), lambda: values)
