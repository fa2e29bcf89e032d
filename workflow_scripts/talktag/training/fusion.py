"""The second step: from learners' held-out logits to one model's probabilities, and a threshold for each tag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from scipy.stats import chi2
from sklearn.metrics import average_precision_score

from talktag.labels.matrix import Labels
from talktag.learners.kinds import Fitted
from talktag.learners.subjects import TRAIN, VALIDATION, Subjects
from talktag.model.description import ModelInfo, TagScores
from talktag.model.familiarity import Features, common_fields
from talktag.model.model import Fusion, Model, ModelSet
from talktag.model.predictions import Predictions
from talktag.settings.inputs import TEXT

# How firmly each tag is held to the learners' common weights.
TAG_PENALTY = 4.0
SHARED_PENALTY = 0.5
# A learner that moves the logits by less than this is not worth running.
NEGLIGIBLE = 0.05
SMOOTHING = 0.75
# For following the validation split's mix of classes.
SIGNIFICANCE, LARGEST_CHANGE = 0.01, 3


@dataclass(frozen=True)
class Trained:
    """A model with its subjects. Those that it learned from are scored by fits that left them out."""

    model: Model
    subjects: Subjects
    answers: Predictions
    features: Features | None = None  # of the subjects, if it has a network of its own

    def with_scores(self) -> Model:
        """For its card."""
        examples, scores = self.subjects.examples, {}
        answers, labels = self.answers.at(examples.ids), examples.labels
        for column, tag in enumerate(examples.targets.spellings):
            rows = labels.known[:, column]
            true, given = labels.true[rows, column], answers.predicted[rows, column]
            ranked = average_precision_score(true, answers.probabilities[rows, column]) if true.any() else 0
            precision, recall = (true & given).sum() / np.maximum([given.sum(), true.sum()], 1)
            scores[tag] = TagScores(
                known=rows.sum(), positives=true.sum(), precision=precision, recall=recall, average_precision=ranked
            )
        return self.model.with_info(scores=scores)

    def alone(self, simulated: bool = False) -> ModelSet:
        examples = self.subjects.examples
        rates, fields = examples.labels.majorities().rates().tolist(), common_fields(examples.images)
        model = self.with_scores() if self.model.info.calibrated else self.model
        return ModelSet(examples.targets.spellings, rates, [model], simulated, fields=fields)


def fuse(info: ModelInfo, learners: Sequence[Fitted], subjects: Subjects) -> Trained:
    """`info.calibrated` says whether the learners are weighed, or a single one is taken as it is."""
    examples, tags = subjects.examples, list(subjects.targets.spellings)
    labels, validation = examples.labels.majorities(), examples.are(VALIDATION)
    alternatives = [list(map(tags.index, group)) for group in subjects.targets.alternatives]
    model = Model(info, list(learners), Fusion.identity(len(tags)), np.full(len(tags), 0.5))
    model = model.with_info(alternatives=alternatives)

    def held_out(model: Model, subjects: Subjects) -> np.ndarray:
        return model.fused([fitted.held_out_for(subjects) for fitted in model.learners], len(subjects))

    if info.calibrated:
        logits = np.array([fitted.held_out_for(examples) for fitted in learners])
        from_text = np.array([fitted.spec.inputs == [TEXT] for fitted in learners])
        fusion, weights = fit_fusion(logits, labels, labels.exclusive, from_text), None
        # A forum's tags come in bursts, and following those made later subjects' scores worse.
        if labels.exclusive:
            ratios = class_ratios(labels.values.astype(float), validation)
            fusion, weights = replace(fusion, intercepts=fusion.intercepts + np.log(ratios)), labels.values @ ratios
        thresholds = f1_thresholds(held_out(replace(model, fusion=fusion), examples), labels, weights)
        useful = fusion.weights.sum(axis=(0, 2)) > 0
        if not useful.any():  # the best F1 would come from giving every subject every tag
            thresholds = np.ones(len(tags))
        kept = list(compress(learners, useful))
        model = Model(model.info, kept, fusion.of(useful), thresholds)
    answers = model.answers(subjects.ids, held_out(model, subjects), out_of_fold=subjects.are(TRAIN, VALIDATION))
    score = mean_precision(labels[validation], answers.at(examples.ids[validation]).probabilities)
    return Trained(model.with_info(validation_score=score), subjects, answers)


def mean_precision(labels: Labels, scores: np.ndarray) -> float:
    """Macro average precision, over the tags that have a positive."""
    columns = zip(labels.true.T, scores.T, labels.known.T, strict=True)
    precisions = [average_precision_score(true[rows], score[rows]) for true, score, rows in columns if true.any()]
    return float(np.mean(precisions or 0))


def fit_fusion(logits: np.ndarray, labels: Labels, exclusive: bool, from_text: np.ndarray) -> Fusion:
    cases = [case for case in (from_text, ~from_text) if case.any() and not case.all()]
    cases.append(np.ones(len(logits), bool))
    fits = [fit_weights(logits * case[:, None, None], labels, exclusive) for case in cases]
    weights, intercepts = (np.array(each) for each in zip(*fits, strict=True))
    return Fusion(np.array(cases), weights * np.array(cases)[..., None], intercepts, exclusive)


def fit_weights(logits: np.ndarray, labels: Labels, exclusive: bool) -> tuple[np.ndarray, np.ndarray]:
    """A weight per learner and tag, and an intercept per tag. A learner that does not help gets zeros."""
    logits = np.nan_to_num(logits).astype(np.float64)
    learners, tags = len(logits), labels.tags
    values, emphasis = labels.values, labels.weights.mean(axis=1, keepdims=True) if exclusive else labels.weights
    prior = labels.prior_logits()

    def unpack(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shared, own, shifts = np.split(flat, [learners, learners + learners * tags])
        return shared[:, None], own.reshape(learners, tags), shifts

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        shared, own, shifts = unpack(flat)
        fused = np.einsum("mst,mt->st", logits, shared * np.exp(own)) + prior + shifts
        if exclusive:
            losses, errors = -values * log_softmax(fused, axis=1), softmax(fused, axis=1) - values
        else:
            losses, errors = np.logaddexp(0, fused) - values * fused, expit(fused) - values
        fit, errors = (emphasis * losses).sum(), emphasis * errors
        slopes = np.einsum("mst,st->mt", logits, errors) * np.exp(own)
        penalty = TAG_PENALTY * (own**2).sum() + SHARED_PENALTY * ((shared**2).sum() + 0.1 * (shifts**2).sum())
        gradients = (
            slopes.sum(axis=1) + SHARED_PENALTY * shared[:, 0],
            slopes * shared + TAG_PENALTY * own,
            errors.sum(axis=0) + SHARED_PENALTY * 0.1 * shifts,
        )
        return fit + penalty / 2, np.concatenate([each.ravel() for each in gradients])

    start = np.concatenate([np.full(learners, 1 / max(learners, 1)), np.zeros((learners + 1) * tags)])
    bounds = [(0.0, 20.0)] * learners + [(-3.0, 3.0)] * (learners * tags) + [(-30.0, 30.0)] * tags
    shared, own, shifts = unpack(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x)
    weights = shared * np.exp(own)
    influence = np.sqrt((logits.var(axis=1) * weights**2).mean(axis=1, keepdims=True))
    return np.where(influence < NEGLIGIBLE, 0, weights), prior + shifts


def f1_thresholds(held_out: np.ndarray, labels: Labels, weights: np.ndarray | None = None) -> np.ndarray:
    """The cut with the best F1 for each tag, on calibrated held-out probabilities.

    With few positives the observed F1 is jagged, so each label is blended with its probability.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    thresholds = np.ones(labels.tags)
    for tag in np.flatnonzero(labels.true.any(axis=0)):
        order = np.argsort(-held_out[:, tag], kind="stable")
        order = order[labels.known[order, tag]]
        ranked = held_out[order, tag]
        hits = np.cumsum(weights[order] * (SMOOTHING * ranked + (1 - SMOOTHING) * labels.true[order, tag]))
        f1 = 2 * hits / (weights[order].cumsum() + hits[-1])
        following = np.append(ranked[1:], 0)
        best = np.where(ranked > following, f1, -1).argmax()  # a cut cannot fall between equal scores
        thresholds[tag] = (ranked[best] + following[best]) / 2
    return thresholds


def class_ratios(labels: np.ndarray, validation: np.ndarray) -> np.ndarray:
    """Each class's expected share of new subjects over its share of the examples.

    Curated samples often balance validation on purpose. All ones, unless it differs from the rest by more than
    chance; then the difference is shrunk by the part that chance explains.
    """
    overall, expected = labels.mean(axis=0), labels[validation].mean(axis=0)
    varies = (overall > 0) & (overall < 1)
    variance = overall * (1 - overall) * (1 / validation.sum() - 1 / len(labels))
    statistic = ((expected - overall)[varies] ** 2 / variance[varies]).sum()
    ratios = np.ones(len(overall))
    if chi2.sf(statistic, varies.sum()) < SIGNIFICANCE:
        ratios[varies] += (1 - varies.sum() / statistic) * (expected[varies] / overall[varies] - 1)
    return ratios.clip(1 / LARGEST_CHANGE, LARGEST_CHANGE)
