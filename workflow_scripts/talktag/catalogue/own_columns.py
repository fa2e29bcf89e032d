"""The catalogue's own columns, with their types and units, to stand beside predictions and samples."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from talktag.catalogue.table import catalogue_blocks
from talktag.errors import InputError
from talktag.files.blocks import MANY_CELLS, stream
from talktag.files.columns import Column, find
from talktag.files.outputs import Writer
from talktag.settings.sections import Catalogue

# The names that our own tables use. A catalogue's column of such a name gets the prefix.
TAKEN = re.compile(
    "subject_id|ra|dec|comments|(volunteer|predicted)_tags|recipe|model|out_of_fold|p_.*|familiar|problem"
    "|probability|verdict|selected|simulated"
)
PREFIX = "catalogue_"
BLANKS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "---", "...", "\\nodata")
NUMBER = r"[+−-]?(?:(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?|(?i:inf))"
PADDED = r"[+−-]?0(?:[0-9]+|[0-9]{3,}[.,][0-9]*)"  # an id, or hhmmss.s; but not degrees, as in 010.68
THOUSANDS = r"[+−-]?[1-9][0-9]{0,2},[0-9]{3}"


def write_columns(catalogue: Catalogue, path: Path | str, every: bool = False, binned: Sequence[str] = ()) -> None:
    """Those under `keep`, or `every` one; and the values of those to be `binned`."""
    about: dict[str, Column] = {}

    def texts() -> Iterator[pd.DataFrame]:
        for rows in catalogue_blocks(catalogue, [*catalogue.keep, *binned], every_column=every):
            about.update(rows.about)
            yield rows.subjects[["subject_id", "ra", "dec"]].join(rows.cells.add_prefix("cell "))

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=Path(path).parent) as scratch:
        # A column's type shows only once all of its cells are seen.
        Writer().blocks(texts(), text := Path(scratch, "text.parquet"))
        kept: dict[str, Column] = {}
        for name in {column.name: name for name, column in about.items() if every or name in catalogue.keep}.values():
            column = replace(about[name], dtype=_type_of(_read(text, f"cell {name}"), about[name]))
            if not _repeats_ours(text, name, column):
                kept[name] = replace(column, name=_free_name(column.name, list(about)))
        numeric = {name: _numeric_type(text, name, about[name], catalogue.path) for name in binned}

        def typed(rows: pd.DataFrame) -> pd.DataFrame:
            cells = {column.name: _typed(rows[f"cell {name}"], column.dtype) for name, column in kept.items()}
            values = {f"binned {name}": _typed(rows[f"cell {name}"], dtype) for name, dtype in numeric.items()}
            return pd.DataFrame({"subject_id": rows["subject_id"], **cells, **values})

        header = {"columns": json.dumps([asdict(column) for column in kept.values()])}
        Writer().blocks(map(typed, stream([text], rows=MANY_CELLS // (len(about) + 10))), path, header=header)


def _read(path: Path, name: str) -> pd.Series:
    return pd.read_parquet(path, columns=[name])[name]


def _repeats_ours(text: Path, name: str, column: Column) -> bool:
    if column.name not in ("subject_id", "ra", "dec"):
        return False
    cells, ours = _read(text, f"cell {name}"), _read(text, column.name)
    return cells.equals(ours) or (column.dtype not in ("str", "bool") and _typed(cells, "float64").equals(ours))


def _free_name(name: str, others: Sequence[str]) -> str:
    if TAKEN.fullmatch(name):
        while (name := PREFIX + name) in others:
            pass
    return name


def _filled(cells: pd.Series) -> pd.Series:
    return cells[~cells.str.lower().isin(BLANKS)]


def _not_numbers(filled: pd.Series) -> pd.Series:
    """A comma is a decimal one, unless every cell that has one could mark thousands by it."""
    with_comma = filled[filled.str.contains(",", regex=False)]
    unclear = with_comma if with_comma.str.fullmatch(THOUSANDS).all() else with_comma[:0]
    return pd.concat([filled[~filled.str.fullmatch(NUMBER)], unclear])


def _type_of(cells: pd.Series, column: Column) -> str:
    """Digits that would not survive as a number stay text: a code with leading zeros, a list, or a name such as 2E4."""
    if (declared := column.dtype) in ("str", "float32", "float64"):
        return declared
    is_full = len(filled := _filled(cells)) == len(cells)
    if declared == "bool" and is_full:
        return declared
    if filled.empty or len(_not_numbers(filled)) or filled.str.fullmatch(PADDED).any():
        return "str"
    if filled.str.fullmatch("[0-9]+E[0-9]+").all() or (not column.decimal_comma and filled.str.contains(",").any()):
        return "str"
    if not filled.str.fullmatch("-?[0-9]+").all():
        return "float64"
    longest = filled[filled.str.len() > 15]
    if is_full and all(abs(int(each[:21])) < 2**63 for each in longest.tolist()):
        return "int64"
    return "str" if len(longest) else "float64"


def _typed(cells: pd.Series, dtype: str) -> pd.Series:
    if dtype in ("str", "bool"):
        return cells if dtype == "str" else cells == "True"
    plain = _filled(cells).str.replace(",", ".").str.replace("−", "-")
    numbers = plain.astype("int64[pyarrow]") if dtype == "int64" else plain.astype("float64[pyarrow]")
    return numbers.astype(np.dtype(dtype)).reindex(cells.index)


def _numeric_type(text: Path, name: str, column: Column, path: Path) -> str:
    if len(wrong := _not_numbers(_filled(_read(text, f"cell {name}")))):
        raise InputError(
            f"{path}: `by` needs numbers, and {column.name!r} is {wrong.iloc[0][:40]!r} for the subject "
            f"{_read(text, 'subject_id')[wrong.index[0]]!r}. Write a number with no thousands separator, or nothing."
        )
    return "float32" if column.dtype == "float32" else "float64"


def read_binned(path: Path | str, name: str, subject_ids: pd.Series) -> np.ndarray:
    values = pd.read_parquet(path, columns=["subject_id", f"binned {name}"]).set_index("subject_id")
    return values.iloc[:, 0].reindex(subject_ids).to_numpy()


@dataclass(frozen=True)
class OwnColumns:
    cells: pd.DataFrame  # by subject id
    about: list[Column]

    @classmethod
    def read(cls, path: Path | str | None, subject_ids: pd.Series | None = None) -> "OwnColumns":
        """Of all subjects, or of these. With no `path` there are no columns."""
        if not path:
            return cls(pd.DataFrame(), [])
        about = [Column(**each) for each in json.loads(pq.read_schema(path).metadata[b"columns"])]
        wanted = None if subject_ids is None else [("subject_id", "in", ["", *subject_ids.tolist()])]
        table = pq.read_table(path, columns=["subject_id", *(each.name for each in about)], filters=wanted)
        return cls(table.combine_chunks().to_pandas().set_index("subject_id"), about)

    def unit_of(self, name: str) -> str:
        found = find([each.name for each in self.about], name)
        return self.about[found[0].place].unit if found else ""

    def beside(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.join(self.cells.reindex(rows["subject_id"]).set_axis(rows.index)) if self.about else rows
