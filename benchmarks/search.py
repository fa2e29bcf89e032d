"""Do a tag's words find it without any hashtag? python benchmarks/search.py DATA_FOLDER WORK_FOLDER"""

import json
import re
import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import average_precision_score

from talktag.explorer import Explorer
from talktag.forum.hashtags import ANY_HASHTAG
from workflow_runs import real_dataset, run

NAME = "burst-chaser"


def plain_name(tag: str) -> str:
    return re.sub(r"\b(fast|slow)(rise|decay)", r"\1 \2", tag.replace("_", " "))


def without_hashtags(data: Path, folder: Path, dataset: dict) -> dict:
    comments = json.loads((data / NAME / "comments.json").read_bytes())
    for comment in comments:
        comment["comment_body"] = ANY_HASHTAG.sub(" ", comment["comment_body"] or "")
    (path := folder / "no-hashtags.json").write_text(json.dumps(comments))
    return dataset | {"forum": {"comments": str(path.resolve())}}


if __name__ == "__main__":
    data, folder = map(Path, sys.argv[1:3])
    folder.mkdir(parents=True, exist_ok=True)
    dataset = real_dataset(data, folder, NAME)
    config = {"datasets": {NAME: dataset, "no-hashtags": without_hashtags(data, folder, dataset)}}
    index = [f"results/no-hashtags/explore/{name}" for name in ("index.json", "passages.parquet")]
    run(folder, config, f"results/{NAME}/audit/labels.csv", *index)

    explorer = Explorer.load(folder / "results/no-hashtags")
    assert not explorer.tags
    labels = pd.read_csv(folder / f"results/{NAME}/audit/labels.csv", dtype={"subject_id": str})
    texts = pd.Series({each: " ".join(explorer.subject(each).comments).lower() for each in explorer.subject_ids})
    silent = ~texts.str.contains(r"\w")
    rows = {}
    for tag, own in labels[labels["value"] >= 0.5].groupby("tag"):
        true, words = texts.index.isin(own["subject_id"]), plain_name(str(tag))
        found = explorer.search(words).set_index("subject_id")["score"][texts.index]
        rows[words] = {
            "subjects": true.sum(),
            "chance": true.mean(),
            "keywords": average_precision_score(true, sum(texts.str.contains(word) for word in words.split())),
            "search": average_precision_score(true, found),
            "wordless: chance": true[silent].mean(),
            "wordless: search": average_precision_score(true[silent], found[silent]) if true[silent].any() else 0,
        }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(f"Average precision over {len(texts)} subjects, and over the {silent.sum()} with no word written about them")
    print(table.round(3).to_string())
