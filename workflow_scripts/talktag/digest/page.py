"""The digest as one page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from talktag.digest import positions
from talktag.digest.tables import NEW, RECENT, RISING, SEVERAL, Digest, best_first
from talktag.report.rendering import render

TAGS_SHOWN, LEADERS_SHOWN, UNMATCHED_SHOWN, TRENDS_SHOWN, MONTHS_SHOWN = 100, 15, 50, 10, 120
# Of each tag: those that are agreed, but no fewer and no more than this.
SUBJECTS_SHOWN = 15, 100
SOURCES = {
    positions.CATALOGUE: "from the catalogue",
    positions.TYPED: "typed in a comment",
    positions.NAME: "from a name in a comment",
    positions.LINK: "from a link in a comment",
}


def render_digest(digest: Digest, comments: pd.DataFrame, boards: Sequence[object], name: str, simulated: bool) -> str:
    tags, times = digest.trends, comments["created_at"].dropna()
    agreed = best_first(digest.subjects[digest.subjects["volunteers"] >= SEVERAL])
    unmatched = agreed[agreed["ra"].notna() & (agreed["known"] == "")]
    recent = tags[tags["recent_comments"] > 0].sort_values(["recent_volunteers", "recent_comments"], ascending=False)
    # A tag that several agree on is shown, however rare.
    shown = tags.loc[tags.sort_values("agreed", ascending=False, kind="stable").index[:TAGS_SHOWN].sort_values()]
    first = digest.months["month"].min()
    months = pd.period_range(first, f"{times.max():%Y-%m}", freq="M") if pd.notna(first) else pd.Index([])
    months, sources = months[-MONTHS_SHOWN:], digest.positions["position_from"].value_counts()
    merged = tags[tags["target"] != ""].groupby("target")["spelling"].agg(list).loc[lambda each: each.map(len) > 1]
    return render(
        Path(__file__).with_name("templates") / "digest.html",
        name,
        simulated,
        comments=len(comments),
        discussed=comments["key"].nunique(),
        writers=comments["user"][comments["user"] != ""].nunique(),
        boards=boards,
        period=(times.min(), times.max()) if len(times) else None,
        days=RECENT.days,
        recent_comments=int((times > times.max() - RECENT).sum()) if len(times) else 0,
        dated_comments=len(times),
        tag_count=len(tags),
        tagged=digest.subjects["subject_id"][digest.subjects["volunteers"] > 0].nunique(),
        agreed=agreed["subject_id"].nunique(),
        leaders={"rows": _records(agreed.head(LEADERS_SHOWN)), "count": len(agreed)},
        unmatched={"rows": _records(unmatched.head(UNMATCHED_SHOWN)), "count": len(unmatched)},
        spelling=dict(zip(tags["tag"].tolist(), tags["spelling"].tolist(), strict=True)),
        sources=SOURCES,
        located={SOURCES[each]: int(sources[each]) for each in SOURCES if each in sources},
        disputed=int(sources.get(positions.DISAGREE, 0)),
        known=digest.notes,
        most_used=_records(recent.head(TRENDS_SHOWN)),
        trends={each: _records(recent[recent["trend"] == each].head(TRENDS_SHOWN)) for each in (RISING, NEW)},
        tags={tag["tag"]: tag for tag in _records(shown)},
        months=list(map(str, months)),
        bars=_bars(digest.months, shown["tag"], months),
        subjects=_best(digest.subjects, shown["tag"]),
        merged=merged.to_dict(),
        targets=_best(digest.targets, merged.index),
    )


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _best(subjects: pd.DataFrame, tags: pd.Series | pd.Index) -> dict[Any, dict[str, object]]:
    given = subjects[subjects["tag"].isin(tags) & (subjects["volunteers"] > 0)]
    best: dict[Any, dict[str, object]] = {}
    for tag, rows in given.groupby("tag"):
        agreed = int((rows["volunteers"] >= SEVERAL).sum())
        best[tag] = {
            "rows": _records(rows.head(np.clip(agreed, *SUBJECTS_SHOWN))),
            "count": len(rows),
            "agreed": agreed,
        }
    return best


def _bars(use: pd.DataFrame, tags: pd.Series, months: pd.Index) -> dict[Any, dict[int, int]]:
    """Each tag's comments, by the place of their month."""
    use = use[use["tag"].isin(tags) & use["month"].isin(months)]
    return {
        tag: dict(zip(months.get_indexer(pd.Index(rows["month"])).tolist(), rows["comments"].tolist(), strict=True))
        for tag, rows in use.groupby("tag")
    }
