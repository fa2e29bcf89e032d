"""Figures 6, B.1 and B.2: how well each tag is learned, and what it looks like."""

import math
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from talktag.evaluation.bootstrap import ModelKey, as_matrix
from talktag.evaluation.paper_tables import MODEL_TITLES
from talktag.figures.canvas import BLUE, GREY, ORANGE, new_figure, wrapped
from talktag.images.lists import Entry, images_of
from talktag.images.thumbnails import thumbnail
from talktag.labels.pairs import labels_in

MARKERS = {"text": ("s", ORANGE, -0.18), "image": ("^", BLUE, 0), "multimodal": ("o", "#009e73", 0.18)}


def f1_against_frequency(per_tag: pd.DataFrame, counts: pd.Series) -> Figure:
    recipes = [recipe for recipe in per_tag["recipe"].unique() if recipe != "baseline"]
    figure = new_figure(max(7, 0.45 * len(counts)), 1.6 + 2.4 * len(recipes))
    panels = figure.subplots(len(recipes), sharex=True, squeeze=False)[:, 0]
    for axes, recipe in zip(panels, recipes, strict=True):
        for model, (marker, colour, offset) in MARKERS.items():
            rows = per_tag[(per_tag["recipe"] == recipe) & (per_tag["model"] == model)]
            if len(rows):
                rows, places = rows.set_index("tag").loc[counts.index], [i + offset for i in range(len(counts))]
                axes.vlines(places, rows["f1_low"], rows["f1_high"], color=colour, alpha=0.4)
                axes.plot(places, rows["f1"], marker, color=colour, label=MODEL_TITLES[model])
        axes.set(ylabel="Test F1, with 95% interval", ylim=(-0.03, 1.03))
        axes.set_title(f"{recipe} recipe", loc="left")
    panels[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0)
    labels = [f"{wrapped(str(tag), 32)} ({count})" for tag, count in counts.items()]
    panels[-1].set_xticks(range(len(counts)), labels, rotation=35, ha="right", rotation_mode="anchor")
    panels[-1].set_xlabel("Tag (subjects that carry it), rarest first")
    return figure


def examples(dataset: pd.DataFrame, tags: Sequence[str], checked: Iterable[Entry], kinds: Mapping[str, str]) -> Figure:
    """For each tag, the first training subject with the fewest other tags."""
    training = dataset[dataset["split"] == "train"].sort_values("tags", key=lambda given: given.map(len), kind="stable")
    chosen = training.explode("tags").drop_duplicates("tags").set_index("tags")["subject_id"]
    images = images_of(checked, subject_ids := chosen.drop_duplicates().tolist())
    columns = min(len(tags), 6 if len(tags) > 10 else 5)
    rows = math.ceil(len(tags) / columns)
    figure = new_figure(1.9 * columns, 0.3 + rows * (1.8 * len(images) + 0.4))
    grid = figure.subplots(rows * len(images), columns, squeeze=False)
    for axes in grid.flat:
        axes.axis("off")
    for index, tag in enumerate(tags):
        row, column = divmod(index, columns)
        panels = grid[row * len(images) : (row + 1) * len(images), column]
        panels[0].set_title(f"{wrapped(tag, 24)}\n{wrapped(chosen.get(tag, 'no training subject'), 26)}", fontsize=9)
        for axes, (name, kind) in zip(panels, kinds.items(), strict=True):
            if tag in chosen and (picture := thumbnail(images[name][subject_ids.index(chosen[tag])], kind, 320)):
                axes.imshow(picture)
    return figure


def precision_recall(dataset: pd.DataFrame, tags: Sequence[str], scores: Mapping[ModelKey, pd.DataFrame]) -> Figure:
    test = dataset[dataset["split"] == "test"]
    labels = labels_in(test)
    matrices = {key: as_matrix(table, "probability", test["subject_id"], tags) for key, table in scores.items()}
    columns = min(4, len(tags))
    rows = math.ceil(len(tags) / columns)
    figure = new_figure(max(2.3 * columns, 6), 2.1 * rows + 0.9)
    legend = {}
    for index, tag in enumerate(tags):
        known = labels.known[:, index]
        truth = labels.true[known, index]
        axes = figure.add_subplot(rows, columns, index + 1, xlim=(0, 1), ylim=(0, 1.03), xlabel="Recall")
        axes.set(title=f"{wrapped(tag, 22)} ({truth.sum()})", ylabel="" if index % columns else "Precision")
        if not truth.any():
            axes.text(0.5, 0.5, "no test subject\nhas this tag", ha="center", va="center", color=GREY)
            continue
        for (recipe, model), matrix in matrices.items():
            precision, recall, _ = precision_recall_curve(truth, matrix[known, index])
            colour = ORANGE if recipe == "paper" else BLUE
            (legend[f"{recipe}: {MODEL_TITLES[model]}"],) = axes.step(recall, precision, where="post", color=colour)
        legend["chance"] = axes.axhline(truth.mean(), color=GREY, linestyle=":")
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    return figure
