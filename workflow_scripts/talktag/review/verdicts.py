"""The verdicts on a data set as the next run will read them, and giving or taking back one's own.

The user may have edited verdicts/<dataset>.csv, so it is changed in its own layout and without losing a cell.
"""

import csv
import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path

import pandas as pd

from talktag.errors import InputError
from talktag.files.columns import Wanted, find
from talktag.files.delimited import find_layout, top_of
from talktag.files.ids import keys_of
from talktag.files.outputs import spreadsheet_safe
from talktag.labels.names import normalise
from talktag.labels.verdict_files import (
    OPTIONAL,
    REQUIRED,
    SAVE,
    journal_of,
    last_save,
    places_of,
    read_journal,
    read_verdicts,
    settle,
    single_spaced,
)
from talktag.machine.disk import atomic, locked

TICK = pd.Timedelta(milliseconds=1)
Versions = tuple[tuple[Path, int, int, int], ...]
COLUMNS = REQUIRED + OPTIONAL
LOCK_SECONDS = 20


def read_files(
    paths: Sequence[Path], encoding: str, drawn: bool = True, meaning: Callable[[str], str] = str
) -> pd.DataFrame:
    """`read_verdicts`, which reads again only when a file has changed. Do not change what it gives."""
    return _read(_versions(paths), encoding, drawn, meaning)


def _versions(paths: Sequence[Path]) -> Versions:
    stats = {path: path.stat() for path in paths if path.exists()}
    return tuple((path, each.st_ino, each.st_ctime_ns, each.st_size) for path, each in stats.items() if each.st_size)


@lru_cache(16)
def _read(versions: Versions, encoding: str, drawn: bool, meaning: Callable[[str], str]) -> pd.DataFrame:
    return read_verdicts([path for path, *_ in versions], encoding, drawn, meaning)


class VerdictBook:
    def __init__(
        self,
        own: Path,
        listed: Sequence[Path],
        encoding: str,
        reviewer: str,
        ids: Sequence[str],
        meaning: Callable[[str], str] = str,
    ) -> None:
        self.own, self.files, self.encoding, self.reviewer = own, [*listed, own], encoding, single_spaced(reviewer)
        self.ids, self.meaning = pd.Series(ids, dtype="str"), meaning
        self._keys = keys_of(self.ids)
        self._as_left: Versions | None = None  # by the last verdict given here
        self._times: dict[tuple[str, str], pd.Timestamp] = {}  # of the latest verdict on each pair

    def rows(self, drawn: bool = True, first: Sequence[Path] = ()) -> pd.DataFrame:
        return read_files([*first, *self.files], self.encoding, drawn, self.meaning)

    def tags(self) -> list[str]:
        """The latest first."""
        return self.rows().query("verdict != ''")[::-1].drop_duplicates("cleaned")["tag"].tolist()

    def on(self, tag: str, rows: pd.DataFrame) -> pd.DataFrame:
        """By the catalogue's id, the latest first: the verdict that is `settled`, and one's own `verdict` or that."""
        rows = self.in_catalogue(rows[(rows["cleaned"] == normalise(self.meaning(tag))) & (rows["verdict"] != "")])
        rows = rows.assign(who=rows["reviewer"].str.casefold()).drop_duplicates(["key", "who"], keep="last")
        settled = rows["key"].map(settle(rows).pairs.set_index("key")["verdict"])
        is_own = rows["who"] == self.reviewer.casefold()
        rows = rows.assign(settled=settled, verdict=rows["verdict"].where(is_own, settled))[::-1]
        return pd.concat([rows[is_own[::-1]], rows]).drop_duplicates("key").set_index("subject_id")

    def in_catalogue(self, rows: pd.DataFrame) -> pd.DataFrame:
        places = places_of(rows["key"], self._keys)
        ids = self.ids.iloc[places[places >= 0]].set_axis(rows.index[places >= 0])
        return rows[places >= 0].assign(subject_id=ids, key=keys_of(ids))

    def give(self, subject_id: str, tag: str, verdict: str, chance: float | None) -> str:
        """Its time, by which it can be taken back. It is on disk when this returns."""
        with turn_at(self.own):
            if edited := _versions(self.files) != self._as_left:
                dated = self.rows().dropna(subset="at").sort_values("at")
                self._times = dict(zip(zip(dated["key"], dated["cleaned"], strict=True), dated["at"], strict=True))
            pair, now = (subject_id.lower(), normalise(self.meaning(tag))), pd.Timestamp.now("UTC")
            # The latest verdict holds, and a time typed without its zone may lie in the future.
            time = self._times[pair] = max(now, self._times.get(pair, now) + TICK)
            at = time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
            cells = {"subject_id": subject_id, "tag": tag, "verdict": verdict, "reviewer": self.reviewer, "at": at}
            safe = spreadsheet_safe(pd.DataFrame([cells | {"chance": "" if chance is None else repr(chance)}]))
            save({name: safe[name][0] for name in safe.columns}, self.own, self.encoding, read_back=edited)
            self._as_left = _versions(self.files)
        return at

    def take_back(self, subject_id: str, at: str) -> None:
        """The verdict before it, if there was one, holds again."""
        with turn_at(self.own):
            save({"subject_id": subject_id, "verdict": "", "at": at}, self.own, self.encoding)


class Sheet:
    """A row that is not changed keeps its very characters."""

    def __init__(self, text: str, path: Path) -> None:
        self.mark = "\ufeff" * text.startswith("\ufeff")
        text = text.removeprefix(self.mark)
        self.newline = "\r\n" if "\r\n" in text else "\n"
        lines = list(io.StringIO(text if text.strip() else ",".join(COLUMNS), newline=""))
        lines[-1] += "" if lines[-1].endswith(("\n", "\r")) else self.newline
        wanted = Wanted({name: (name,) for name in COLUMNS}, OPTIONAL)
        self.header, line, self.delimiter = find_layout(top_of(iter(lines)), path, wanted, header_optional=False)
        if not wanted.all_in(self.header):
            raise InputError(f"{path}: has no header of subject_id, tag and verdict with commas between. Save it so.")
        self.above, self.rows = lines[:line], list[str]()
        reader = csv.reader(lines[line:], delimiter=self.delimiter, skipinitialspace=True)
        for _ in reader:
            self.rows.append("".join(lines[line : (line := len(self.above) + reader.line_num)]))

    def __str__(self) -> str:
        return "".join([self.mark, *self.above, *self.rows])

    def apply(self, cells: Mapping[str, str]) -> bool:
        """A verdict, or with a blank one, taking back that of the same subject and time."""
        if not cells["verdict"]:
            return self._take_back(cells["subject_id"], cells["at"])
        self._append({name: cells[name] for name in COLUMNS})
        return True

    def stamp(self, save: int) -> None:
        """In the header, which a spreadsheet saves as it read it. So an older copy differs from a deleted row."""
        if earlier := last_save(self.header):
            self.rows[0] = self.rows[0].replace(f"{SAVE}{earlier}", f"{SAVE}{save}")
        else:
            self._add_column(f"{SAVE}{save}")

    def _append(self, cells: Mapping[str, str]) -> None:
        filled = {name: text for name, text in cells.items() if text}
        for name in (name for name in filled if not find(self.header, name)):
            self._add_column(name)
        by_place = {self._place(name): text for name, text in filled.items()}
        self.rows.append(self._line([by_place.get(place, "") for place in range(len(self.header))]))

    def _take_back(self, subject_id: str, at: str) -> bool:
        """A row that the user has since added to stays, without its verdict."""
        ours = {source.place for name in COLUMNS for source in find(self.header, name)}
        for index in reversed([index for index, row in enumerate(self.rows) if at in row]):
            cells = self._cells(self.rows[index])
            if cells[self._place("subject_id")].strip().lstrip("'0") == subject_id.lstrip("'0"):
                cells[self._place("verdict")] = ""
                has_more = any(text for place, text in enumerate(cells) if place not in ours)
                self.rows[index] = self._line(cells) if has_more else ""
                return True
        return False

    def _add_column(self, name: str) -> None:
        for index, row in enumerate(self.rows):
            cells = self._cells(row)
            if len(cells) > 1 and not cells[0].startswith("# ") or index == 0:
                cells = (cells + [""] * len(self.header))[: len(self.header)]
                self.rows[index] = self._line([*cells, name if cells == self.header else ""])
        self.header.append(name)

    def _place(self, name: str) -> int:
        return find(self.header, name)[0].place

    def _cells(self, row: str) -> list[str]:
        return next(csv.reader([row], delimiter=self.delimiter, skipinitialspace=True), [])

    def _line(self, cells: list[str]) -> str:
        csv.writer(line := io.StringIO(), delimiter=self.delimiter).writerow(cells)
        return line.getvalue().removesuffix("\r\n") + self.newline


def turn_at(path: Path) -> AbstractContextManager[None]:
    """Between tabs and servers. It ends with a killed process."""
    real = path.resolve()
    return locked(
        real.with_name(f".{real.name}.lock"), LOCK_SECONDS, f"{path}: another server is writing it. Try again."
    )


def save(cells: Mapping[str, str], path: Path, encoding: str, read_back: bool = True) -> None:
    """The file is replaced whole, so a reader or a kill never meets half a row. Hold `turn_at` meanwhile.

    With `read_back`, a change that would leave it unreadable is refused.
    """
    real, before = path.resolve(), _content(path)
    if not before:  # whoever deletes the file means to start again
        journal_of(path).unlink(missing_ok=True)
    journal = read_journal(path)
    try:
        sheet = Sheet(before.decode(encoding), path)
        seen = last_save(sheet.header, journal, sheet.rows)
        for missed in (each for each in journal if int(each["save"]) > seen):
            sheet.apply(missed)
        if not sheet.apply(cells):
            raise InputError(f"{path}: no longer has that verdict as it was saved. Judge the subject again.")
        sheet.stamp(number := 1 + max(seen, int(journal[-1]["save"]) if journal else 0))
        after = str(sheet).encode(encoding)
    except UnicodeError as error:
        raise InputError(f"{path}: this is no {encoding} text. Use UTF-8 for it and for `tags.encoding`.") from error
    with atomic(real) as stream:
        stream.write(after)
        stream.flush()
        try:
            if read_back:
                read_verdicts([stream.name], encoding)
        except InputError as error:
            raise InputError(str(error).replace(stream.name, str(path))) from error
        if real.exists():
            os.fchmod(stream.fileno(), real.stat().st_mode)
        if _content(path) != before:
            raise InputError(f"{path}: another program was writing it. Try again.")
    with atomic(journal_of(path)) as stream:
        os.fchmod(stream.fileno(), real.stat().st_mode)
        stream.write(json.dumps([*journal, {**cells, "save": str(number)}]).encode())
    for folder in (real.parent, real.parent.parent):  # the new name, and the folder if it is new
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _content(path: Path) -> bytes:
    """Opened for writing, since replacing a file would pass over its being read-only."""
    try:
        with path.open("r+b") as stream:
            return stream.read()
    except FileNotFoundError:
        return b""
