"""How much sky a cutout shows, and which plane of a cube."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import BeforeValidator

from talktag.settings.fields import Rate
from talktag.settings.records import Section

# Each unit's spellings, and how many of it make a degree. `m` and `s` are left out: they may be of time.
_UNITS = {
    r"d|deg(ree)?s?|°": 1,
    r"(arc[ _-]?|a)min(ute)?s?|['′’]": 60,  # noqa: RUF001
    r"(arc[ _-]?|a)sec(ond)?s?|[\"″”]|['′’]{2}": 3600,  # noqa: RUF001
    r"mas": 3_600_000,
}
WIDEST_FIELD = 30  # degrees


def per_degree(unit: str) -> int:
    for spellings, count in _UNITS.items():
        if re.fullmatch(spellings, unit.strip(), re.IGNORECASE):
            return count
    raise ValueError(f"{unit!r} is not a unit of angle; use arcsec, arcmin or deg")


def degrees(angle: str) -> float:
    """Of an angle such as 3 arcmin, 3' or 0.05deg, or ValueError."""
    if not (parts := re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(\D*)", angle.strip(), re.IGNORECASE)):
        raise ValueError(f"{angle!r} is not an angle; write one such as 3 arcmin")
    number, unit = parts.groups()
    if not unit:
        raise ValueError(f"{number} has no unit; write {number} arcsec, {number} arcmin or {number} deg")
    if not 0 < (value := float(number) / per_degree(unit)) <= WIDEST_FIELD:
        raise ValueError(f"{angle!r} must be over 0 and at most {WIDEST_FIELD} deg")
    return value


def in_words(field: float) -> str:
    """An angle in degrees, as `degrees` reads it."""
    unit = "deg" if field >= 1 else "arcmin" if field >= 1 / 60 else "arcsec"
    return f"{field * per_degree(unit):.4g} {unit}"


def _angle(given: object) -> str:
    degrees(str(given))
    return str(given)


def _unit(given: object) -> str:
    per_degree(str(given))
    return str(given)


Angle = Annotated[str, BeforeValidator(_angle)]


class SizeColumn(Section):
    """A size for each source, from the catalogue."""

    column: str
    unit: Annotated[str, BeforeValidator(_unit)]
    times: Rate = 1
    min: Angle | None = None  # also for a source whose cell is empty


def _size(given: object) -> str | SizeColumn:
    return SizeColumn.model_validate(given) if isinstance(given, Mapping | SizeColumn) else _angle(given)


Size = Annotated[str | SizeColumn, BeforeValidator(_size)]


def number_or_band(given: object) -> int | str | None:
    if given is None:
        return None
    if isinstance(given, bool) or not re.fullmatch(r"0*[1-9][0-9]*|[A-Za-z][\w.+-]*", text := str(given).strip()):
        raise ValueError(f"{given!r} is no plane; give its number, counting from 1, or the name of its band")
    return int(text) if text.isdigit() else text


Plane = Annotated[int | str | None, BeforeValidator(number_or_band)]
