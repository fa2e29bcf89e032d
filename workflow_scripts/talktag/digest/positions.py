"""Where each discussed subject is: by the catalogue, or else by what volunteers typed, if that is beyond doubt."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from talktag.catalogue.coordinates import read_angles
from talktag.catalogue.crossmatch import Blocks, with_status
from talktag.catalogue.position_columns import Axis
from talktag.files.ids import among
from talktag.images.sky import directions

CATALOGUE, DISAGREE = "catalogue", "comments disagree"
# Best first. A name is cut short, and a link to a sky viewer has the centre of somebody's view.
TYPED, NAME, LINK = FORMS = "typed", "name", "link"
# Positions that are further apart are those of different objects, and nothing says which is the subject.
AGREE_ARCSEC = 60

_START, _END = r"(?<![\w.:+-])", r"(?![.:]?\d)"
_GAP = r"[ \t,;/|]"


def _sexagesimal(marks: str, fraction: str = "?") -> str:
    return rf"\d\d?(?: ?[:{marks}] ?| )\d\d(?: ?[:m'′’] ?| )\d\d(?:\.\d+){fraction}(?:s\b|[\"″”]|'')?"


_DEGREES = r"\d{1,3}\.\d{3,}(?:d\b|°| ?deg(?:rees)?\b)?"
_RA, _DEC = (rf"(?:{_sexagesimal(marks)}|{_DEGREES})" for marks in ("h", "d°º"))
_IS = r"(?: ?\(?j2000\)?)?[\s:=*(]{0,6}"
_RA_IS, _DEC_IS = r"(?<![a-z])(?:r\.?a\.?|right ascension)", r"dec(?:l|lination)?\.?"
_TYPED = [
    rf"{_RA_IS}[ ,/&]{{0,3}}{_DEC_IS}{_IS}({_RA})(?:{_GAP}+|(?=[+-]))([+-]?{_DEC}){_END}",
    rf"{_RA_IS}{_IS}({_RA})[\s,;/|*]{{0,6}}(?:and )?{_DEC_IS}{_IS}([+-]?{_DEC}){_END}",
    # Without those words, a sign and a fraction of a second tell a position from two times of day.
    rf"{_START}({_sexagesimal('h', '')}){_GAP}*([+-]{_sexagesimal('d°º')}){_END}",
    rf"{_START}(\d\d?h ?\d\dm ?\d\d(?:\.\d+)?s){_GAP}*([+-]?{_sexagesimal('d°º')}){_END}",
]
# Two bare numbers may be anything, so both must be precise, and no third may stand beside them.
_BARE = rf"{_START}(\d{{2,3}}\.\d{{4,}})(?:[ \t,]+|(?=[+-]))([+-]?\d\d?\.\d{{4,}}){_END}"
_OTHER_AFTER = re.compile(
    r"[ \t,]*[+-]?\d+\.\d{4}| ?(?:±|\+/?-|%|(?:s|secs?|seconds|days?|mag|px|pixels?|m?jy|[kmg]?hz|kev|km)\b)"
)
_OTHER_BEFORE = re.compile(
    r"(?:\.\d{4,}[ \t,]*|(?:galactic|ecliptic|\b(?:g?l[, ]+g?b|x[, ]+y|g?l(?:on|at)\w*|pixels?|mags?|times?|t)"
    r"|\bl ?=|dec\w*\W+r\.?a)\W*)$"
)
# An exponent, or a hemisphere in the place of a sign.
_UNFINISHED = re.compile(r"e[+-]?\d| ?(?:s|south)\b")
HOURS = 24
# Without a fraction of a second, as in J1444-0051 and J144428-005142, a name is 15 arcseconds out or more.
_NAME = re.compile(r"j(\d\d)(\d\d)(\d\d)\.?(\d{1,3})([+-]\d\d)(\d\d)(\d\d)\.?(\d{0,3})(?!\d)")
_URL = re.compile(r"https?://[^\s)\]]+")
_IN_LINK = re.compile(r"[?&;]ra=(?:%20|\+)*(\d{1,3}\.\d{3,})&(?:amp;)?dec=(?:%20|%2b|\+)*(-?\d\d?\.\d{3,})(?![\de])")
# Every form holds one of these, so that most comments need no closer look.
_CUES = r"\d\.\d{3}|\d[:m'′’ ] ?\d\d(?:\.\d|\D+\d\d?\D+\d\d)|[Jj]\d{6}"
_PAIRS = [re.compile(pattern) for pattern in (*_TYPED, _BARE)]


def positions_in(body: str) -> Iterator[tuple[str, str, str]]:
    """The form of each position in a comment, and its two angles as text. Those that say what they are come first."""
    body = re.sub("[−–]", "-", body.lower().replace("\u00a0", " "))
    text = _URL.sub("\n", body)
    if not re.search(r"b1950|\(1950|fk4", text):
        for pattern in _PAIRS:
            yield from ((TYPED, pair[1], pair[2]) for pair in pattern.finditer(text) if not _is_something_else(pair))
    for hours, minutes, seconds, fraction, *dec in _NAME.findall(text):
        yield NAME, f"{hours}:{minutes}:{seconds}.{fraction}", "{}:{}:{}.{}".format(*dec)
    yield from ((LINK, ra, dec) for ra, dec in _IN_LINK.findall(body))


def _is_something_else(pair: re.Match[str]) -> bool:
    if _UNFINISHED.match(pair.string, pair.end()):
        return True
    if pair.re is _PAIRS[-1]:  # under 24 it may be in hours, or as well a magnitude or a redshift
        before = pair.string[max(pair.start() - 30, 0) : pair.start()]
        is_range = pair.end(1) == pair.start(2) and float(pair[1]) < -float(pair[2])
        is_other = _OTHER_BEFORE.search(before) or _OTHER_AFTER.match(pair.string, pair.end())
        return float(pair[1]) < HOURS or is_range or bool(is_other)
    times = re.fullmatch(r"(\d+):[\d:.]+-(\d+):[\d:.]+", pair[0])  # from one time of day to another
    return times is not None and 0 <= int(times[2]) - int(times[1]) <= 1


def typed_positions(comments: pd.DataFrame) -> pd.DataFrame:
    """`key`, `position_from`, `ra`, `dec` and `slack` of every position in these comments, in their order."""
    cued = comments[comments["body"].str.contains(_CUES)]
    rows = [
        (key, *found)
        for key, body in zip(cued["key"].tolist(), cued["body"].tolist(), strict=True)
        for found in dict.fromkeys(positions_in(body))
    ]
    found = pd.DataFrame(rows, columns=["key", "position_from", "ra", "dec"], dtype="str")
    angles = {axis.name: read_angles(found[axis.name], axis)[0] for axis in (Axis("ra", "ra"), Axis("dec", "dec"))}
    across = _last_digit(found["ra"], 15) * np.cos(np.radians(angles["dec"]))
    return found.assign(**angles, slack=np.hypot(across, _last_digit(found["dec"], 1))).dropna()


def _last_digit(angles: pd.Series, arcsec_in_a_second: int) -> pd.Series:
    """In arcseconds: how far out an angle is at most, if it was cut short there."""
    decimals = angles.str.extract(r"\.(\d+)")[0].fillna("").str.len()
    return 10.0**-decimals * np.where(angles.str.match(r"[+-]?\d+\."), 3600, arcsec_in_a_second)


def locate(subjects: pd.DataFrame, comments: pd.DataFrame, catalogue: Blocks | None) -> pd.DataFrame:
    """Each subject's `ra`, `dec`, `position_from` and its `slack` in arcseconds, by key."""
    listed = pd.concat(rows[rows["status"] == "matched"] for rows in with_status(subjects, catalogue))
    listed = listed[["key", "ra", "dec"]].dropna().assign(position_from=CATALOGUE, slack=0.0)
    found = typed_positions(comments[~among(comments["key"], listed["key"])])
    found = found.sort_values("position_from", key=lambda forms: forms.map(FORMS.index), kind="stable")
    best = found.groupby("key")[["ra", "dec"]].transform("first")
    apart = directions(*found[["ra", "dec"]].to_numpy().T) - directions(*best.to_numpy().T)
    disputed = among(found["key"], found["key"][np.linalg.norm(apart, axis=1) > np.radians(AGREE_ARCSEC / 3600)])
    found.loc[disputed, ["ra", "dec", "position_from"]] = np.nan, np.nan, DISAGREE
    located = pd.concat([listed, found.drop_duplicates("key")]).set_index("key").reindex(subjects["key"])
    return located.fillna({"position_from": ""}).round({"ra": 7, "dec": 7})
