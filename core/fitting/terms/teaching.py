"""A teacher's help. It lowers the variance of tables that few rows support, and blurs what the rows know better."""

from functools import cache

import numpy as np

from voten.fitting.terms.sample import Sample
from voten.fitting.terms.smoothing import overlap
from voten.fitting.terms.solving import STEPS, Fit

PENALTY = 0.1  # of that on the real rows, as the teacher's answers have been smoothed once already
LEAST_SHARE = 0.25  # of the real rows' own tables
LUCK = 0.8  # of a fit's optimism: as much as it leads a teacher that is right, and has seen the same rows


class Teacher:
    """Its answers for the made-up rows, which weigh as much as the real ones."""

    def __init__(self, made_up: Sample, total_weight: float) -> None:
        self.targets, self.weights = made_up.targets, made_up.weights * (total_weight / made_up.weights.sum())
        self._design = cache(lambda space: made_up.design(space.axes))

    def total(self, fit: Fit) -> float:
        """The loss against these answers."""
        logits = np.asarray(sum(self._design(part.space) @ part.table for part in fit.parts))
        return float(self.weights @ fit.loss.at(logits, fit.loss.taught(self.targets))[0])

    def imitated(self, fit: Fit, steps: int = STEPS) -> Fit:
        """The same terms, fitted to these answers."""
        designs = [self._design(part.space) for part in fit.parts]
        return fit.solved_on(designs, fit.loss.taught(self.targets), self.weights, PENALTY, steps)


def own_share(own: Fit, imitated: Fit) -> float:
    """As James and Stein shrink: the tables keep as much of their lead on the real rows as luck does not explain."""
    luck = LUCK * overlap(len(own.scores)) * (own.expected_total - own.total) / 2
    lead = imitated.total - own.total
    return max(LEAST_SHARE, 1 - luck / lead) if lead > 0 else LEAST_SHARE


def blended(own: Fit, imitated: Fit, share: float) -> Fit:
    return own.with_coefficients(share * own.coefficients + (1 - share) * imitated.coefficients)
