"""A sample's figures, worded for the reader of a paper."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from talktag.figures.canvas import BLUE, GREY, ORANGE, new_figure, wrapped

COLOURS = {"purity": BLUE, "completeness": ORANGE}
WIDTH = 52  # of a label, in characters


def legend_below(axes: Axes) -> None:
    """Where it can hide no point."""
    drop = (axes.xaxis.get_tightbbox() or axes.bbox).height / axes.figure.dpi
    below = axes.transAxes + ScaledTranslation(0, -drop - 0.12, axes.figure.dpi_scale_trans)
    axes.legend(loc="upper left", bbox_to_anchor=(0, 0), bbox_transform=below, frameon=False, borderaxespad=0)


def _meanings(tag: str) -> dict[str, str]:
    return {
        "purity": wrapped(f'Purity: share of the sample that is "{tag}"', WIDTH),
        "completeness": wrapped(f'Completeness: share of all "{tag}" in the sample', WIDTH),
    }


def _basis(summary: pd.Series) -> str:
    if pd.isna(summary["population"]):
        return "As the classifier expects: not yet measured"
    return f"From {summary['checked']:,} subjects inspected at random"


def _margins(rows: pd.DataFrame | pd.Series, name: str) -> np.ndarray:
    return np.abs([np.atleast_1d(rows[f"{name}{end}"] - rows[name]) for end in ("_low", "_high")]).astype(float)


def purity_and_completeness(curve: pd.DataFrame, summary: pd.Series) -> Figure:
    figure = new_figure(8.4, 4.8)
    trade_off, by_size = figure.subplots(1, 2)
    measured, meanings = "purity_low" in curve, _meanings(summary["tag"])
    style, band = "-" if measured else "--", {"alpha": 0.2, "linewidth": 0}
    trade_off.plot(curve["completeness"], curve["purity"], style, color=BLUE, label="As the cut in probability moves")
    for name, colour in COLOURS.items():
        by_size.plot(curve["subjects"], curve[name], style, color=colour, label=meanings[name])
        if measured:
            by_size.fill_between(curve["subjects"], curve[f"{name}_low"], curve[f"{name}_high"], color=colour, **band)
    if measured:
        by_size.fill_between([], [], color=GREY, label="95% intervals", **band)
        point = summary["completeness"], summary["purity"], *(_margins(summary, name) for name in COLOURS)
        trade_off.errorbar(*point, "ok", capsize=3, label="The sample, with its 95% intervals")
    line = trade_off.axhline if summary["goal"] == "purity" else trade_off.axvline
    line(summary["level"], color=GREY, linestyle=":", label=f"Goal: a {summary['goal']} of {summary['level']:g}")
    if summary["subjects"]:
        label = f"The sample: {summary['subjects']:,} with probability ≥ {summary['threshold']:.3g}"
        by_size.axvline(summary["subjects"], color="black", linewidth=1, label=label)

    trade_off.set(xlabel="Completeness", ylabel="Purity", xlim=(0, 1.02), ylim=(0, 1.02))
    status = summary["status"].split(";")[0].split(":")[0]
    trade_off.set_title(wrapped(f'Sample of "{summary["tag"]}": {status}', WIDTH), loc="left", fontsize="medium")
    by_size.set(xlabel="Number of subjects selected, likeliest first", xscale="log")
    by_size.set(ylabel="Purity or completeness", ylim=(0, 1.02))
    by_size.xaxis.set_major_formatter("{x:,.0f}")
    by_size.xaxis.set_minor_formatter("")
    by_size.set_title(_basis(summary), loc="left", fontsize="medium")
    for axes in (trade_off, by_size):
        legend_below(axes)
    return figure


def _bin_name(start: float, end: float, subjects: int) -> str:
    name = f"< {end:g}" if start == -np.inf else f"≥ {start:g}" if end == np.inf else f"{start:g} to {end:g}"
    return f"{'no value' if np.isnan(start) else name} ({subjects:,})"


def fraction_by_bin(bins: pd.DataFrame, summary: pd.Series) -> Figure:
    figure = new_figure(8.4, 4.8)
    fractions, quality = figure.subplots(1, 2)
    tag, places, (column, unit) = summary["tag"], np.arange(len(bins)), bins[["column", "unit"]].iloc[0]
    raw = bins["selected"] / bins["subjects"]
    fractions.plot(places - 0.12, raw, "s", color=GREY, fillstyle="none", label="Raw: selected by the classifier")
    label = "Corrected by inspection, with its 95% interval"
    fractions.errorbar(places, bins["fraction"], _margins(bins, "fraction"), fmt="ok", capsize=3, label=label)
    for shift, (name, label) in zip((-0.08, 0.08), _meanings(tag).items(), strict=True):
        style = {"fmt": "o" if name == "purity" else "D", "color": COLOURS[name], "capsize": 3, "label": label}
        quality.errorbar(places + shift, bins[name], _margins(bins, name), **style)

    fractions.set(ylabel=wrapped(f'Fraction of the bin that is "{tag}"', WIDTH), ylim=(0, None))
    fractions.set_title(_basis(summary), loc="left", fontsize="medium")
    quality.set(ylabel="Purity or completeness", ylim=(-0.02, 1.02))
    quality.set_title("The sample in each bin, with 95% intervals", loc="left", fontsize="medium")
    names = list(map(_bin_name, bins["from"], bins["to"], bins["subjects"]))
    for axes in (fractions, quality):
        if len(bins) > 4:
            axes.set_xticks(places, names, rotation=60, ha="right", rotation_mode="anchor")
        else:
            axes.set_xticks(places, [name.replace(" (", "\n(") for name in names])
        axes.set_xlabel(wrapped(column + f" in {unit}" * bool(unit) + " (subjects in the bin)", WIDTH))
        axes.set_xlim(-0.5, len(bins) - 0.5)
        legend_below(axes)
    return figure
