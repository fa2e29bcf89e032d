"""The paper's Table 2."""

import pandas as pd

CAPTION = "Tags, comments and words per subject, over all subjects that were discussed or labelled."


def table_2(forum_subjects: pd.DataFrame, comments: pd.DataFrame | None) -> pd.DataFrame:
    counts = {"Unique tags": forum_subjects["distinct_tags"]}
    if comments is not None:
        words = pd.Series([len(body.split()) for body in comments["body"].tolist()], comments["key"])
        counts["Comments"] = forum_subjects["comments"]
        counts["Word count"] = words.groupby("key").sum().reindex(forum_subjects["key"], fill_value=0)
    table = pd.DataFrame({name: values.describe().drop("count") for name, values in counts.items()}).T
    table.columns = ["Mean", "Std Dev", "Min", "25%", "50%", "75%", "Max"]
    return table.rename_axis("per subject").reset_index()
