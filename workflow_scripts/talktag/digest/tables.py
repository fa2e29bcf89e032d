"""Who agrees on which subject's tags, and how each tag's use has changed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from talktag.catalogue.crossmatch import Blocks
from talktag.digest.known import match_known
from talktag.digest.positions import locate
from talktag.digest.settings import DigestSettings
from talktag.forum.exports import THREADS
from talktag.forum.tagging import DENIED, DOUBTFUL, NO_COMMENT
from talktag.labels.spelling import read_corrections
from talktag.labels.targets import clean_tags
from talktag.report.rendering import link_to
from talktag.settings.sections import Tags

SEVERAL = 2
RECENT = pd.Timedelta(days=30)
NEW, RISING = "new", "rising"
# A rising tag's share of the comments has grown by this factor. The chance is that of any false alarm in a digest.
GROWTH, CHANCE = 2, 0.05


@dataclass(frozen=True)
class Digest:
    """docs/digest.md has the columns."""

    subjects: pd.DataFrame
    targets: pd.DataFrame
    months: pd.DataFrame
    trends: pd.DataFrame
    positions: pd.DataFrame
    notes: list[str]  # one on each catalogue of known objects


def make_digest(
    comments: pd.DataFrame, uses: pd.DataFrame, catalogue: Blocks | None, settings: DigestSettings
) -> Digest:
    """`comments` and `uses` are those of `ForumTables`."""
    discussed = pd.concat([table[["key", "subject_id"]] for table in (comments, uses)]).drop_duplicates("key")
    located, notes = match_known(locate(discussed, comments, catalogue), settings.known)
    about = discussed.set_index("key").join(located).assign(link=_links(discussed, comments, settings.link))
    uses, tags = _cleaned(uses, settings.tags)
    subjects = ranked(uses, about)
    given = uses[uses["use"] != DENIED]
    return Digest(
        subjects,
        ranked(uses[uses["target"] != ""].assign(tag=lambda rows: rows["target"]), about),
        by_month(given),
        trends(given, subjects, comments["created_at"]).join(tags, on="tag"),
        about[about["position_from"] != ""].reset_index(drop=True),
        notes,
    )


def _links(subjects: pd.DataFrame, comments: pd.DataFrame, template: str | None) -> pd.Series:
    """To the subject's page, or else to its first thread."""
    if template:
        return pd.Series([link_to(each, template) for each in subjects["subject_id"].tolist()], subjects["key"], "str")
    threads = comments.loc[comments["thread"] != "", ["key", "thread"]].drop_duplicates("key").set_index("key")
    return (THREADS + threads["thread"]).reindex(subjects["key"], fill_value="")


def _cleaned(uses: pd.DataFrame, settings: Tags) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The uses with their cleaned `tag` and its `target`; and by tag, its usual `spelling` and its `target`."""
    corrections = read_corrections(settings.corrections, settings.encoding) if settings.corrections else {}
    # As in the audit, a denial has no say in how a tag is spelt.
    statements = uses[["key", "raw"]].assign(user="", positive_only=uses["use"] != DENIED)
    cleaned = clean_tags(statements, settings.targets, 0, corrections, training=False, ignore=settings.ignore)
    names = cleaned.audit.loc[cleaned.audit["cleaned"] != "", ["raw", "cleaned", "target"]]
    names = names.rename(columns={"cleaned": "tag"})
    tags = names.drop_duplicates("tag").set_index("tag")
    spellings = pd.Series(cleaned.vocabulary.usual_spellings(), dtype="str")
    # A vote on a tag is no comment.
    uses = uses.assign(identity=uses["identity"].where(uses["identity"] != NO_COMMENT))
    return uses.merge(names, on="raw"), tags.assign(spelling=spellings)[["spelling", "target"]]


def ranked(uses: pd.DataFrame, about: pd.DataFrame) -> pd.DataFrame:
    """A row per tag and subject, and within a tag the best supported first. All who have no name count as one."""
    people = pd.Series(pd.factorize(uses["user"])[0], uses.index)
    counts = (
        uses.assign(
            gave=people.where(uses["use"] != DENIED),
            sure=people.where(~uses["use"].isin([DENIED, DOUBTFUL])),
            denied=people.where(uses["use"] == DENIED),
        )
        .groupby(["tag", "key"])
        .agg(
            volunteers=("gave", "nunique"),
            doubtful=("sure", "nunique"),
            denied=("denied", "nunique"),
            comments=("identity", "nunique"),
            first_at=("created_at", "min"),
            last_at=("created_at", "max"),
        )
        .assign(doubtful=lambda rows: rows["volunteers"] - rows["doubtful"])
        .reset_index()
    )
    rows = best_first(counts).sort_values("tag", kind="stable").join(about, on="key")
    rows = rows.assign(first_at=_as_text(rows["first_at"]), last_at=_as_text(rows["last_at"]))
    return rows[["subject_id", "tag", *counts.columns[2:], *about.columns.drop("subject_id")]].reset_index(drop=True)


def _as_text(times: pd.Series) -> pd.Series:
    """As Talk writes them. Writing times with a zone takes pandas longer than all the counting."""
    texts = np.datetime_as_string(times.dt.tz_localize(None).to_numpy(), "ms", "UTC")
    return pd.Series(texts, times.index, "str").where(times.notna(), "")


def best_first(rows: pd.DataFrame) -> pd.DataFrame:
    order = {"volunteers": False, "denied": True, "doubtful": True, "comments": False, "last_at": False}
    return rows.sort_values(list(order), ascending=list(order.values()))


def _use(given: pd.DataFrame, *by: str) -> pd.DataFrame:
    return given.groupby(list(by), dropna=False).agg(
        subjects=("key", "nunique"), volunteers=("user", "nunique"), comments=("identity", "nunique")
    )


def by_month(given: pd.DataFrame) -> pd.DataFrame:
    """A row per tag and month in which it was used, in UTC. Uses without a date have no month."""
    months = given["created_at"].dt.tz_localize(None).dt.to_period("M")
    return _use(given.assign(month=months), "tag", "month").reset_index()


def trends(given: pd.DataFrame, subjects: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    """A row per tag, the most used first. `times` are those of all comments, of which the last ends what is recent."""
    since = times.max() - RECENT if times.notna().any() else pd.Timestamp.max.tz_localize("UTC").floor("D")
    table = _use(given, "tag")
    recent, earlier = (
        _use(given[period], "tag").reindex(table.index, fill_value=0)
        for period in (given["created_at"] > since, given["created_at"] <= since)
    )
    now, before = int((times > since).sum()), int((times <= since).sum())
    # One person's spree is no trend. An export without names cannot show one.
    spread = (recent["volunteers"] >= SEVERAL) | bool((given["user"] == "").all())
    grown = recent["comments"] * before >= GROWTH * earlier["comments"] * now
    # With a steady share, each of a tag's comments is as likely to be recent as any other comment is.
    chance = bdtrc(recent["comments"] - 1, recent["comments"] + earlier["comments"], now / max(now + before, 1))
    is_new = (recent["comments"] > 0) & (earlier["comments"] == 0) & (before > 0)
    rising = spread & grown & (chance < CHANCE / max((spread & (recent["comments"] > 0)).sum(), 1))
    agreed = subjects["tag"][subjects["volunteers"] >= SEVERAL].value_counts().reindex(table.index, fill_value=0)
    table = table.join(given.groupby("tag")["created_at"].agg(first_at="min", last_at="max")).assign(
        agreed=agreed,
        recent_volunteers=recent["volunteers"],
        recent_comments=recent["comments"],
        earlier_comments=earlier["comments"],
        trend=np.select([is_new, rising], [NEW, RISING], ""),
    )
    return table.sort_values("subjects", ascending=False, kind="stable").reset_index()
