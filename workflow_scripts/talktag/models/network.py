"""The paper's classifier (its equations 1 and 2): joined vectors, at most one hidden layer, a linear output."""

import logging
from typing import Any

import numpy as np
import torch
from torch import nn

from talktag.models.examples import Examples, Inputs, moments, standardise
from talktag.models.member import Fit, Member

log = logging.getLogger(__name__)


def _build(width: int, tags: int, settings: dict[str, Any]) -> nn.Sequential:
    if not (hidden := settings["hidden"]):
        return nn.Sequential(nn.Linear(width, tags))
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(settings["dropout"]), nn.Linear(hidden, tags))


def fit(examples: Examples, names: list[str], settings: dict[str, Any]) -> Fit:
    torch.manual_seed(settings["seed"])
    joined, training = examples.inputs.joined(names), ~examples.validation
    mean, scale = moments(joined[training])
    features = torch.from_numpy(standardise(joined, mean, scale))
    labels = torch.from_numpy(examples.labels).float()
    training_rows, validation_rows = (torch.from_numpy(np.flatnonzero(rows)) for rows in (training, ~training))
    positives = labels[training_rows].sum(dim=0)
    loss = nn.BCEWithLogitsLoss(pos_weight=(len(training_rows) - positives).clamp(min=1) / positives.clamp(min=1))
    network = _build(features.shape[1], labels.shape[1], settings)
    optimiser = torch.optim.AdamW(network.parameters(), settings["learning_rate"], fused=True)

    best: dict[str, np.ndarray] = {}
    best_loss, best_epoch = np.inf, 0
    for epoch in range(settings["epochs"]):
        network.train()
        for rows in training_rows[torch.randperm(len(training_rows))].split(settings["batch_size"]):
            optimiser.zero_grad()
            loss(network(features[rows]), labels[rows]).backward()
            optimiser.step()
        with torch.no_grad():
            validation_loss = loss(network.eval()(features[validation_rows]), labels[validation_rows]).item()
        log.info("epoch %d: validation loss %.4f", epoch + 1, validation_loss)
        if validation_loss < best_loss or not best:
            best_loss, best_epoch = validation_loss, epoch
            best = {name: value.numpy().copy() for name, value in network.state_dict().items()}
        elif epoch - best_epoch >= settings["patience"]:
            break
    shape = {"widths": examples.inputs.widths(names), "tags": labels.shape[1]}
    return Fit(Member("network", names, settings | shape, best | {"mean": mean, "scale": scale}))


def score(member: Member, inputs: Inputs, hardware: object = None) -> np.ndarray:
    arrays, settings = member.arrays, member.settings
    features = standardise(inputs.joined(member.inputs, settings["widths"]), arrays["mean"], arrays["scale"])
    network = _build(features.shape[1], settings["tags"], settings).eval()
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
    with torch.no_grad():
        return network(torch.from_numpy(features)).numpy()
