"""The paper's classifier (its equations 1 and 2): joined vectors, at most one hidden layer, a linear output."""

import logging

import numpy as np
import torch
from torch import nn

from talktag.encoders.vectors import moments, standardise
from talktag.files.arrays import Arrays
from talktag.learners.kinds import Fitted
from talktag.learners.subjects import TRAIN, Subjects
from talktag.settings.training import Perceptron

log = logging.getLogger(__name__)


def _build(spec: Perceptron, width: int, tags: int) -> nn.Sequential:
    if not spec.hidden:
        return nn.Sequential(nn.Linear(width, tags))
    return nn.Sequential(
        nn.Linear(width, spec.hidden), nn.ReLU(), nn.Dropout(spec.dropout), nn.Linear(spec.hidden, tags)
    )


def fit(spec: Perceptron, examples: Subjects) -> Fitted[Perceptron]:
    torch.manual_seed(spec.seed)
    joined, training = examples.joined(spec.inputs), examples.are(TRAIN)
    mean, scale = moments(joined[training])
    features = torch.from_numpy(standardise(joined, mean, scale))
    values, weights = torch.from_numpy(examples.labels.values), torch.from_numpy(examples.labels.weights)
    training_rows, validation_rows = (torch.from_numpy(np.flatnonzero(rows)) for rows in (training, ~training))
    positives, negatives = (torch.from_numpy(each).float().clamp(min=1) for each in examples.labels[training].totals())
    network = _build(spec, features.shape[1], examples.labels.tags)
    optimiser = torch.optim.AdamW(network.parameters(), spec.learning_rate, fused=True)

    def loss(rows: torch.Tensor) -> torch.Tensor:
        return torch.nn.BCEWithLogitsLoss(weights[rows], pos_weight=negatives / positives)(
            network(features[rows]), values[rows]
        )

    best: Arrays = {}
    best_loss, best_epoch = np.inf, 0
    for epoch in range(spec.epochs):
        network.train()
        for rows in training_rows[torch.randperm(len(training_rows))].split(spec.batch_size):
            optimiser.zero_grad()
            loss(rows).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            validation_loss = loss(validation_rows).item()
        log.info("epoch %d: validation loss %.4f", epoch + 1, validation_loss)
        if validation_loss < best_loss or not best:
            best_loss, best_epoch = validation_loss, epoch
            best = {name: value.numpy().copy() for name, value in network.state_dict().items()}
        elif epoch - best_epoch >= spec.patience:
            break
    shaped = spec.with_settings(widths=examples.widths(spec.inputs), tags=examples.labels.tags)
    return Fitted(shaped, best | {"mean": mean, "scale": scale})


def logits(fitted: Fitted[Perceptron], subjects: Subjects, hardware: object) -> np.ndarray:
    spec, arrays = fitted.spec, fitted.arrays
    features = standardise(subjects.joined(spec.inputs, spec.widths), arrays["mean"], arrays["scale"])
    network = _build(spec, features.shape[1], spec.tags).eval()
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
    with torch.no_grad():
        return network(torch.from_numpy(features)).numpy()
