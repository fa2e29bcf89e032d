"""The population's interval beside that of ppi_py, on the simulations of sample_coverage.py.

pip install --target PEERS ppi-python; PYTHONPATH=PEERS python benchmarks/sample_peer.py [CATALOGUES]

ppi_py gets our draw with its weights, and also an even draw of as many checks, which is what it is made for.
"""

import sys

import numpy as np
import pandas as pd
from ppi_py import ppi_mean_ci

from sample_coverage import CASES, Case, played

COMPARED = ("good model", "excellent model", "weak model", "rare tag (1%)", "rare tag, 30% invisible")


def peer(truth: np.ndarray, probability: np.ndarray, drawn: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    bounds = ppi_mean_ci(truth[drawn].astype(float), probability[drawn], probability, alpha=0.05, w=weights)
    return np.ravel(bounds).clip(0, 1) * len(truth)


def trial(case: Case, rng: np.random.Generator) -> dict[tuple[str, str], float]:
    state, sample, truth = played(case, rng)
    assert state.cut
    probability, even = state.evidence.probability, rng.choice(len(truth), sample.check, replace=False)
    intervals = {
        "talktag": state.cut.row[["population_low", "population_high"]].to_numpy(),
        "ppi_py, our draw": peer(truth, probability, state.evidence.places, 1 / state.evidence.own_chances),
        "ppi_py, even draw": peer(truth, probability, even, None),
    }
    found: dict[tuple[str, str], float] = {}
    for name, (low, high) in intervals.items():
        found |= {(name, "coverage"): low <= truth.sum() <= high, (name, "width"): (high - low) / truth.sum()}
    return found


if __name__ == "__main__":
    catalogues, table = int(sys.argv[1]) if sys.argv[1:] else 100, {}
    for name in COMPARED:
        trials = pd.DataFrame(trial(CASES[name], np.random.default_rng([2028, index])) for index in range(catalogues))
        table[name] = {key: trials[key].agg("mean" if key[1] == "coverage" else "median") for key in trials.columns}
    print(f"Simulated: {catalogues} catalogues a case\n{pd.DataFrame(table).T.round(2).to_string()}")
