"""The waits in the review page's loop on `mgcls`: python benchmarks/review_loop.py DATA_FOLDER WORK_FOLDER

The page's own questions are asked without a browser, and an astronomer's scores answer them: 4 and 5 are yes. It judges
100 subjects, trains, draws a sample, checks it and downloads it. Only the vectors of the index are kept between runs.
"""

import resource
import shutil
import sys
import time
from contextlib import chdir, closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from talktag.cli.reviewed import Reviewed
from talktag.review.app import create_app
from talktag.review.live import Review
from workflow_runs import real_dataset

TAG, PURITY, CHECKS = "interesting", 0.5, 150


def clocks() -> np.ndarray:
    cpu = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return np.array([time.perf_counter(), cpu])


class Page:
    def __init__(self, review: Review, sought: pd.Series) -> None:
        self.http, self.sought, self.waits = create_app(review, "token").test_client(), sought, np.zeros(2)

    def ask(self, name: str, mode: str = "find", **more: object) -> Any:
        response = self.http.post(f"/token/api/{name}", json={"mode": mode, "tag": TAG, **more})
        return response.json if response.status_code == 200 else sys.exit(response.text)

    def judge(self, mode: str, count: int) -> None:
        for subject in self.ask("unseen", mode, count=count):
            self.ask("give", mode, subject=subject, verdict="yes" if self.sought[subject] else "no")

    def wait_for(self, name: str, **more: object) -> None:
        start = clocks()
        self.ask(name, "find", **more)
        while (run := self.http.get("/token/api/news").get_json()["run"])["state"] == "running":
            time.sleep(0.5)
        if run["state"] != "done":
            sys.exit(run["failure"])
        self.waits += (took := clocks() - start) * (name != "index")
        print("{:8}{:6.1f} s, {:6.1f} s of CPU".format(name, *took), run["log"], flush=True)


if __name__ == "__main__":
    data, folder = map(Path, sys.argv[1:3])
    sought = pd.read_csv(data / "mgcls/scores.csv", index_col="source")["score"] >= 4
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "my.yaml").write_text(yaml.safe_dump({"datasets": {"mgcls": real_dataset(data, folder, "mgcls")}}))
    with chdir(folder):
        if Path("indexed").exists():
            for name in ("cache", "results", "verdicts", ".snakemake"):
                shutil.rmtree(name, ignore_errors=True)
            shutil.copytree("indexed", "cache")
        with closing(Review(Reviewed(["my.yaml"]))) as review:
            page = Page(review, sought)
            page.wait_for("index")
            if not Path("indexed").exists():
                shutil.copytree("cache", "indexed")
            page.judge("unusual", 28)
            for _ in range(3):
                page.judge("find", 24)
            page.wait_for("train")
            page.wait_for("draw", goal="purity", level=PURITY, check=CHECKS)
            page.judge("check", CHECKS)
            page.wait_for("finish")
            size, steps = len(page.http.get(f"/token/sample.zip?tag={TAG}").data), page.ask("steps")
    print("{:8}{:6.1f} s, {:6.1f} s of CPU, once it is indexed".format("in all", *page.waits))
    written = steps["sample"]["written"]
    print(f"{steps['yes']} yes, {steps['no']} no; {written['status']}; {size:,} bytes\n{written['sentence']}")
