"""A sample by the bins of one of the catalogue's columns."""

import numpy as np
import pandas as pd

from talktag.samples.counts import Evidence
from talktag.samples.intervals import ENDS, estimates, vetted_completeness
from talktag.settings.sections import Bins

SHARES = [f"{name}{end}" for name in ("purity", "completeness", "fraction", "vetted_completeness") for end in ENDS]


def bin_numbers(values: np.ndarray, by: Bins) -> np.ndarray:
    """A bin holds its lower edge. The one after the last is for the subjects with no value."""
    # In the column's own precision, or a value of 0.7 may lie below an edge of 0.7.
    edges = np.array(by.edges, values.dtype if values.dtype.kind == "f" else float)
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values, side="right"))


def bin_table(evidence: Evidence, size: int, numbers: np.ndarray, by: Bins, measured: bool) -> pd.DataFrame:
    """For the sample of the first `size` subjects. `fraction` is the share of a bin that has the tag."""
    rows, edges = [], [-np.inf, *by.edges, np.inf]
    for number in range(max(len(by.edges), numbers.max()) + 1):
        among = numbers == number
        start, end = edges[number : number + 2] if number <= len(by.edges) else (np.nan, np.nan)
        subjects, vetted = among.sum(), among[evidence.known["yes"]].sum()
        row = {"from": start, "to": end, "subjects": subjects, "selected": among[:size].sum()}
        row |= {"checked": among[evidence.checked].sum(), "vetted": vetted}
        if measured and subjects:
            found = estimates(evidence, np.array([size]), among).iloc[0]
            row |= dict(found) | {f"fraction{end}": found[f"population{end}"] / subjects for end in ENDS}
            row |= vetted_completeness(vetted, found)
        rows.append(row)
    return pd.DataFrame(rows, columns=["from", "to", "subjects", "selected", "checked", "vetted", *SHARES])
