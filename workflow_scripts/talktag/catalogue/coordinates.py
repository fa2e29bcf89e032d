"""Each subject's position in ICRS degrees, and a sentence on where it came from."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from talktag.catalogue import angles, frames
from talktag.catalogue.position_columns import Position, possible_positions, resembling_positions
from talktag.files.columns import Column, OpenTable, find
from talktag.files.documents import parsed
from talktag.files.errors import InputError, sample
from talktag.files.tables import read_blocks
from talktag.settings.catalogue import Catalogue

FIX = "name the two columns under catalogue.ra and catalogue.dec"


def find_positions(table: OpenTable, catalogue: Catalogue) -> tuple[list[Position], str]:
    """The positions to read, each for the subjects that those before it lack; and what to say if none gives any."""
    if not catalogue.coordinates:
        return [], "catalogue.coordinates is false"
    named = [_named(table, name) if name else None for name in (catalogue.ra, catalogue.dec)]
    found = possible_positions(table.columns, table.notes, *named)
    if len(found) > 1:
        return [], f"the table has several ({sample(' and '.join(each.names) for each in found)}); {FIX}"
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
    return found, f"if it is among {sample(similar, 8)}, {FIX}" if similar else f"if the table has one, {FIX}"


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
    axes, frame = (position.ra, position.dec), position.frame or frames.ICRS
    if not frames.is_known(frame):
        raise InputError(
            f"{path}: {position.ra.name!r} is in the frame {frame!r}, which talktag cannot convert. "
            "Give ICRS, FK5, FK4 or Galactic positions, or set catalogue.coordinates to false."
        )
    if len(position.names) == 1:
        texts = list(angles.split_pair(cells[position.ra.name]))
        if not _holds_sky_positions(cells[position.ra.name], texts[1], position):
            return np.full((len(cells), 2), np.nan), ""
    else:
        texts = [angles.join_parts(cells, axis, path) if axis.parts else cells[axis.name] for axis in axes]
    read = [angles.degrees(text, axis, path) for text, axis in zip(texts, axes, strict=True)]
    names, units = [sample((axis.name, *dict(axis.parts).values())) for axis in axes], [unit for _, unit in read]
    source = f"{' and '.join(dict.fromkeys(names))} ({' and '.join(dict.fromkeys(units))})"
    said = {None: "taken as ICRS", frames.ICRS: "in ICRS or J2000"}.get(
        position.frame, f"converted from {frame} to ICRS"
    )
    return frames.to_icrs(np.column_stack([values for values, _ in read]), frame), f"{source}, {said}"


def _holds_sky_positions(cells: pd.Series, second_halves: pd.Series, position: Position) -> bool:
    """A column called `position` or `coordinates` may hold a rank, a place on Earth or pixels instead."""
    axis = position.ra
    is_explicit = re.search(r"(?i)^coords$|ra|sky", axis.name) or axis.is_main or axis.unit or axis.frame_in_name
    looks_right = cells.str.contains(r"\d[:h ] ?\d\d[:m ].*\d[:d° ] ?\d\d|\.\d+[d°]? *[+−–-]\d").any()
    return bool(second_halves.str.contains(r"\d").any() and (is_explicit or looks_right))
