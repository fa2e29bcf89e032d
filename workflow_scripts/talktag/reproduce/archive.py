"""The paper's archive (its section 2.4): a CSV file per split, with an id, vectors and tag flags."""

import hashlib
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import urlparse

import numpy as np
import pandas as pd
from pydantic import AliasPath, BaseModel, Field, ValidationError

from talktag.dataset.split import SPLITS
from talktag.errors import InputError, refusing, sample
from talktag.files.columns import plain_name
from talktag.files.outputs import spreadsheet_safe
from talktag.files.streams import decoded, is_archive, open_archive, open_bytes
from talktag.images.sources import public_url
from talktag.labels.matrix import Labels, indicator_matrix
from talktag.labels.pairs import with_labels
from talktag.machine.digests import text_digest
from talktag.machine.disk import atomic
from talktag.machine.transfer import TransferFailed, save_url
from talktag.reproduce.published import ROWS, TAGS
from talktag.settings import limits

ZENODO_RECORDS = "https://zenodo.org/api/records"
BY_HAND = "Fetch it by hand, and give the file or folder instead."

NAME_HINTS = {"train": r"train", "validation": r"(?<![a-z])(val|dev)", "test": r"(?<![a-z])test"}
ROWS_AT_ONCE = 2000


class ZenodoFile(BaseModel):
    key: str = Field(pattern=r"^[^/\\]*[^/\\.][^/\\]*$")  # a name that cannot lead out of its folder
    checksum: str
    url: str = Field(validation_alias=AliasPath("links", "self"))

    def check(self, path: Path) -> None:
        with path.open("rb") as stream:
            if hashlib.file_digest(stream, "md5").hexdigest() != self.checksum.removeprefix("md5:"):
                raise TransferFailed(f"{self.key} does not match its checksum")


class ZenodoRecord(BaseModel):
    files: list[ZenodoFile] = Field(min_length=1)


def fetch_archive(source: str, cache: Path) -> list[Path]:
    """Its files, from a Zenodo DOI, a URL or this disk. Downloads are kept under `cache`."""
    if not source.startswith(("doi:", "http://", "https://")):
        path = Path(source).expanduser()
        if not path.exists():
            raise InputError(f"reproduce.source: {source} is no file, folder, http(s) URL or doi: address.")
        return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    folder = cache / "archives" / text_digest(source)[:16]
    try:
        if source.startswith("doi:"):
            return _from_zenodo(source, folder)
        name = PurePosixPath(urlparse(source).path.removesuffix("/content")).name
        return [_kept(source, folder / (name if is_archive(Path(name)) else "archive.zip"), _require_archive)]
    except (TransferFailed, ValueError) as error:
        raise InputError(f"reproduce.source: {public_url(source)} cannot be downloaded ({error}). {BY_HAND}") from error


def _from_zenodo(doi: str, folder: Path) -> list[Path]:
    if not (number := re.fullmatch(r"doi:\s*10\.5281/zenodo\.(\d+)/?", doi, re.IGNORECASE)):
        raise InputError(f"reproduce.source: {doi} is no Zenodo DOI. Give the URL of the archive's file instead.")
    record = _read_record(_kept(f"{ZENODO_RECORDS}/{number[1]}", folder.with_suffix(".json"), _read_record))
    return sorted(_kept(file.url, folder / file.key, file.check) for file in record.files)


def _kept(url: str, path: Path, check: Callable[[Path], object]) -> Path:
    """A file in the cache counts only if it passes `check`, which raises TransferFailed."""
    with suppress(TransferFailed, FileNotFoundError):
        check(path)
        return path
    save_url(url, path, limits.ARCHIVE_BYTES)
    try:
        check(path)
    except TransferFailed:
        path.unlink()
        raise
    return path


def _read_record(path: Path) -> ZenodoRecord:
    try:
        return ZenodoRecord.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise TransferFailed("Zenodo's answer lists no files") from error


def _require_archive(path: Path) -> None:
    try:
        with open_archive(path):
            pass
    except InputError as error:
        raise TransferFailed("what arrived is no usable zip or tar archive; it may be a web page") from error


@dataclass(frozen=True)
class Archive:
    dataset: pd.DataFrame
    tags: list[str]
    vectors: dict[str, np.ndarray]


def read_archive(paths: Sequence[Path], inputs: Sequence[str]) -> Archive:
    tables = _by_split(dict(_tables(paths)))
    header = tables["train"].columns.tolist()
    if any(table.columns.tolist() != header for table in tables.values()):
        raise InputError("reproduce: the three CSV files do not have the same columns.")
    rows = pd.concat(tables, names=["split", "row"])
    features = {name: _feature_columns(header, name) for name in inputs}
    tag_columns = header[1 + max(header.index(columns[-1]) for columns in features.values()) :]
    flags = rows[tag_columns]
    if len(tag_columns) < 2 or not flags.isin([0, 1, True, False]).all(axis=None):
        raise InputError(
            f"reproduce: the last columns should be 0/1 tag flags, and are {sample(tag_columns) or 'missing'}."
        )
    tags = _tag_names(tag_columns)
    ids = next((rows[name] for name in header if plain_name(name) == "zid"), None)
    dataset = pd.DataFrame(
        {
            "subject_id": [str(number) for number in range(len(rows))] if ids is None else ids.to_numpy(),
            "split": rows.index.get_level_values("split"),
            "tags": [np.array(tags, object)[given].tolist() for given in flags.to_numpy(bool)],
            "group": np.arange(len(rows)),
        }
    )
    if (twice := dataset["subject_id"].duplicated()).any():
        raise InputError(f"reproduce: subject {sample(dataset['subject_id'][twice], 1)} is in the archive twice.")
    try:
        vectors = {name: rows[columns].to_numpy(np.float32) for name, columns in features.items()}
    except ValueError as error:
        raise InputError(f"reproduce: an embedding column holds something other than numbers ({error}).") from error
    return Archive(with_labels(dataset, Labels.certain(flags.to_numpy(bool))), tags, vectors)


def _tables(paths: Sequence[Path]) -> Iterator[tuple[str, pd.DataFrame]]:
    for path in paths:
        if is_archive(path):
            with open_archive(path) as files:
                for name, opener in files.items():
                    if name.lower().endswith(".csv"):
                        yield name, _parse(opener(), path / name)
        elif path.name.lower().endswith((".csv", ".csv.gz")):
            with open_bytes(path) as (stream, _):
                yield path.name, _parse(stream, path)


def _parse(stream: IO[bytes], path: Path) -> pd.DataFrame:
    errors = pd.errors.ParserError, pd.errors.EmptyDataError
    with refusing(path, "is not a CSV table ({}).", *errors), decoded(stream, path, "utf-8") as text:
        return pd.read_csv(text, converters={"zid": str})


def _by_split(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    def named(split: str) -> list[str]:
        hints = {name: PurePosixPath(name).name.lower() for name in tables}
        return [n for n, hint in hints.items() if [s for s in SPLITS if re.search(NAME_HINTS[s], hint)] == [split]]

    def sized(split: str) -> list[str]:
        return [name for name, table in tables.items() if len(table) == ROWS[split]]

    for matches in (named, sized):
        if all(len(matches(split)) == 1 for split in SPLITS):
            return {split: tables[matches(split)[0]] for split in SPLITS}
    found = sample((f"{name} ({len(table)} rows)" for name, table in tables.items()), 10) or "no CSV file"
    raise InputError(f"reproduce: needs three CSV files with train, val and test in their names, and found {found}.")


def _feature_columns(header: list[str], name: str) -> list[str]:
    columns = [column for column in header if re.fullmatch(rf"{name}\d+", plain_name(column))]
    if not columns:
        raise InputError(
            f"reproduce: the archive has no columns {name}001, {name}002 and so on. It starts {sample(header)}."
        )
    return columns


def _tag_names(columns: list[str]) -> list[str]:
    """The header's names; if it only numbers eleven columns, the paper's, in its alphabetical order."""
    if len(columns) == len(TAGS) and len({re.sub(r"\d+", "", column) for column in columns}) == 1:
        return list(TAGS)
    published = {plain_name(tag): tag for tag in TAGS}
    return [published.get(plain_name(column), column) for column in columns]


def write_archive(archive: Archive, path: Path | str, note: str | None = None) -> None:
    order = sorted(archive.vectors, key=lambda name: name == "text")
    with atomic(path) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as zipped:
        if note:
            zipped.writestr("README.txt", f"{note}.\n")
        for split in SPLITS:
            rows = np.flatnonzero(archive.dataset["split"] == split)
            with io.TextIOWrapper(zipped.open(f"{split}.csv", "w", force_zip64=True), "utf-8", newline="") as text:
                for start in range(0, len(rows), ROWS_AT_ONCE):
                    block = _block(archive, order, rows[start : start + ROWS_AT_ONCE])
                    spreadsheet_safe(block).to_csv(text, index=False, header=start == 0)


def _block(archive: Archive, order: list[str], rows: np.ndarray) -> pd.DataFrame:
    subjects = archive.dataset.iloc[rows]
    parts = [pd.DataFrame({"zid": subjects["subject_id"].to_numpy()})]
    for name in order:
        vectors = archive.vectors[name][rows]
        parts.append(pd.DataFrame(vectors, columns=[f"{name}{index + 1:03}" for index in range(vectors.shape[1])]))
    parts.append(pd.DataFrame(indicator_matrix(subjects["tags"], archive.tags).astype(int), columns=archive.tags))
    return pd.concat(parts, axis="columns")
