"""Do samples hold on real data? python benchmarks/sample_purity.py DATA WORK [--model FOLDER] [--figure FILE]

A model learns from 300 labels of FIRST, unless one is given. The sources whose labels were hidden are the catalogue,
and the astronomers' classes answer each draw. Brightness is the sum of a cutout's pixels, as the data has no flux.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

from sample_coverage import scored, summarised
from talktag.figures.samples import fraction_by_bin, legend_below
from talktag.files.outputs import Writer, read_json
from talktag.samples.bins import bin_table
from talktag.samples.making import BINNED, Assessed, assess, read_probabilities
from talktag.settings.sections import Bins, Sample
from training_cost import FIRST, few_labels
from workflow_runs import run

NAME, LABELS, CHECKS, SHOWN = "first-300", 300, 210, "bent"


def predicted(data: Path, folder: Path, model: Path | None) -> Path:
    """The data set's results."""
    folder.mkdir(parents=True, exist_ok=True)
    dataset = few_labels(data, folder, LABELS, noisy=False)
    if model:
        dataset = {key: dataset[key] for key in ("root", "catalogue", "images")} | {"model": str(model.resolve())}
    run(folder, {"datasets": {NAME: dataset}}, f"results/{NAME}/predictions/catalogue.parquet")
    return folder / "results" / NAME


def checked(catalogue: pd.DataFrame, truth: pd.Series, sample: Sample) -> tuple[Assessed, Sample, np.ndarray]:
    """Last comes the truth, in the order of the ranking."""

    def verdicts(ids: pd.Series, chances: np.ndarray) -> pd.DataFrame:
        own = {"key": ids.str.lower(), "subject_id": ids, "verdict": np.where(truth[ids], "yes", "no")}
        same = {"tag": sample.tag, "cleaned": sample.tag, "reviewer": "", "rounding": 0.0, "file": ""}
        return pd.DataFrame({**own, "chance": chances, **same})

    with TemporaryDirectory() as folder:
        state = assess(catalogue, verdicts(catalogue["subject_id"][:0], np.zeros(0)), sample, Path(folder, "sky.draws"))
        given = verdicts(state.ranked["subject_id"][state.asked.index], state.asked.to_numpy())
        state = assess(catalogue, given, sample, Path(folder, "sky.draws"))
    return state, sample, truth[state.ranked["subject_id"]].to_numpy()


def show(state: Assessed, sample: Sample, truth: np.ndarray, path: Path) -> None:
    assert state.cut and sample.by and state.bins is not None
    bins = bin_table(state.evidence, int(state.cut.row["subjects"]), state.bins, sample.by, measured=True)
    summary = pd.Series({"tag": sample.tag, "checked": CHECKS, "population": state.cut.row["population"]})
    figure = fraction_by_bin(bins.assign(column=sample.by.column, unit=""), summary)
    true = pd.Series(truth).groupby(state.bins).mean()
    figure.axes[0].plot(
        true.index + 0.12, true, "*", color="firebrick", markersize=9, label="True: astronomers' classes"
    )
    legend_below(figure.axes[0])
    Writer().figure(figure, [str(path)])
    print(bins.assign(true=true).round(3).T.to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("data", "work", "--model", "--figure"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("--draws", type=int, default=200)
    given = parser.parse_args()
    results = predicted(given.data, given.work, given.model)
    classes = pd.read_csv(given.work / "catalogue.csv", index_col="source_id")["tags"]
    hidden = classes.index.difference(pd.read_csv(given.work / "labels.csv")["source_id"].tolist())
    brightness: pd.Series = pd.Series(
        {each: np.asarray(Image.open(given.data / FIRST / f"images/{each}.png")).sum() / 255 for each in hidden}
    )
    by = Bins(column="Summed pixel brightness", edges=np.quantile(brightness, [1 / 3, 2 / 3]).round().tolist())
    tags, table = list(read_json(results / "work/targets.json")), {}
    for tag in tags:
        rows = read_probabilities(results / "predictions/catalogue.parquet", tags, tag)
        rows = rows[rows["subject_id"].isin(hidden)].assign(**{BINNED: lambda own: own["subject_id"].map(brightness)})
        samples = (Sample(tag=tag, purity=0.8, check=CHECKS, seed=seed, by=by) for seed in range(given.draws))
        draws = [checked(rows, classes == tag, sample) for sample in samples]
        trials = pd.DataFrame(scored(*draw) for draw in draws)
        table[tag] = summarised(trials)
        table[tag]["mean fraction width"] = trials["fraction width"].mean()
        table[tag]["worst fraction"] = trials.filter(regex=r"bin \d fraction").mean().min()
        if tag == SHOWN:
            show(*draws[0], given.figure or given.work / "bins.png")
    print(f"{len(hidden):,} sources, {given.draws} draws of {CHECKS} a tag\n{pd.DataFrame(table).round(3).to_string()}")
