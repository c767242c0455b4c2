"""A teacher's help. It lowers the variance of tables that few rows support, and blurs what the rows know better."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from voten.additive.axes import Array
from voten.fitting.terms.sample import Sample, by_slot
from voten.fitting.terms.smoothing import overlap, widened
from voten.fitting.terms.solving import Fit, Part

PENALTY = 0.04  # of that on the real rows, as the teacher's answers have been smoothed once already
LEAST_SHARE = 0.25  # of the real rows' own tables
MOST_LEVELS = 256  # of a column. With more, most have so few rows that a teacher knows less than their credibility does
ROOM, SMOOTH_FAMILY = 0.5, -2  # what a curve may take from the teacher beyond its own prior


class Teacher:
    """Its answers for the made-up rows, which weigh as much as the real ones."""

    def __init__(self, made_up: Sample, total_weight: float, doubtful: Collection[str]) -> None:
        """It does as well without the `doubtful` features."""
        self.doubtful = frozenset(doubtful)
        self.rows = replace(made_up, weights=made_up.weights * (total_weight / made_up.weights.sum()))
        self._by_slot = cache(lambda space: by_slot(made_up.design(space.axes)))

    def seconds(self, fit: Fit, larger: Fit) -> bool:
        """A teacher has under half of what is mere luck, so a further term that is no more moves away from it."""
        return self.doubtful.isdisjoint(larger.parts[-1].space.features) and self._total(larger) < self._total(fit)

    def greatest_prediction(self, fit: Fit) -> float:
        """Of that fit, for the made-up rows."""
        return float(fit.loss.predictions(self._logits(fit)).max())

    def _total(self, fit: Fit) -> float:
        """The loss against these answers."""
        losses, _ = fit.loss.for_answers(self.rows.weights).at(self._logits(fit), fit.loss.taught(self.rows.targets))
        return float(self.rows.weights @ losses)

    def _logits(self, fit: Fit) -> Array:
        return np.asarray(sum((self._by_slot(part.space).T @ part.table for part in fit.parts), self.rows.offsets))

    def taught(self, fits: Sequence[Fit], steps: Sequence[int]) -> list[Fit]:
        """Each fit's tables, blended with those that imitate these answers. The last fit sets the shares."""
        own = [fit.solved(count) for fit, count in zip(fits, steps, strict=True)]
        if any(x.space.has_many_levels and x.space.weights.size > MOST_LEVELS for x in fits[-1].parts):
            return own
        pairs = [self._imitated(fit, count) for fit, count in zip(own, steps, strict=True)]
        share = _own_share(own[-1], pairs[-1][1])
        return [x.with_parts([_blended(*both, share) for both in zip(x.parts, y.parts, strict=True)]) for x, y in pairs]

    def _imitated(self, fit: Fit, steps: int) -> tuple[Fit, Fit]:
        """The fit with more room in its curves, and the same fitted to these answers."""
        fit = fit.with_parts([widened(fit, x, SMOOTH_FAMILY, ROOM) if len(x.space.axes) == 1 else x for x in fit.parts])
        by_slots = [self._by_slot(part.space) for part in fit.parts]
        return fit, fit.solved_on(
            by_slots, replace(self.rows, targets=fit.loss.taught(self.rows.targets)), PENALTY, steps
        )


def _own_share(own: Fit, imitated: Fit) -> float:
    """As James and Stein shrink: the tables keep as much of their lead on the real rows as luck does not explain."""
    luck = overlap(len(own.scores)) * (own.expected_total - own.total) / 2
    lead = imitated.total - own.total
    return max(LEAST_SHARE, 1 - luck / lead) if lead > 0 else LEAST_SHARE


def _blended(own: Part, imitated: Part, share: float) -> Part:
    """A teacher often understates a pair. That overlaps little with other terms, so its own lead can be judged."""
    blocks, is_pair = [], len(own.space.axes) == len(own.space.features) == 2
    for block, other in zip(own.blocks, imitated.blocks, strict=True):
        gap = block.coefficients - other.coefficients
        lead, luck = block.curvatures @ np.square(gap), block.noise * block.freedom
        kept = max(share, 1 - luck / lead) if is_pair and lead > 0 else share
        blocks.append(replace(block, coefficients=other.coefficients + kept * gap))
    return replace(own, blocks=tuple(blocks))
