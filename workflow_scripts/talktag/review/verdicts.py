"""The verdicts on a data set as the next run will read them, and giving or taking back one's own."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import pandas as pd

from talktag.files.ids import keys_of
from talktag.files.outputs import spreadsheet_safe
from talktag.labels.names import normalise
from talktag.labels.verdict_files import latest, places_of, read_rows, read_verdicts, settle, single_spaced, tidied
from talktag.machine.digests import fingerprint
from talktag.review.sheet import Cells, OwnFile, turn_at

MILLISECOND = pd.Timedelta(milliseconds=1)
EPOCH = pd.Timestamp(0, tz="UTC")
NO_NAME = "no name"


def read_file(path: Path, encoding: str, meaning: Callable[[str], str] = str) -> pd.DataFrame:
    """`read_rows`, which reads again only when the file has changed. Do not change what it gives."""
    return _read(path.absolute(), fingerprint([path]), path, encoding, meaning)


@lru_cache(16)
def _read(_where: Path, _version: str, path: Path, encoding: str, meaning: Callable[[str], str]) -> pd.DataFrame:
    return read_rows(path, encoding, meaning) if path.exists() and path.stat().st_size else read_verdicts([])


@dataclass
class _Loaded:
    """The files as they were read, and what was saved here since. A save costs no reading, however many there are."""

    version: tuple[str, str]  # of the listed files, and of the page's own
    rows: pd.DataFrame
    # Of one's own verdicts: by subject, the tag and the time in milliseconds.
    times: defaultdict[str, list[tuple[str, int]]]
    saved: list[Cells] = field(default_factory=list)
    file: OwnFile | None = None
    tables: dict[object, pd.DataFrame] = field(default_factory=dict)  # what follows from the rows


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
        self._loaded: _Loaded | None = None
        self._saving, self._working_out = threading.Lock(), threading.RLock()

    def rows(self, drawn: bool = True, first: Sequence[Path] = ()) -> pd.DataFrame:
        """As `read_verdicts` gives them. Do not change them."""
        before = [read_file(path, self.encoding, self.meaning) for path in first]
        return self._kept((drawn, fingerprint(first)), lambda rows: latest(pd.concat([*before, rows]), drawn))

    def tags(self) -> list[str]:
        """The latest first."""
        return self.rows().query("verdict != ''")[::-1].drop_duplicates("cleaned")["tag"].tolist()

    def on(self, tag: str, drawn: bool | None = None, first: Sequence[Path] = ()) -> pd.DataFrame:
        """By the catalogue's id, the latest first: one's own `verdict` or "", the `others`, and what is `settled`.

        With `drawn`, only the verdicts in a draw, or only those outside one.
        """
        cleaned = normalise(self.meaning(tag))

        def table(_: object) -> pd.DataFrame:
            rows = self.rows(drawn is not False, first)
            wanted = (rows["cleaned"] == cleaned) & (rows["verdict"] != "") & (rows["chance"].notna() | (not drawn))
            return self._by_subject(self.in_catalogue(rows[wanted]))

        return self._kept((cleaned, drawn, fingerprint(first)), table)

    def in_catalogue(self, rows: pd.DataFrame) -> pd.DataFrame:
        places = places_of(rows["key"], self._keys)
        ids = self.ids.iloc[places[places >= 0]].set_axis(rows.index[places >= 0])
        return rows[places >= 0].assign(subject_id=ids, key=keys_of(ids))

    def give(self, chances: Mapping[str, float | None], tag: str, verdict: str, pressed: str | None = None) -> str:
        """One verdict on these subjects. Returns its time, by which it can be taken back, once it is on disk.

        It is dated by when the key was `pressed`. So one that comes late, or twice, changes no newer verdict.
        """
        cleaned = normalise(self.meaning(tag))
        with self._changing() as loaded:
            now = _milliseconds(pd.Timestamp.now("UTC"))
            time = min(now, _milliseconds(pd.Timestamp(pressed))) if pressed else now
            last = {
                each: max((at for on, at in loaded.times.get(_plain(each), ()) if on == cleaned), default=0)
                for each in chances
            }
            due = [each for each in chances if not (pressed and time <= last[each] <= now)]
            # The latest verdict holds, and a time typed without its zone may lie in the future.
            time = max([time, *(last[each] + 1 for each in due)])
            at = (EPOCH + time * MILLISECOND).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            cells = {"subject_id": due, "tag": tag, "verdict": verdict, "reviewer": self.reviewer, "at": at}
            cells["chance"] = ["" if chances[each] is None else repr(chances[each]) for each in due]
            self._save(loaded, cells)
        return at

    def take_back(self, subject_ids: Sequence[str], at: str) -> None:
        """The verdict before it, if there was one, holds again."""
        with self._changing() as loaded:
            self._save(loaded, {"subject_id": subject_ids, "verdict": "", "at": at})

    def _by_subject(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.assign(who=rows["reviewer"].str.casefold()).drop_duplicates(["key", "who"], keep="last")
        is_own, others = rows["who"] == self.reviewer.casefold(), defaultdict[str, list[str]](list)
        for key, name, verdict in rows.loc[~is_own, ["key", "reviewer", "verdict"]].to_numpy():
            others[key].append(f"{name or NO_NAME}: {verdict}")
        rows = rows.assign(
            settled=rows["key"].map(settle(rows).pairs.set_index("key")["verdict"]),
            verdict=rows["verdict"].where(is_own, ""),
            others=[", ".join(others.get(key, ())) for key in rows["key"].tolist()],
        )[::-1]
        return pd.concat([rows[is_own[::-1]], rows[~is_own[::-1]]]).drop_duplicates("key").set_index("subject_id")

    @contextmanager
    def _changing(self) -> Iterator[_Loaded]:
        with turn_at(self.own), self._saving:
            loaded, self._loaded = self._current(), None  # after a failure, the files are read again
            yield loaded
            loaded.version, self._loaded = (loaded.version[0], self._version()[1]), loaded

    def _save(self, loaded: _Loaded, columns: Mapping[str, object]) -> None:
        safe = spreadsheet_safe(pd.DataFrame(columns, dtype="str"))
        if changes := [dict(zip(columns, row, strict=True)) for row in safe.to_numpy().tolist()]:
            loaded.file = loaded.file or OwnFile(self.own, self.encoding)
            loaded.file.save(changes)
            self._note(loaded, changes)

    def _note(self, loaded: _Loaded, changes: Sequence[Cells]) -> None:
        loaded.saved, loaded.tables = [*loaded.saved, *changes], {}
        for cells in changes:
            times, time = loaded.times[_plain(cells["subject_id"])], _milliseconds(pd.Timestamp(cells["at"]))
            if not cells["verdict"]:
                times[:] = [each for each in times if each[1] != time]
            elif cells["reviewer"].lstrip("'").casefold() == self.reviewer.casefold():
                times.append((normalise(self.meaning(cells["tag"])), time))

    def _version(self) -> tuple[str, str]:
        return fingerprint(self.files[:-1]), fingerprint([self.own])

    def _current(self) -> _Loaded:
        version, loaded, self._loaded = self._version(), self._loaded, None
        only_own = loaded and loaded.version != version and loaded.version[0] == version[0]
        if loaded and only_own and loaded.file and (changes := loaded.file.saved_elsewhere()):
            self._note(loaded, changes)
            loaded.version = version
        if loaded is None or loaded.version != version:
            rows = pd.concat([read_file(path, self.encoding, self.meaning) for path in self.files], ignore_index=True)
            own = rows[(rows["reviewer"].str.casefold() == self.reviewer.casefold()) & rows["at"].notna()]
            times = defaultdict[str, list[tuple[str, int]]](list)
            columns = own["key"].str.lstrip("'0"), own["cleaned"], (own["at"] - EPOCH) // MILLISECOND
            for key, cleaned, time in zip(*(each.tolist() for each in columns), strict=True):
                times[key].append((cleaned, time))
            loaded = _Loaded(version, rows, times)
        self._loaded = loaded
        return loaded

    def _kept(self, name: object, work_out: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        """Until the next change. A save does not wait for this."""
        with self._working_out:
            with self._saving:
                loaded = self._current()
                tables, saved, loaded.saved = loaded.tables, loaded.saved, []
            if saved:
                loaded.rows = self._with(saved, loaded.rows)
            if name not in tables:
                tables[name] = work_out(loaded.rows)
            return tables[name]

    def _with(self, saved: Sequence[Cells], rows: pd.DataFrame) -> pd.DataFrame:
        new = tidied(
            pd.DataFrame(saved).assign(tag=[each.get("tag", "none") for each in saved]), self.own, self.meaning
        )
        rows = pd.concat([rows, new], ignore_index=True)
        undone = new[new["verdict"] == ""]
        same = rows[rows["at"].isin(undone["at"])]
        gone = set(zip(undone["key"].map(_plain), undone["at"], strict=True))
        return rows.drop([place for place, key, at in same[["key", "at"]].itertuples() if (_plain(key), at) in gone])


def _milliseconds(time: pd.Timestamp) -> int:
    return (time - EPOCH) // MILLISECOND


def _plain(subject_id: str) -> str:
    """A spreadsheet drops leading zeros, and we put an apostrophe before what looks like a formula."""
    return subject_id.lower().lstrip("'0")
