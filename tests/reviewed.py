"""A simulated results folder that is ready for review, and the page's questions without a browser."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from explored import true_tag, write_explored
from projects import FIRST_ID
from talktag.catalogue.own_columns import write_columns
from talktag.cli.reviewed import Reviewed
from talktag.files.outputs import Writer
from talktag.labels.verdict_files import read_verdicts
from talktag.review.app import create_app
from talktag.review.live import Review
from talktag.samples.making import make_sample
from talktag.settings.sections import Catalogue, Sample

TOKEN = "the-token"
VERDICTS, DRAWS = Path("verdicts/sky.csv"), Path("verdicts/sky.draws")
SAMPLE = {"tag": "bent", "purity": 0.5, "check": 20}


def catalogue():
    ids = [str(FIRST_ID + row) for row in range(48)]
    probability = np.array([0.9 * (true_tag(each) == "bent") for each in ids]) + np.linspace(0.01, 0.05, 48)
    return pd.DataFrame({"subject_id": ids, "ra": 1.0, "dec": 2.0, "probability": probability})


def write_reviewable(encoders=None):
    """In the working directory, with a drawn sample, whose rows it returns."""
    results, write = write_explored(Path.cwd(), encoders), Writer()
    write.table(catalogue().rename(columns={"probability": "p_bent"}), results / "predictions/catalogue.parquet")
    (results / "work/targets.json").write_text(json.dumps({"bent": ["bent"]}))
    drawn = make_sample(catalogue(), read_verdicts([]), Sample(**SAMPLE), DRAWS).to_check
    write.table(drawn, results / "work/samples/bent.check.csv", results / "samples/bent.check.csv")
    columns = catalogue()[["subject_id"]].assign(flux=np.arange(48) / 4, field=["Abell 85", "Coma"] * 24)
    columns.rename(columns={"subject_id": "id"}).to_csv("catalogue.csv", index=False)
    write_columns(Catalogue(path="catalogue.csv", id="id"), results / "work/every_columns.parquet", every=True)
    dataset = {
        "forum": {"comments": "comments.json", "link": "https://talk.invalid/{subject_id}"},
        "catalogue": {"path": "catalogue.csv", "id": "id"},
        "images": [{"name": "radio", "path": "images/{id}.png", "kind": "radio"}],
        "tags": {"targets": [{"name": name} for name in ("double", "compact", "bent")]},
        "samples": [SAMPLE],
    }
    Path("settings.yaml").write_text(yaml.safe_dump({"datasets": {"sky": dataset}}))
    return drawn.assign(chance=read_verdicts([results / "samples/bent.check.csv"])["chance"].to_numpy())


def review_app(reviewer="", hub_prefix=""):
    return create_app(Review(Reviewed(["settings.yaml"], reviewer=reviewer)), TOKEN, hub_prefix)


class Client:
    def __init__(self, reviewer=""):
        self.http = review_app(reviewer).test_client()

    def get(self, address, **query):
        return self.http.get(f"/{TOKEN}/{address}", query_string=query)

    def ask(self, name, mode, tag, status=200, **more):
        response = self.http.post(f"/{TOKEN}/api/{name}", json={"mode": mode, "tag": tag, **more})
        assert response.status_code == status, response.text
        return response.json

    def answer(self, mode, tag, subjects, truth=None):
        for subject in subjects:
            self.ask("give", mode, tag, subject=subject, verdict="yes" if true_tag(subject) == (truth or tag) else "no")
