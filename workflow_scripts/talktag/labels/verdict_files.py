"""Files in which people say yes, no or unsure of a subject and a tag. Training, samples and the page all read here."""

import hashlib
import re
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.errors import InputError
from talktag.files.dates import UTC_TIME, parse_dates
from talktag.files.ids import among, keys_of, require_ids
from talktag.files.outputs import read_json
from talktag.files.tables import column_names, read_table
from talktag.forum.hashtags import raw_tag
from talktag.labels.names import normalise
from talktag.labels.spelling import read_corrections, respell
from talktag.labels.typos import FREQUENCY_RATIO
from talktag.settings.sections import TagNames

REQUIRED, OPTIONAL = ("subject_id", "tag", "verdict"), ("reviewer", "at", "chance")
# A check file's column, which holds the chance in a form that gives the reader no hint.
CODE = "draw_code"
NAMES = (*REQUIRED, *OPTIONAL, CODE)
# The name of an empty column of the page's file, and the number of the page's last save that this copy has seen.
SAVE = "page_save_"
SPELLINGS = {
    "yes": ("yes", "y", "true", "1", "1.0"),
    "no": ("no", "n", "false", "0", "0.0"),
    "unsure": ("unsure", "u", "?", "maybe", "not sure"),
    "": ("",),
}
PAIR = ["key", "cleaned"]
TYPES: dict[str, str | type[float] | type[int] | pd.DatetimeTZDtype] = {
    **dict.fromkeys(("key", "subject_id", "tag", "cleaned", "verdict", "reviewer", "file"), "str"),
    **{"at": UTC_TIME, "chance": float, "rounding": float, "line": int, "by_page": bool},
}


@dataclass(frozen=True)
class Settled:
    pairs: pd.DataFrame  # one of the verdicts' rows for each judged pair, with the verdict that holds
    disagreements: pd.DataFrame  # subject_id, tag, reviewer, verdict, settled


def read_verdicts(
    paths: Iterable[Path | str], encoding: str = "utf-8", drawn: bool = True, meaning: Callable[[str], str] = str
) -> pd.DataFrame:
    """Each reviewer's latest verdict on each pair, in the columns of `TYPES`. It is "" if they gave none.

    `tag` is the `meaning` of what was typed, and `cleaned` is that normalised. `chance` is NaN unless the row was
    drawn, and may be off by `rounding`. A pair that was judged both in a draw and outside one keeps a row of each
    kind, with the same verdict. Without `drawn`, those rows are not read at all.
    """
    files = [read_rows(Path(path), encoding, meaning) for path in paths]
    return latest(pd.concat(files) if files else pd.DataFrame(columns=list(TYPES)).astype(TYPES), drawn)


def latest(rows: pd.DataFrame, drawn: bool = True) -> pd.DataFrame:
    """`read_verdicts`, from the rows of its files in their order."""
    rows = rows[rows["chance"].isna() | drawn].reset_index(drop=True)
    rows = rows.assign(who=rows["reviewer"].str.casefold(), drawn=rows["chance"].notna(), given=rows["verdict"] != "")
    rows["own"] = pd.factorize(rows["key"] + " " + rows["cleaned"] + " " + rows["who"])[0]
    pairs, undated = rows["own"], rows["given"] & rows["at"].isna()
    rows = rows.assign(
        # A check file has no times. But the page offers no drawn subject outside Check, so what it dated came first.
        late=rows["drawn"] | ~rows["by_page"] | ~(undated & rows["drawn"]).groupby(pairs).transform("any"),
        # Times settle the order only where every verdict has one.
        time=rows["at"].mask(undated.groupby(pairs).transform("any")),
    )
    rows = rows.rename_axis("place").sort_values(["given", "late", "time", "place"])
    rows["verdict"] = rows.groupby("own")["verdict"].transform("last").where(rows["given"], "")
    return rows.drop_duplicates(["own", "drawn"], keep="last").sort_index()[list(TYPES)].reset_index(drop=True)


def settle(verdicts: pd.DataFrame) -> Settled:
    """The majority of those who said yes or no holds, and a tie is unsure. Give it drawn rows or others, not both."""
    given = verdicts[verdicts["verdict"] != ""]
    pair = pd.factorize(given["key"] + " " + given["cleaned"])[0]
    yes, no = (np.bincount(pair, given["verdict"] == word)[pair] for word in ("yes", "no"))
    outcome = pd.Series(np.select([yes > no, no > yes], ["yes", "no"], "unsure"), given.index, "str")
    disputed = given.assign(settled=outcome)[(yes > 0) & (no > 0)].sort_values(PAIR, kind="stable")
    return Settled(
        given.assign(verdict=outcome).iloc[np.unique(pair, return_index=True)[1]].reset_index(drop=True),
        disputed[["subject_id", "tag", "reviewer", "verdict", "settled"]].reset_index(drop=True),
    )


def meaning_among(known: TagNames, encoding: str = "utf-8") -> Callable[[str], str]:
    """The name of which a tag is a plural or a misspelling, by the rules for hashtags. Any other tag stays itself."""

    @cache
    def meaning(tag: str) -> str:
        if not normalise(tag) or normalise(tag) in map(normalise, known.names):
            return tag
        path = known.corrections
        corrections = read_corrections(path, encoding) if path and path.exists() else {}
        counts = dict.fromkeys(map(raw_tag, known.names), FREQUENCY_RATIO) | {raw_tag(tag): 1}
        cleaned = respell(counts, known.names, corrections).tags.set_index("raw")["cleaned"]
        return next((name for name in known.names if cleaned[raw_tag(name)] == cleaned[raw_tag(tag)]), tag)

    return meaning


def single_spaced(name: str) -> str:
    return " ".join(name.split())


def places_of(wanted: pd.Series, keys: pd.Series) -> np.ndarray:
    """In the catalogue, or -1. A spreadsheet drops an id's leading zeros."""
    places = np.full(len(wanted), -1)
    for names in (keys.str.lstrip("0"), keys):
        found = names[among(names, wanted)].drop_duplicates(keep=False)
        at = pd.Index(found).get_indexer(pd.Index(wanted))
        places[at >= 0] = found.index[at[at >= 0]]
    return places


def journal_of(path: Path) -> Path:
    """Every save that the page made to this file: its number as `save`, and the row. Undo has a blank verdict."""
    real = path.resolve()
    return real.with_name(f".{real.name}.saves.json")


def read_journal(path: Path) -> list[dict[str, str]]:
    try:
        return read_json(journal_of(path)) if journal_of(path).exists() else []
    except ValueError as error:
        raise InputError(f"{journal_of(path)}: is damaged. Restore it from a copy, or delete it.") from error


def last_save(header: Iterable[str], journal: Sequence[Mapping[str, str]] = (), rows: Sequence[str] = ()) -> int:
    """The last that this copy has seen: by its column, or if that was dropped, by the newest that it has as a row."""
    stamps = (int(found[1]) for name in header if (found := re.fullmatch(rf"{SAVE}(\d+)", name.strip())))
    present = (
        each for each in reversed(journal) if any(each["at"] in row and each["subject_id"] in row for row in rows)
    )
    return max(stamps, default=0) or next((int(each["save"]) for each in present if each["verdict"]), 0)


def draw_code(subject_id: str, chance: float) -> str:
    """Letters and digits that differ from row to row. The first letter keeps a spreadsheet from seeing a number."""
    salt = hashlib.sha256(subject_id.encode()).digest()[:3]
    return "c" + (salt + _masked(struct.pack(">f", chance) + bytes(2), salt)).hex()


def _masked(content: bytes, salt: bytes) -> bytes:
    return bytes(byte ^ mask for byte, mask in zip(content, hashlib.sha256(salt).digest(), strict=False))


def _decoded(code: str, where: str) -> str:
    if re.fullmatch("c[0-9a-f]{18}", code.lower()):
        chance, zero = struct.unpack(">fH", _masked(bytes.fromhex(code[7:]), bytes.fromhex(code[1:7])))
        if not zero:
            return f"{chance:.5e}"
    raise InputError(f"{where}: the {CODE} {code[:40]!r} was changed. Copy the column again from the check file.")


def _with_missed_saves(rows: pd.DataFrame, path: Path, encoding: str) -> pd.DataFrame:
    """A spreadsheet that was open meanwhile saves a copy from before them."""
    if journal := read_journal(path):
        seen = last_save(column_names(path, encoding), journal, (rows["subject_id"] + " " + rows["at"]).tolist())
        missed = pd.DataFrame([each for each in journal if int(each["save"]) > seen], columns=rows.columns, dtype="str")
        missed = missed.fillna("").set_axis(np.arange(len(missed)) + max(rows.index, default=1) + 1)
        rows = pd.concat([rows, missed])
        saves = rows["subject_id"].str.strip().str.lstrip("'0") + " " + rows["at"].str.strip()
        return rows[~saves.isin(saves[missed.index[missed["verdict"] == ""]])]
    return rows


def read_rows(path: Path, encoding: str, meaning: Callable[[str], str]) -> pd.DataFrame:
    """Every row of one file, in the columns of `TYPES`."""
    rows = read_table(path, {name: (name,) for name in NAMES}, (*OPTIONAL, CODE), encoding)
    rows = _with_missed_saves(rows.reindex(columns=NAMES, fill_value="").astype("str"), path, encoding)
    return tidied(rows, path, meaning)


def tidied(cells: pd.DataFrame, path: Path, meaning: Callable[[str], str]) -> pd.DataFrame:
    rows = cells.reindex(columns=NAMES).astype("str").fillna("")
    # The apostrophe is the one that our CSV files put before text that looks like a formula.
    rows = rows.assign(
        **{name: rows[name].str.replace(r"^\s*'(\s*[=+\-@])", r"\1", regex=True).str.strip() for name in NAMES}
    )
    rows = rows.assign(tag=_each(meaning, rows["tag"]), reviewer=_each(single_spaced, rows["reviewer"]))
    ids, cleaned = require_ids(rows["subject_id"], path), _each(normalise, rows["tag"])
    if (cleaned == "").any():
        raise InputError(f"{path}, line {(cleaned == '').idxmax()}: has no tag. Fill it in or delete the row.")
    verdict = rows["verdict"].str.lower().map({typed: word for word, forms in SPELLINGS.items() for typed in forms})
    if verdict.isna().any():
        line = verdict.index[verdict.isna()][0]
        raise InputError(
            f"{path}, line {line}: {rows['verdict'][line][:40]!r} is no verdict. Write yes, no or unsure, or nothing."
        )
    try:
        times = parse_dates(rows["at"], path)
    except InputError as error:
        raise InputError(f"{path}: `at` holds a date that is unclear. Write dates as 2024-01-31 09:30.") from error
    by_page = rows["at"].str.fullmatch(r"[\d-]+T[\d:]+\.\d{3}Z")  # as nobody types a time
    chances, drawn = np.full((len(rows), 2), np.nan), (rows["chance"] != "") | (rows[CODE] != "")
    typed = rows.loc[drawn, ["chance", CODE]].itertuples()
    chances[drawn] = np.reshape([_chance(text, code, f"{path}, line {line}") for line, text, code in typed], (-1, 2))
    rows = rows.assign(key=keys_of(ids), subject_id=ids, cleaned=cleaned, verdict=verdict, at=times, by_page=by_page)
    rows = rows.assign(chance=chances[:, 0], rounding=chances[:, 1], file=str(path), line=rows.index)
    return rows[list(TYPES)].astype(TYPES)


def _each(function: Callable[[str], str], texts: pd.Series) -> pd.Series:
    """Of which few differ."""
    places, distinct = pd.factorize(texts)
    return pd.Series(pd.array([function(each) for each in distinct], "str").take(places), texts.index)


def _chance(text: str, code: str, where: str) -> tuple[float, float]:
    """Its value, and half a unit of its last digit. A spreadsheet can round it as far as 0.00."""
    text = _decoded(code, where) if code else text
    try:
        number = Decimal(text.replace(",", ".").removesuffix("%")).scaleb(-2 * text.endswith("%"))
        if 0 <= number <= 1:
            return float(number), 0.5 * 10.0 ** min(int(number.as_tuple().exponent), 0)
    except InvalidOperation:
        pass
    raise InputError(
        f"{where}: the chance {text[:40]!r} is not a number from 0 to 1. Copy the column again from the check file."
    )
