"""Matching subjects by position with the user's catalogues of known objects."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from talktag.catalogue.coordinates import PositionError, find_positions, read_positions
from talktag.catalogue.table import USUAL_NAMES, with_first_column, without_commented_rows
from talktag.digest.settings import KnownCatalogue
from talktag.errors import InputError
from talktag.files.columns import Wanted
from talktag.files.tables import blocks_of, open_table
from talktag.images.sizes import degrees
from talktag.images.sky import directions
from talktag.settings.sections import Catalogue


def match_known(located: pd.DataFrame, catalogues: Sequence[KnownCatalogue]) -> tuple[pd.DataFrame, list[str]]:
    """Add `known`, the catalogues that have an object within their radius, and `known_as`. Also a note on each."""
    placed, notes = located[["ra", "dec", "slack"]].dropna(), []
    located = located.drop(columns="slack")
    found = pd.DataFrame("", located.index, ["known", "known_as"], dtype="str")
    for catalogue in catalogues:
        nearest, note = _nearest(placed, catalogue)
        described = [f";{catalogue.name}: {name} at {arcsec:.1f} arcsec" for name, arcsec in nearest.to_numpy()]
        matches = pd.DataFrame({"known": f";{catalogue.name}", "known_as": described}, nearest.index, dtype="str")
        found += matches.reindex(located.index, fill_value="")
        notes.append(f"{catalogue.name}: {note} Subjects within {catalogue.radius} of one: {len(nearest):,}.")
    return located.assign(**{name: found[name].str.removeprefix(";") for name in found.columns}), notes


def _nearest(placed: pd.DataFrame, catalogue: KnownCatalogue) -> tuple[pd.DataFrame, str]:
    """The `name` of the nearest object and its distance in `arcsec`, for the subjects that have one in the radius."""
    from scipy.spatial import KDTree

    subjects = directions(*placed[["ra", "dec"]].to_numpy().T)
    chords = 2 * np.sin(np.radians(degrees(catalogue.radius) + placed["slack"].to_numpy(float) / 3600) / 2)
    found, rows, usable, sources = [], 0, 0, dict[str, None]()
    for block, used in read_known(catalogue):
        objects = block.dropna(subset=["ra", "dec"])
        rows, usable, sources = rows + len(block), usable + len(objects), sources | dict.fromkeys(used)
        tree = KDTree(directions(*objects[["ra", "dec"]].to_numpy().T), balanced_tree=False)
        distances, places = tree.query(subjects, distance_upper_bound=chords.max(initial=0))
        near = distances <= chords
        arcsec = np.degrees(2 * np.arcsin(distances[near] / 2)) * 3600
        found.append(pd.DataFrame({"name": objects["name"].array[places[near]], "arcsec": arcsec}, placed.index[near]))
    if not usable:  # every subject would look new
        raise InputError(f"{catalogue.path}: no row has a position. Fill it in, or take the file out of `known`.")
    nearest = pd.concat(found).sort_values("arcsec", kind="stable")
    note = f"{usable:,} of {rows:,} objects have a position, from {'; '.join(sources)}."
    return nearest[~nearest.index.duplicated()], note


def read_known(known: KnownCatalogue) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    """Blocks of `name`, `ra` and `dec`, each with the columns that gave them. A row with no id has its number."""
    path, named = known.path, {role: (name,) for role in ("id", "ra", "dec") if (name := getattr(known, role))}
    hints = Wanted(USUAL_NAMES | named, USUAL_NAMES.keys() - named.keys())
    with open_table(path, hints, known.encoding, has_comments=True) as table:
        Wanted(named).locate(table.header, path)
        as_catalogue = Catalogue(path=path, id=known.id or table.header[0], ra=known.ra, dec=known.dec)
        positions, otherwise = find_positions(table, as_catalogue, "known")
        if not positions:
            raise InputError(f"{path}: no column gives a position: {otherwise}.")
        names = [*named.get("id", ()), *(name for position in positions for name in position.names)]
        first, columns = with_first_column(table, {name: (name,) for name in names}, path)
        for block in blocks_of(table, Wanted(columns), path):
            cells = block if first is None else without_commented_rows(block, first)
            try:
                sky, used = read_positions(cells, positions, path)
            except PositionError as error:
                raise InputError(f"{error.fault}, or name other columns under known.ra and known.dec.") from error
            rows = "row " + cells.index.to_series().astype("str")
            yield (
                sky.assign(name=cells[known.id].str.strip().replace("", None).fillna(rows) if known.id else rows),
                used,
            )
