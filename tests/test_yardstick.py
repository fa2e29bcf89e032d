import sys
from pathlib import Path

import numpy as np
import pandas as pd

from projects import CHECKOUT

sys.path.append(str(CHECKOUT / "benchmarks"))
import yardstick  # noqa: E402


def test_the_yardstick_scores_every_subject_once_and_no_test_subject(project):
    project.config |= {"recipes": ["tuned"], "training": {"tuned": {"epochs": 0}}}
    project.run("train")
    path, dataset = Path(project.folder, "yardstick/sky.parquet"), project.read("dataset.parquet")
    yardstick.save_scores(project.folder, "sky")
    scores = pd.read_parquet(path)
    assert scores["subject_id"].value_counts().to_dict() == dict.fromkeys(
        dataset.query("split != 'test'")["subject_id"], 3
    )
    assert float(yardstick.row("sky", project.folder)["macro-F1"]) > 0.8

    (earlier := project.folder / "earlier/yardstick").mkdir(parents=True)
    scores.assign(predicted=scores["predicted"] & (np.arange(len(scores)) % 4 > 0)).to_parquet(earlier / path.name)
    row = yardstick.row("sky", project.folder, earlier.parent)
    gain, low, high = (float(each) for each in row["gain in macro-F1"].replace(" (", " to ")[:-1].split(" to "))
    assert 0 < low < gain < high < 0.4
    assert row["gain in macro-AP"] == "+0.000 (+0.000 to +0.000)"
