"""Parquet files, a batch at a time: a few hundred bytes can stand for billions of cells."""

import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from talktag.errors import refusing
from talktag.files.columns import Column, NumberedRows, OpenTable, Wanted
from talktag.settings import limits

BATCH_ROWS = 2**16
TYPES = {"string": "str", "large_string": "str", "bool": "bool", "float": "float32", "double": "float64"}
UNREADABLE = "cannot be read as a .parquet table ({})."
READING_ERRORS = (OSError, ValueError, pa.ArrowException)


def open_parquet(content: IO[bytes], path: Path) -> OpenTable:
    with refusing(path, UNREADABLE, *READING_ERRORS):
        file = pq.ParquetFile(content)
        limits.check_rows(file.metadata.num_rows, path)
        columns = _columns(file.schema_arrow, path)

    def rows(places: list[int]) -> NumberedRows:
        names, number = [columns[place].name for place in places], 1
        with refusing(path, UNREADABLE, *READING_ERRORS):
            for batch in _batches(content, file, list(dict.fromkeys(names)), path):
                yield from enumerate(zip(*(_values(batch[name]) for name in names), strict=True), number)
                number += len(batch)

    return OpenTable(columns, rows)


def _batches(content: IO[bytes], file: pq.ParquetFile, names: list[str], path: Path) -> Iterator[pa.RecordBatch]:
    inside = tuple(f"{name}." for name in names)
    leaves = [(at, leaf) for at, leaf in enumerate(file.schema) if f"{leaf.path}.".startswith(inside)]
    groups = range(file.num_row_groups)
    claimed, batch_rows, as_dictionary = 0, BATCH_ROWS, []
    for at, leaf in leaves:
        chunks = [file.metadata.row_group(group).column(at) for group in groups]
        count = sum(chunk.num_values for chunk in chunks)
        limits.check_rows(count, path)
        claimed += count * max(leaf.length, 1) + sum(chunk.total_uncompressed_size for chunk in chunks)
        if not any("DELTA" in encoding for chunk in chunks for encoding in chunk.encodings):
            as_dictionary.append(leaf.path)  # so that a repeated text is measured before it is repeated
        elif leaf.physical_type == "BYTE_ARRAY":  # each text may repeat all of the one before
            batch_rows = 64
    limits.check_unpacked(claimed, path)
    file, size = pq.ParquetFile(content, pre_buffer=False, read_dictionary=as_dictionary), 0
    for group in groups:
        for batch in file.iter_batches(batch_rows, [group], names):
            size += sum(map(_unpacked_bytes, batch.columns))
            limits.check_unpacked(size, path)
            yield batch


def _unpacked_bytes(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_unpacked_bytes, array.flatten()))
    return _unpacked_bytes(array.values) if pa.types.is_nested(array.type) else array.nbytes


def _values(array: pa.Array) -> list[object]:
    return (array.dictionary_decode() if pa.types.is_dictionary(array.type) else array).to_pylist()


def _columns(schema: pa.Schema, path: Path) -> list[Column]:
    """Parquet has no place for units. TOPCAT keeps them in a VOTable header, and astropy in an ECSV one."""
    kept, said = schema.metadata or {}, {}
    if header := kept.get(b"IVOA.VOTable-Parquet.content"):
        from talktag.files.astropy_tables import open_typed

        said = {column.name: column for column in open_typed(io.BytesIO(header), ".vot", path, Wanted({})).columns}
    elif header := kept.get(b"table_meta_yaml"):
        from astropy.table.meta import YamlParseError, get_header_from_yaml

        with refusing(path, UNREADABLE.format("astropy's header in it is damaged"), YamlParseError):
            described = get_header_from_yaml(header.decode().splitlines())
        objects = described.get("meta", {}).get("__serialized_columns__", {})
        for each in described["datatype"]:
            owner = objects.get(each["name"].rpartition(".")[0], {})
            frame = f"{owner.get('frame', '')} {getattr(owner.get('equinox'), 'value', '')}".strip()
            ucd = each.get("meta", {}).get("ucd", "")
            said[each["name"]] = Column(each["name"], each.get("unit", ""), ucd, each.get("description", ""), frame)
    columns = [said.get(name, Column(name)) for name in schema.names]
    units = [(field.metadata or {}).get(b"unit", b"").decode() for field in schema]
    return [
        replace(column, unit=column.unit or unit, dtype=TYPES.get(str(field.type), ""))
        for column, unit, field in zip(columns, units, schema, strict=True)
    ]
