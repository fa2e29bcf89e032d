"""Each subject's position in ICRS degrees, and a sentence on where it came from.

Angles are read a column at a time: astropy's `Angle` takes ten times as long, and knows fewer spellings.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from talktag.catalogue.position_columns import (
    GALACTIC,
    ICRS,
    Axis,
    Position,
    degrees_per,
    possible_positions,
    resembling_positions,
)
from talktag.errors import InputError, sample
from talktag.files.columns import Column, OpenTable, angle_unit, find
from talktag.files.documents import parsed
from talktag.files.tables import read_blocks
from talktag.settings.sections import Catalogue

_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_SEXAGESIMAL = (
    r"^(?P<sign>[+-]?) ?(?P<whole>\d{1,3}(?:\.\d*)?)(?P<mark> ?[:hd]| |$)"
    r"(?: ?(?P<minutes>\d{1,2}(?:\.\d*)?)(?: ?[:m']| |$)(?: ?(?P<seconds>\d{1,2}(?:\.\d*)?) ?(?:s|\"|'')?)?)?$"
)
_SPELLINGS = {
    r"[$^{}]": "",
    "[−–—‐‑‒]|^--": "-",
    r"[°º˚]|\\circ|deg": "d",
    "[′’]": "'",
    "[″”]": '"',
    ",": ".",
    "[\\s~\u00a0\u2009\u202f]+": " ",
    r"^([+-]\d{2,3})\.(\d\d)\.(\d\d(?:\.\d*)?)$": r"\1d\2m\3",  # as CASA writes a declination
}
# Catalogues write -99 or -999 for a position that they lack.
_UNKNOWN = (-99, -999, -9999)
_BLANK = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "---", "...", "\\nodata")


class PositionError(InputError):
    """Its `fault` holds of any table. The rest names keys that only the catalogue has."""

    def __init__(self, fault: str, rest: str) -> None:
        super().__init__(fault + rest)
        self.fault = fault


def find_positions(table: OpenTable, catalogue: Catalogue, section: str = "catalogue") -> tuple[list[Position], str]:
    """The positions to read, each for the subjects that those before it lack; and what to say if none gives any."""
    fix = f"name the two columns under {section}.ra and {section}.dec"
    if not catalogue.coordinates:
        return [], "catalogue.coordinates is false"
    named = [_named(table, name) if name else None for name in (catalogue.ra, catalogue.dec)]
    found = possible_positions(table.columns, table.notes, *named)
    if len(found) > 1:
        return [], f"the table has several ({sample(' and '.join(each.names) for each in found)}); {fix}"
    header = table.header
    is_paired = bool(found) and (len(found[0].names) > 1 or found[0].ra.name == "coords")
    if not is_paired and find(header, "metadata"):
        # Each subject set of a Panoptes export has keys of its own.
        inside = []
        for names in _metadata_names(catalogue):
            choices = possible_positions([Column(name) for name in names], table.notes, *named)
            inside += choices if len(choices) == 1 else []
            header += names
        found = list(dict.fromkeys(inside))[:20] + found
    similar = resembling_positions(list(dict.fromkeys(header)))
    return found, f"if it is among {sample(similar, 8)}, {fix}" if similar else f"if the table has one, {fix}"


def _named(table: OpenTable, name: str) -> Column:
    found = find(table.header, name)
    return table.columns[found[0].place] if found and not found[0].keys else Column(name)


def _metadata_names(catalogue: Catalogue) -> list[list[str]]:
    """Each set of keys in the `metadata` column that may hold a position, as dotted names."""
    layouts: dict[tuple[str, ...], None] = {}
    columns = {"id": (catalogue.id,), "metadata": ("metadata",)}
    for block in read_blocks(catalogue.path, columns, encoding=catalogue.encoding):
        layouts |= {tuple(cell): None for cell in map(parsed, block["metadata"]) if isinstance(cell, dict)}
    similar = set(resembling_positions(list({key for keys in layouts for key in keys})))
    distinct = dict.fromkeys(tuple(key for key in keys if key in similar) for keys in layouts)
    return [[f"metadata.{key}" for key in keys] for keys in distinct]


def read_positions(cells: pd.DataFrame, positions: list[Position], path: Path) -> tuple[pd.DataFrame, list[str]]:
    """`cells` has the positions' columns under their names. Returns `ra` and `dec`, and where they came from."""
    sky = np.full((len(cells), 2), np.nan)
    sources = []
    for position in positions:
        lacking = np.isnan(sky).any(axis=1)
        values, source = _read(cells if lacking.all() else cells[lacking], position, path)
        sky[lacking] = values
        if not np.isnan(values).any(axis=1).all():
            sources.append(source)
    return pd.DataFrame(sky, cells.index, ["ra", "dec"]), sources


def positions_note(known: int, count: int, sources: Iterable[str], otherwise: str) -> str:
    if not known:
        return f"No column gave a position: {otherwise}."
    return f"{known:,} of {count:,} subjects have a position, from {'; '.join(dict.fromkeys(sources))}."


def _read(cells: pd.DataFrame, position: Position, path: Path) -> tuple[NDArray[np.float64], str]:
    axes, frame = (position.ra, position.dec), position.frame or ICRS
    if not re.fullmatch(rf"{ICRS}|{GALACTIC}|(FK4 B|FK5 J)[\d.]+", frame):
        raise PositionError(
            f"{path}: {position.ra.name!r} is in the frame {frame!r}, which talktag cannot convert. "
            "Give ICRS, FK5, FK4 or Galactic positions",
            ", or set catalogue.coordinates to false.",
        )
    if len(position.names) == 1:
        texts = list(_split_pair(cells[position.ra.name]))
        if not _holds_sky_positions(cells[position.ra.name], texts[1], position):
            return np.full((len(cells), 2), np.nan), ""
    else:
        texts = [_join_parts(cells, axis, path) if axis.parts else cells[axis.name] for axis in axes]
    read = [_degrees(text, axis, path) for text, axis in zip(texts, axes, strict=True)]
    names, units = [sample((axis.name, *dict(axis.parts).values())) for axis in axes], [unit for _, unit in read]
    source = f"{' and '.join(dict.fromkeys(names))} ({' and '.join(dict.fromkeys(units))})"
    sky = np.column_stack([values for values, _ in read])
    if frame == ICRS:
        return sky, f"{source}, {'in ICRS or J2000' if position.frame else 'taken as ICRS'}"
    return _to_icrs(sky, *frame.split()), f"{source}, converted from {frame} to ICRS"


def _to_icrs(sky: NDArray[np.float64], system: str, equinox: str = "") -> NDArray[np.float64]:
    from astropy.coordinates import SkyCoord

    icrs = SkyCoord(*sky.T, unit="deg", frame=system.lower(), **({"equinox": equinox} if equinox else {})).icrs
    return np.column_stack([icrs.ra.deg, icrs.dec.deg])


def _holds_sky_positions(cells: pd.Series, second_halves: pd.Series, position: Position) -> bool:
    """A column called `position` or `coordinates` may hold a rank, a place on Earth or pixels instead."""
    axis = position.ra
    is_explicit = re.search(r"(?i)^coords$|ra|sky", axis.name) or axis.is_main or axis.unit or axis.frame_in_name
    looks_right = cells.str.contains(r"\d[:h ] ?\d\d[:m ].*\d[:d° ] ?\d\d|\.\d+[d°]? *[+−–-]\d").any()
    return bool(second_halves.str.contains(r"\d").any() and (is_explicit or looks_right))


def _tidy(cells: pd.Series) -> pd.Series:
    texts = cells.str.strip().str.lower()
    texts = texts.mask(texts.isin(_BLANK), "")
    for pattern, replacement in _SPELLINGS.items():
        texts = texts.str.replace(pattern, replacement, regex=True)
    return texts.mask(texts == "-", "")


def _decimal(texts: pd.Series) -> pd.Series:
    return texts.where(texts.str.fullmatch(_NUMBER)).astype("float64[pyarrow]").astype(float)


def _degrees(cells: pd.Series, axis: Axis, path: Path) -> tuple[pd.Series, str]:
    values, unit, wrong = read_angles(cells, axis)
    if wrong.any():
        row = wrong.index[wrong][0]
        what = f"{axis.direction} in {degrees_per(axis.unit)[1]}" if axis.unit else axis.direction
        raise PositionError(
            f"{path}, row {row}: {cells[row].strip()[:40]!r} is not a value of {what}. Use degrees or sexagesimal",
            f", name the right column under catalogue.{axis.direction}, or set catalogue.coordinates to false.",
        )
    return values, unit


def read_angles(cells: pd.Series, axis: Axis) -> tuple[pd.Series, str, pd.Series]:
    """Degrees, the unit that they were in, and which cells hold no such angle.

    Sexagesimal right ascension is in hours unless it says otherwise.
    """
    numbers = _decimal(cells)
    rest = _tidy(cells[numbers.isna()])
    numbers[rest.index] = _decimal(rest)
    rest = rest[(rest != "") & numbers[rest.index].isna()]
    numbers = numbers.mask(numbers.isin(_UNKNOWN))
    scale, unit = degrees_per(axis.unit)
    values = numbers * scale
    units = [unit] if numbers.notna().any() or rest.empty else []
    if len(rest):
        parts = rest.str.extract(_SEXAGESIMAL)
        whole, minutes, seconds = (parts[name].astype(float) for name in ("whole", "minutes", "seconds"))
        is_sound = ~((minutes > 60) | (seconds > 60) | (minutes.notna() & (whole % 1 > 0)))
        is_sound &= ~(seconds.notna() & (minutes % 1 > 0))
        usually_hours = axis.direction == "ra" and axis.frame != GALACTIC and unit != "d:m:s"
        mark = parts["mark"].str.strip()
        in_hours = (mark == "h") | ((mark != "d") & usually_hours)
        size = (whole + minutes.fillna(0) / 60 + seconds.fillna(0) / 3600).where(is_sound)
        values[rest.index] = size * np.where(parts["sign"] == "-", -1, 1) * np.where(in_hours, 15, 1)
        units += ["h:m:s" if hours else "d:m:s" for hours in in_hours.unique()]
    wrong = values.abs() > (360 if axis.direction == "ra" else 90) + 1e-5  # pi in a 32-bit column is a little over
    wrong |= values.isna() & (numbers.notna() | values.index.isin(rest.index))
    values = values % 360 if axis.direction == "ra" else values.clip(-90, 90)
    return values.mask(wrong), " or ".join(units), wrong


def _join_parts(cells: pd.DataFrame, axis: Axis, path: Path) -> pd.Series:
    """One text for a coordinate that is split over columns, which `cells` has under their names."""
    whole = _tidy(cells[axis.name])
    parts = {part: cells[name].str.strip() for part, name in axis.parts}
    sign = parts.pop("sign", None)
    numbers = [whole, *(_tidy(parts[part]) for part in "ms" if part in parts)]
    negative = pd.concat([each.str.startswith("-") for each in numbers], axis=1).any(axis=1)
    if sign is not None:
        negative |= sign.str.contains("^[-−–—Ss]")
    elif negative.any() and not (negative & (_decimal(whole) == 0)).any() and (whole == "0").any():
        raise InputError(
            f"{path}, row {(whole == '0').idxmax()}: {axis.name!r} is 0, and may have lost a minus sign. "
            "Add a column DE- with the signs, or give the position in degrees."
        )
    head, *rest = (each.str.lstrip("+-").str.replace(r"\.0*$", "", regex=True) for each in numbers)
    if rest:
        is_bare_ra = axis.direction == "ra" and not (axis.part or axis.unit)
        head += "h" if is_bare_ra or angle_unit(axis.unit) == "hours" else "d"
    text = head.mask(negative, "-" + head)
    for each in rest:
        text += " " + each
    return text.str.strip().mask(whole == "", "")


def _split_pair(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The two coordinates in each cell. A cell that does not hold two is given whole, as the first."""
    texts = (
        cells.str.strip("[]() ").str.replace("[−–]", "-", regex=True).str.replace('"([^"]*)"(?=,|$)', r"\1", regex=True)
    )
    # The second starts after a separator or at its sign; failing that, after half of the numbers.
    halves = texts.str.extract(r"^([^;]*);([^;]*)")
    for pattern in (
        r"^([^,]*),([^,]*)$",
        r"^(.*[^eE]) *([+-].*)$",
        r"^(\S+) +(\S+)$",
        r"^(\S+ \S+ \S+) +(\S+ \S+ \S+)$",
    ):
        halves = halves.fillna(texts[halves[0].isna()].str[:100].str.extract(pattern))
    return halves[0].fillna(texts).astype("str"), halves[1].fillna("").astype("str")
