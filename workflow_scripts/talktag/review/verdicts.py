"""The verdicts on a data set as the next run will read them, and giving or taking back one's own."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import pandas as pd

from talktag.files.ids import keys_of
from talktag.files.outputs import spreadsheet_safe
from talktag.labels.names import normalise
from talktag.labels.verdict_files import places_of, read_verdicts, settle
from talktag.review.verdict_file import save, turn_at

TICK = pd.Timedelta(milliseconds=1)
Versions = tuple[tuple[Path, int, int, int], ...]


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
        self.own, self.files, self.encoding, self.reviewer = own, [*listed, own], encoding, reviewer.strip()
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
