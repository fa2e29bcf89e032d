"""Tables whose columns have types: Parquet, FITS, VOTable and ECSV."""

import warnings
from collections.abc import Callable
from typing import IO, Any

ASTROPY_FORMATS = {
    **dict.fromkeys((".fits", ".fit", ".fts"), "fits"),
    **dict.fromkeys((".vot", ".votable", ".xml"), "votable"),
    ".ecsv": "ascii.ecsv",
}
SUFFIXES = (".parquet", ".pq", *ASTROPY_FORMATS)


def header_and_columns(stream: IO[bytes], suffix: str) -> tuple[list[str], Callable[[str], list[Any]]]:
    if suffix not in ASTROPY_FORMATS:
        import pyarrow.parquet

        parquet = pyarrow.parquet.ParquetFile(stream)
        return parquet.schema_arrow.names, lambda name: parquet.read([name])[0].to_pylist()
    from astropy.table import Table

    with warnings.catch_warnings(action="ignore"):  # about units and standards, which we do not use
        options = {"use_names_over_ids": True} if ASTROPY_FORMATS[suffix] == "votable" else {}
        source = stream.read().decode("utf-8-sig").splitlines() if suffix == ".ecsv" else stream
        table = Table.read(source, format=ASTROPY_FORMATS[suffix], **options)
    return table.colnames, lambda name: table[name].tolist()


def exact(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float):
        # Past 2**53 a float has lost digits. Spelt as a spreadsheet would, it is refused as an id.
        return None if value != value else f"{value:.15E}" if abs(value) >= 2**53 else value
    return value
