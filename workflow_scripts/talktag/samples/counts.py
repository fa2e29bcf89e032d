"""How many subjects on one side of each cut have the tag, from the verdicts on a draw."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaincinv, expit, gammaincinv, log_expit, logit

TAIL = 0.025  # the risk at each end of an interval
# The risk of a false promise that all the tries after a failed first one share.
LATER_RISK = 0.005
GONE = -1  # the place of a subject that has left the catalogue
CHANCE_CLASSES = 60  # each is a factor of √2 wide
# The part of a contrary verdict that a bound allows for. If none was seen, the bound is then the mid-p one, of three.
CONTRARY = 0.7


@dataclass(frozen=True)
class Evidence:
    probability: np.ndarray  # of every subject, falling
    chances: np.ndarray  # of every subject, to be drawn
    places: np.ndarray  # of those that were
    verdicts: np.ndarray  # "" where there is none yet
    # Two rows: the place of the unchecked subjects that each stands for, and another where that is in doubt.
    stands: np.ndarray
    relative_chances: np.ndarray | float = 1.0  # of one that is GONE, as a multiple of that at the place it stands for
    copies: np.ndarray | float = 1.0  # how often each verdict counts, in a forecast
    unfamiliar: int = 0  # the last subjects, which lie below every cut
    failed_tries: int = 0
    known: dict[str, np.ndarray] = field(default_factory=dict)  # the places with each verdict, drawn or not

    @property
    def own_chances(self) -> np.ndarray:
        at = np.where(self.places == GONE, self.stands[0], self.places)
        return np.minimum(1, self.chances[at] * self.relative_chances)

    @property
    def checked(self) -> np.ndarray:
        """The places of the catalogue's subjects that have a verdict."""
        return self.places[(self.places != GONE) & (self.verdicts != "")]

    @property
    def risk(self) -> float:
        """Of a false promise in this try. Over any number of tries, those after the first add up to LATER_RISK."""
        return LATER_RISK / (self.failed_tries * (self.failed_tries + 1)) if self.failed_tries else TAIL

    @property
    def beyond_reach(self) -> int:
        """Subjects that had no chance: they joined after the draw."""
        return int((self.chances == 0).sum())

    @property
    def representative(self) -> bool:
        return self.beyond_reach <= 0.05 * len(self.chances)


@dataclass(frozen=True)
class Count:
    """For each cut. Whatever is in doubt counts against each bound."""

    estimate: np.ndarray
    low: np.ndarray
    generous: np.ndarray  # the estimate if all that is in doubt has the tag
    high: np.ndarray
    sparing: np.ndarray  # and if none of it has


class Side:
    """The subjects above each cut, or those below it. `among` marks those of one bin."""

    def __init__(self, evidence: Evidence, sizes: np.ndarray, above: bool, among: np.ndarray | None = None) -> None:
        self.evidence, self.sizes, self.above = evidence, sizes, above
        self.among = np.ones(len(evidence.chances), bool) if among is None else among
        self.members = np.flatnonzero(self.among)
        self.cuts, self.first_cuts = len(sizes) + 1, np.searchsorted(sizes, self.members, side="right")
        self.subjects = self._sum(1)
        self.reachable = self._sum(evidence.chances[self.members] > 0)
        self.weights = 1 / evidence.own_chances

        (likely, other), gone = evidence.stands, evidence.places == GONE
        mine = self.among[np.where(gone, likely, evidence.places)]
        self.itself, self.likely = self._first_cut(evidence.places, mine), self._first_cut(likely, mine)
        # Nothing shows which bin a subject was in once it has left.
        astray = gone & (len(self.members) < len(self.among))
        first, last = np.sort(
            [self._first_cut(likely, mine | gone), self._first_cut(other, mine & ~astray)], axis=0, stable=True
        )
        self.surely, self.possibly = (last, first) if above else (first, last)

    def _first_cut(self, places: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """That holds each. One that is GONE, or is not `counted`, is on this side of no cut."""
        cuts = np.searchsorted(self.sizes, places, side="right")
        return np.where(counted & (places != GONE), cuts, len(self.sizes) if self.above else 0)

    def _accumulated(self, between_cuts: np.ndarray) -> np.ndarray:
        """The last cut holds everybody, and is not on offer."""
        sums = between_cuts.cumsum(axis=0)
        return (sums if self.above else sums[-1] - sums)[:-1]

    def _sum(self, values: np.ndarray | float) -> np.ndarray:
        """Over the members."""
        return self._accumulated(np.bincount(self.first_cuts, np.ones(len(self.members)) * values, self.cuts))

    def total(self, values: np.ndarray | float, where: np.ndarray) -> np.ndarray:
        """Over the drawn subjects that are `where` on this side."""
        counted = np.ones(len(self.weights)) * values * self.evidence.copies
        return self._accumulated(np.bincount(where, counted, self.cuts))

    def effective_checks(self) -> int:
        total, squares = (self.total(self.weights**power, self.possibly) for power in (1, 2))
        return int(np.ceil(ratio(total**2, squares, 1).max()))

    def known(self) -> Count:
        """What is certain, however the judged subjects were chosen."""
        yes, no = (self._sum(np.isin(self.members, self.evidence.known.get(word, ()))) for word in ("yes", "no"))
        return Count(yes, yes, self.subjects - no, self.subjects - no, yes)

    def weighed(self, tail: float) -> Count:
        """From the draw alone, with bounds that are fit to test a promise by."""
        yes, no, blank = (self.evidence.verdicts == word for word in ("yes", "no", ""))
        unseen = self._unseen_weight(np.ones(len(self.members)), self.evidence.chances[self.members], tail).clip(1)
        sparing, low = self._weighed_least(yes, unseen, tail)
        without, fewest_without = self._weighed_least(no, unseen, tail)
        having, answered = (self.total((self.weights - 1) * each, self.likely) for each in (yes, ~blank))
        known, unchecked = self._seen(yes, ~blank)
        estimate = (known + unchecked * ratio(having, answered, 0)) * ratio(self.subjects, self.reachable, 0)
        high = self.subjects - fewest_without
        return Count(estimate.clip(low, high), low, self.subjects - without, high, sparing)

    def _seen(self, counted: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many are `counted` as themselves, and how many were not `seen`."""
        checked, subjects = self.total(seen, self.itself), self.reachable
        return self.total(counted, self.itself) * ratio(subjects, checked, 1).clip(max=1), (subjects - checked).clip(0)

    def _weighed_least(self, counted: np.ndarray, unseen: np.ndarray, tail: float) -> tuple[np.ndarray, np.ndarray]:
        """An estimate and a lower bound for the subjects that would be `counted` if all were checked.

        A checked subject stands for its weight less one among the unchecked. The sums for and against are taken to be
        gamma variables, with one more subject against, of the `unseen` weight. Equal weights give Clopper and Pearson.
        """
        others, variance = self.weights - 1, self.weights * (self.weights - 1)
        mean_for, mean_against = self.total(others * counted, self.surely), self.total(others * ~counted, self.possibly)
        known, unchecked = self._seen(counted, np.ones(len(counted)))
        estimate = known + unchecked * ratio(mean_for, mean_for + mean_against, 0)

        mean_against = mean_against + unseen - 1
        scale_for = ratio(self.total(variance * counted, self.surely), mean_for, 1)
        scale_against = ratio(self.total(variance * ~counted, self.possibly) + unseen * (unseen - 1), mean_against, 1)
        beta = np.nan_to_num(betaincinv(mean_for / scale_for, mean_against / scale_against, tail))
        share = beta * scale_for / (beta * scale_for + (1 - beta) * scale_against)
        return estimate, np.minimum(estimate, known + np.floor(unchecked * share))

    def assisted(self, expected: np.ndarray) -> Count:
        """The sum of what is `expected` of each subject, corrected by the draw, and kept within what is known."""
        evidence, known = self.evidence, self.known()
        yes, no, blank = (evidence.verdicts == word for word in ("yes", "no", ""))
        sparing, low = self._assisted_least(yes, expected)
        generous, high = (self.subjects - each for each in self._assisted_least(no, 1 - expected))
        estimate = self._sum(expected[self.members]) + self.total(
            (yes - expected[evidence.places]) * ~blank, self.itself
        )
        estimate += self.total((self.weights - 1) * (yes - expected[evidence.stands[0]]) * ~blank, self.likely)
        # Where what is known shows that the draw missed, the bound keeps its margin rather than claim to be exact.
        high = np.where(high < known.low, known.low + high - generous, high)
        low = np.where(low > known.high, known.high + low - sparing, low)
        values = (estimate.clip(low, high), low, generous, high, sparing)
        return Count(*(each.clip(known.low, known.high) for each in values))

    def _assisted_least(self, counted: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `_weighed_least`, but only the errors of what is `expected` are scaled up, so the sums are smaller."""
        evidence, weights = self.evidence, self.weights
        chances, own = evidence.chances[self.members], expected[self.members]
        errors = counted - expected[np.where(evidence.stands == GONE, evidence.stands[0], evidence.stands)].max(axis=0)
        (gain, gain_variance), (loss, loss_variance) = (
            (self.total((weights - 1) * each, where), self.total(weights * (weights - 1) * each**2, where))
            for each, where in ((errors.clip(0), self.surely), ((-errors).clip(0), self.possibly))
        )
        estimate = self._sum(own * (chances > 0)) + self.total(counted - expected[evidence.places], self.itself)
        estimate += gain - loss
        unseen = self._unseen_weight(own, -np.log1p(-chances.clip(max=1 - 1e-9)), TAIL)
        least_gain = gamma_quantile(gain, gain_variance, TAIL)
        most_loss = gamma_quantile(loss + CONTRARY * unseen, loss_variance + CONTRARY * unseen**2, 1 - TAIL)
        return estimate, np.floor(estimate - np.hypot(gain - least_gain, most_loss - loss) + 1e-6)

    def _unseen_weight(self, worth: np.ndarray, rates: np.ndarray, tail: float) -> np.ndarray:
        """The mean weight in the group of most `worth` that a draw misses altogether with probability `tail`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            classes = (CHANCE_CLASSES - 1 + np.ceil(2 * np.log2(rates / worth))).clip(1, CHANCE_CLASSES - 1)
        cells = self.first_cuts * CHANCE_CLASSES + np.where(rates > 0, classes, 0).astype(int)
        # By cut and by class, the heaviest first. Class 0 had no chance at all.
        worths, draws = (
            self._accumulated(np.bincount(cells, each, self.cuts * CHANCE_CLASSES).reshape(self.cuts, -1))[:, 1:]
            for each in (worth, rates)
        )
        taken = ratio(-np.log(tail) - (draws.cumsum(axis=1) - draws), draws, 0).clip(0, 1)
        return ratio((taken * worths).sum(axis=1), (taken * draws).sum(axis=1), 0)

    def recalibrated(self) -> np.ndarray:
        """The probabilities, with a slope and a shift fitted to the verdicts. Unfamiliar subjects have their own."""
        evidence = self.evidence
        places, familiar = evidence.stands[0], len(evidence.probability) - evidence.unfamiliar
        used = self.among[np.where(evidence.places == GONE, places, evidence.places)] & (evidence.verdicts != "")
        sign = np.where(evidence.verdicts[used] == "yes", 1, -1)

        def log_odds(fit: np.ndarray, at: np.ndarray) -> np.ndarray:
            stated = logit(evidence.probability[at].clip(1e-6, 1 - 1e-6))
            return np.where(at < familiar, (1 + fit[0]) * stated + 2 * fit[1], 2 * fit[2] - 2)

        def misfit(fit: np.ndarray) -> float:
            """The prior keeps a few verdicts from deciding it."""
            return fit @ fit / 2 - log_expit(sign * log_odds(fit, places[used])).sum()

        return expit(log_odds(minimize(misfit, np.zeros(3), tol=1e-3).x, np.arange(len(evidence.probability))))


def gamma_quantile(mean: np.ndarray, variance: np.ndarray, level: float) -> np.ndarray:
    scale = ratio(variance, mean, 0)
    return np.where(scale > 0, scale * gammaincinv(ratio(mean, scale, 1), level), mean)


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(np.shape(bottom), float(otherwise)), where=bottom > 0)
