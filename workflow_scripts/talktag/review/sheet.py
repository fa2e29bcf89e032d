"""Writing verdicts/<dataset>.csv. The user may have edited it, so it keeps its own layout and every cell."""

import csv
import io
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from talktag.errors import InputError
from talktag.files.columns import Wanted, find
from talktag.files.delimited import find_layout, top_of
from talktag.labels.verdict_files import OPTIONAL, REQUIRED, SAVE, journal_of, last_save, read_journal, read_verdicts
from talktag.machine.disk import atomic, locked

COLUMNS = REQUIRED + OPTIONAL
LOCK_SECONDS = 20
# A verdict's cells or, with a blank verdict, the subject and time of one that is taken back.
Cells = Mapping[str, str]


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

    def apply(self, cells: Cells) -> bool:
        """False if there is no such verdict to take back."""
        if not cells["verdict"]:
            return self._take_back(cells["subject_id"], cells["at"])
        self._append({name: cells[name] for name in COLUMNS})
        return True

    def stamp(self, save: int) -> None:
        """In the header, which a spreadsheet saves as it read it. So an older copy differs from a deleted row."""
        if earlier := last_save(self.header):
            self.rows[0] = self.rows[0].replace(f"{SAVE}{earlier}", f"{SAVE}{save}")
            self.header = [name.replace(f"{SAVE}{earlier}", f"{SAVE}{save}") for name in self.header]
        else:
            self._add_column(f"{SAVE}{save}")

    def _append(self, cells: Cells) -> None:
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
            if index and '"' not in row and row.count(self.delimiter) == len(self.header) - 1 and row[0] != "#":
                self.rows[index] = row.rstrip("\r\n") + self.delimiter + self.newline  # most rows, and quickly
                continue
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


class OwnFile:
    """The file and its journal as the last save left them, so that the next need not parse them again."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.encoding, self.content = path, encoding, _content(path)
        if not self.content:  # whoever deletes the file means to start again
            journal_of(path).unlink(missing_ok=True)
        journal = read_journal(path)
        try:
            self.sheet = Sheet(self.content.decode(encoding), path)
        except UnicodeError as error:
            raise self._not_text() from error
        self.header = list(self.sheet.header)
        seen = last_save(self.header, journal, self.sheet.rows)
        for missed in (each for each in journal if int(each["save"]) > seen):
            self.sheet.apply(missed)
        self.saves = max(seen, int(journal[-1]["save"]) if journal else 0)
        self.entries = journal_of(path).read_bytes().strip()[1:-1] if journal else b""

    def save(self, changes: Sequence[Cells]) -> None:
        """The file is replaced whole, so a reader or a kill never meets half a row. Hold `turn_at` meanwhile.

        After an error, this object is of no more use.
        """
        if not (applied := [each for each in changes if self.sheet.apply(each)]):
            if all(f'"verdict": "", "at": "{each["at"]}"'.encode() in self.entries for each in changes):
                return  # the page asks again when an answer was lost
            raise InputError(f"{self.path}: no longer has that verdict as it was saved. Judge the subject again.")
        entries = [{**cells, "save": str(self.saves + step)} for step, cells in enumerate(applied, 1)]
        self.saves += len(entries)
        self.sheet.stamp(self.saves)
        self._replace()
        self.entries = b", ".join(filter(None, [self.entries, json.dumps(entries)[1:-1].encode()]))
        real = self.path.resolve()
        with atomic(journal_of(self.path)) as stream:
            os.fchmod(stream.fileno(), real.stat().st_mode)
            stream.writelines([b"[", self.entries, b"]"])
        for folder in (real.parent, real.parent.parent):  # the new name, and the folder if it is new
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def saved_elsewhere(self) -> list[Cells]:
        """Another server's saves, if they explain all that has changed. If there are none, read the file again."""
        with suppress(OSError, ValueError):
            entries = journal_of(self.path).read_bytes()[1:-1]
            changes = json.loads(b"[" + entries.removeprefix(self.entries + b", ") + b"]")
            if changes and int(changes[0]["save"]) == self.saves + 1 and all(map(self.sheet.apply, changes)):
                self.entries, self.saves = entries, int(changes[-1]["save"])
                self.sheet.stamp(self.saves)
                self.content = str(self.sheet).encode(self.encoding)
                return changes if self.content == self.path.read_bytes() else []
        return []

    def _replace(self) -> None:
        real = self.path.resolve()
        try:
            after = str(self.sheet).encode(self.encoding)
        except UnicodeError as error:
            raise self._not_text() from error
        with atomic(real) as stream:
            stream.write(after)
            stream.flush()
            try:
                if len(self.sheet.header) != len(self.header):  # a new column must leave it readable
                    read_verdicts([stream.name], self.encoding)
            except InputError as error:
                raise InputError(str(error).replace(stream.name, str(self.path))) from error
            if real.exists():
                os.fchmod(stream.fileno(), real.stat().st_mode)
            if _content(self.path) != self.content:
                raise InputError(f"{self.path}: another program was writing it. Try again.")
        self.content, self.header = after, list(self.sheet.header)

    def _not_text(self) -> InputError:
        return InputError(f"{self.path}: this is no {self.encoding} text. Use UTF-8 for it and for `tags.encoding`.")


def _content(path: Path) -> bytes:
    """Opened for writing, since replacing a file would pass over its being read-only."""
    try:
        with path.open("r+b") as stream:
            return stream.read()
    except FileNotFoundError:
        return b""
