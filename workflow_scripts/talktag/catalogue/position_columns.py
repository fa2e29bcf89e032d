"""Which of a table's columns give its sky position, in which unit and frame.

A name counts only if every word in it is known here. That keeps out errors, offsets and proper motions, however
they are spelt.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Literal

from talktag.files.columns import Column, angle_unit

Direction = Literal["ra", "dec"]

# J2000 is taken as ICRS: they differ by under 0.04 arcseconds, and catalogues use the names alike.
ICRS = "ICRS"
GALACTIC = "Galactic"
OLD_EQUINOX = r"18\d\d|19[0-7]\d"

# Words for the source's own position, best first; and words that say whose it is, where a table may hold several.
OWN = "main source src object obj target mean cont centroid peak best fit stack win psf model centre center cen".split()  # noqa: SIM905
WHOSE = (  # noqa: SIM905
    "radio optical opt ir infrared xray host galaxy gal star subject cutout "
    "first nvss vlass lotss lofar emu racs sdss allwise wise gaia 2mass ps1"
).split()
_FILLER = rf"skycoord|coords?|position|pos|sky|col|decimal|in|icrs|fk[45]|j?20000?|b?(?:{OLD_EQUINOX})0?"
_UNIT = r"degrees?|degs?|radians?|rad|hourangle|hours?|hrs?|h+m+s+|d+m+s+|sexagesimal|sexa?|str"
_WORD = re.compile("|".join([*sorted(OWN + WHOSE, key=len, reverse=True), _FILLER, _UNIT]))
_NAME = re.compile(
    rf"(?P<before>(?:{_WORD.pattern})*?)"
    r"(?:(?P<ra>rightascension|ra|alpha)|(?P<dec>declination|decl|dec|de|delta)"
    r"|(?P<l>galacticlongitude|g(?:al)?long?|gall|lii|(?:^|(?<=coord))l)|(?P<b>galacticlatitude|g(?:al)?lat|galb|bii|(?:^|(?<=coord))b))"
    rf"(?P<after>(?:{_WORD.pattern})*?)(?P<part>h|d|(?:arc)?m(?:in)?|(?:arc)?s(?:ec)?|si?gn)?"
    r"(?P<frame>j?2000|b?1950)?(?P<copy>[1-9xy])?"
)
_BOTH = re.compile(rf"(?:radec|(?:sky)?coord(?:inate)?s?|(?:sky)?position)(?:{_FILLER}|{_UNIT})*")
_OBSCORE = {"s_ra": "source_ra", "s_dec": "source_dec"}
_UCD = re.compile(r"pos[._](?:eq[._](?:(?P<ra>ra)|dec)|(?P<galactic>gal(?:actic)?)[._](?:(?P<l>lon)|lat))")


@dataclass(frozen=True)
class Axis:
    """One coordinate."""

    direction: Direction
    name: str
    unit: str = ""
    frame: str | None = None
    frame_in_name: str | None = None
    whose: str | None = None  # "" under a bare name such as RAJ2000, and None under an unknown one
    is_main: bool = False  # by its UCD, or because the user named it
    part: str = ""  # h, d, m, s or sign, if the coordinate may be split over several columns
    parts: tuple[tuple[str, str], ...] = ()  # then the other parts, and their columns


@dataclass(frozen=True)
class Position:
    """Both axes have the same name if one column holds the two."""

    ra: Axis
    dec: Axis

    @property
    def frame(self) -> str | None:
        return self.ra.frame or self.dec.frame

    @property
    def names(self) -> list[str]:
        names = (name for axis in (self.ra, self.dec) for name in (axis.name, *dict(axis.parts).values()))
        return list(dict.fromkeys(names))


def _letters(name: str) -> str:
    name = re.sub(r"(?i)^(dec?)[-_+]$", r"\1sign", name.strip().removeprefix("metadata."))
    return re.sub(r"[\W_]+", "", name[:60].lower().replace("°", "deg").replace("α", "alpha").replace("δ", "delta"))


def _described(column: Column, direction: Direction, notes: str | None) -> Axis:
    """What can be told of any column, whether or not its name is known."""
    words = (angle_unit(word) for word in re.findall(r"(?<=[(\[_ ])[^()\[\]_ ]+", column.name))
    named = _frame_in_name(column.name)
    frame = named or _declared_frame(column.frame) or _frame_in_words(column.description) or notes
    unit = column.unit if re.search(r"[^\s\-\"]", column.unit) else ""
    return Axis(direction, column.name, unit or next(filter(None, words), ""), frame, named)


def _by_name(column: Column, notes: str | None) -> Axis | None:
    match = _NAME.fullmatch(_letters(_OBSCORE.get(column.name, column.name)))
    if not match or column.name.strip() in ("rad", "Rad", "RAD", "L", "B"):  # a radius, luminosity or magnitude
        return None
    axis = _described(column, "ra" if match["ra"] or match["l"] else "dec", notes)
    words = _WORD.findall(match["before"] + " " + match["after"])
    is_greek = (match["ra"] or match["dec"]) in ("alpha", "delta")
    if is_greek and not (axis.frame_in_name or angle_unit(axis.unit) or "sky" in words):
        return None  # as likely a spectral index
    whose = " ".join([word for word in words if word in OWN + WHOSE] + list(match["copy"] or ""))
    part = (match["part"] or "").removeprefix("arc")
    unit = axis.unit or next(filter(None, map(angle_unit, words)), "") or {"h": "hours"}.get(part, "")
    axis = replace(axis, unit=unit, whose=whose, part="sign" if part.endswith("gn") else part)
    return replace(axis, frame=GALACTIC, frame_in_name=GALACTIC) if match["l"] or match["b"] else axis


def _axis(column: Column, notes: str | None) -> Axis | None:
    axis = _by_name(column, notes)
    ucd = column.ucd.lower().strip()
    if ucd.startswith(("stat.", "pos.pm", "pos.angdistance", "phot.", "spect.", "error")):
        return None
    match = _UCD.fullmatch(re.sub(r"(;\s*meta\.|_)main$", "", ucd))
    if not match:
        return axis
    axis = axis or _described(column, "ra" if match["ra"] or match["l"] else "dec", notes)
    if match["galactic"]:
        axis = replace(axis, frame=GALACTIC, frame_in_name=GALACTIC)
    return replace(axis, is_main=ucd.endswith("main"))


def _joined(axes: list[Axis]) -> list[Axis]:
    """With the columns for minutes, seconds and sign attached to those for hours or degrees."""
    groups: dict[tuple[object, ...], list[Axis]] = {}
    for axis in axes:
        groups.setdefault((axis.direction, axis.whose, axis.frame_in_name), []).append(axis)
    joined = []
    for group in groups.values():
        whole = [axis for axis in group if axis.part in ("", "h", "d")]
        parts = {
            axis.part[:1] if axis.part != "sign" else "sign": axis for axis in group if axis.part not in ("", "h", "d")
        }
        if "m" in parts and "s" not in parts and (parts["m"].part == "min" or not any(axis.part for axis in whole)):
            del parts["m"]  # a minimum, or a mean
        if whole and ("m" in parts or "sign" in parts):
            head = max(whole, key=lambda axis: (bool(axis.part), angle_unit(axis.unit) == "hours", len(axis.name)))
            others = tuple((part, axis.name) for part, axis in parts.items() if part == "sign" or "m" in parts)
            whole = [replace(axis, parts=others) if axis is head else axis for axis in whole]
        joined += whole
    return joined


def degrees_per(unit: str) -> tuple[float, str]:
    """For a plain number, with the unit's name; NaN if that is sexagesimal or no angle. An unknown unit is degrees."""
    if name := angle_unit(unit):
        return {"degrees": 1.0, "hours": 15.0, "radians": math.degrees(1)}.get(name, math.nan), name
    if unit:
        from astropy import units

        parsed = units.Unit(unit.strip("[]() "), parse_strict="silent")
        if not isinstance(parsed, units.UnrecognizedUnit):
            return (float(parsed.to(units.deg)) if parsed.is_equivalent(units.deg) else math.nan), str(parsed)
    return 1.0, "taken as degrees"


def _belong_together(ra: Axis, dec: Axis) -> bool:
    return (
        (ra.whose == dec.whose or (ra.is_main and dec.is_main))
        and (ra.frame_in_name or ICRS) == (dec.frame_in_name or ICRS)
        and (ra.frame == dec.frame or None in (ra.frame, dec.frame))
    )


def _standing(position: Position) -> int:
    """Lower is likelier to be the subject's own position."""
    if position.ra.is_main and position.dec.is_main:
        return 0
    words = (position.ra.whose or "").split()
    if position.ra.whose is None or not set(words) <= set(OWN):
        return 2 + len(OWN)
    return 2 + max(map(OWN.index, words), default=-1)


def _rank(position: Position) -> tuple[int, ...]:
    ra, dec = position.ra, position.dec
    rests = {re.sub(r"(?i)ra|dec?l?", "", axis.name, count=1).strip().lower() for axis in (ra, dec)}
    return (
        _standing(position),
        position.frame not in (None, ICRS),
        position.frame == GALACTIC,
        bool(ra.parts) + bool(dec.parts),
        len(rests) > 1,
        "ms" in _letters(ra.name),
        len(ra.name + dec.name),
        (ra.name != "ra") + (dec.name != "dec"),
    )


def possible_positions(
    columns: list[Column], notes: str = "", ra: Column | None = None, dec: Column | None = None
) -> list[Position]:
    """The best position; or several, if nothing tells them apart; or none. The user may have named `ra` and `dec`."""
    frame = _frame_in_words(notes)
    axes = _joined([axis for column in columns if (axis := _axis(column, frame))])
    axes = [axis for axis in axes if angle_unit(axis.unit) or not math.isnan(degrees_per(axis.unit)[0])]

    def choices(named: Column | None, direction: Direction) -> list[Axis]:
        found = [axis for axis in axes if axis.direction == direction]
        if named is None:
            return found[:100]
        known = next((axis for axis in found if axis.name == named.name), _by_name(named, frame))
        return [replace(known, direction=direction) if known else _described(named, direction, frame)]

    pairs = [Position(first, second) for first in choices(ra, "ra") for second in choices(dec, "dec")]
    if ra and dec:
        return [Position(replace(pair.ra, is_main=True), pair.dec) for pair in pairs]
    together = [pair for pair in pairs if _belong_together(pair.ra, pair.dec)]
    if ra or dec:  # under a name of the user's own, it goes with the table's plain other half
        plain = [pair for pair in pairs if {pair.ra.whose, pair.dec.whose} == {None, ""}]
        return sorted(together or plain, key=_rank)[:1]
    if not together:
        both = [column for column in columns if _BOTH.fullmatch(_letters(column.name))][:1]
        return [Position(_described(column, "ra", frame), _described(column, "dec", frame)) for column in both]
    best, *others = sorted(together, key=_rank)
    if 0 < _standing(best) < 2 + len(OWN):
        return [best]
    # Columns known only by their UCDs cannot be paired if there are several.
    rivals = [
        pair
        for pair in others
        if pair.ra.whose != best.ra.whose or (pair.ra.whose is None and pair.frame == best.frame)
    ]
    return [best, *(pair for pair in rivals if _standing(pair) == _standing(best))]


def resembling_positions(header: list[str]) -> list[str]:
    """Columns to point out where no position was found."""
    pattern = r"(?i:(?<![a-z])(ra|dec?l?|alpha|delta|e?lon|e?lat|world)(?![a-z]))|RA|DE|[a-z](Ra|Dec)\b"
    known = {name for name in header if _NAME.fullmatch(_letters(name)) or _BOTH.fullmatch(_letters(name))}
    return [name for name in header if name in known or re.search(pattern, name)]


def _frame_in_name(name: str) -> str | None:
    if year := re.search(rf"(?<![\dj])({OLD_EQUINOX})(?!\d)", name.lower()):
        return f"FK4 B{year[1]}"
    return "FK4 B1950" if "fk4" in name.lower() else ICRS if re.search("2000|icrs|fk5", name.lower()) else None


def _declared_frame(text: str) -> str | None:
    """From a COOSYS, or RADESYS and EQUINOX. A frame that cannot be converted is returned as it is."""
    lowered = text.lower()
    if re.search("ecl|supergal|app", lowered):
        return text.strip()
    if "galactic" in lowered or "icrs" in lowered:
        return ICRS if "icrs" in lowered else GALACTIC
    found = re.search(r"(1[89]|20)\d\d(\.\d+)?", text)
    year = float(found[0]) if found else None
    if "fk4" in lowered or (year and year < 1984 and not re.search("fk5|j1", lowered)):
        return f"FK4 B{year or 1950:g}"
    if year and year != 2000:
        return f"FK5 J{year:g}"
    return ICRS if year or "fk5" in lowered else None


def _frame_in_words(text: str) -> str | None:
    """From a column's description or the comments above a table, if they speak of one frame only."""
    lead = r"(?<!from )\bB|(?:equinox|ascension|declination)\W{1,5}"
    frames = {f"FK4 B{year}" for year in re.findall(rf"(?i)(?:{lead})({OLD_EQUINOX})(?![+-]?\d)", text)}
    frames |= {ICRS} if re.search(r"(?i)J2000|ICRS|FK5|equinox\W{1,5}2000", text) else set()
    return frames.pop() if len(frames) == 1 else None
