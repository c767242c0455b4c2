"""How parameters become voting curves. Both kinds of curve are linear in their parameters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voten.additive.axes import MEAN, Levels
from voten.voting.learn.fused.placing import Placing, rows_per_slot

Array = NDArray[Any]

SLOPE = MEAN  # a centred curve's mean vote is 0, so that slot's parameter is free to be the slope
REACH = 3.0  # a concept's even knots run from minus this to plus this
STEP_SCALE, STEP_POWER = 1.5, -0.75  # the more knots, the smaller each step between two
TRUSTED_ROWS = 50  # a level with so many rows learns at 0.7 of the full speed
HINGE_SCALE = 0.5


class FeatureCurves(NamedTuple):
    """A number's curve is a slope times a ramp, plus a running sum of steps. A level has a vote of its own.

    Parameters have the shape of the table, `[slot, node]`. Curves are centred on the rows that lie on them. A missing
    value and each special one have a vote of their own, in a slot before the curve's.
    """

    offsets: Array  # [feature + 1]: where each feature's slots start
    curve_starts: Array  # [feature]: the slot of its first knot or level
    ordered: Array  # [feature]: whether it is a number
    directions: Array  # [feature]: 1 if its curves may only rise, -1 if they may only fall, and else 0
    scale: Array  # [slot]: of the slot's own parameter
    ramp: Array  # [slot]
    share: Array  # [slot]: of the rows on the curve; before the curve, of all rows


def feature_curves(
    basis: Placing, placed: Array, directions: Sequence[int] = (), weights: Array | None = None
) -> FeatureCurves:
    """The curves that suit the training rows, given as their positions `[row, feature]` in `basis`."""
    offsets, levelled = basis.offsets, np.array([isinstance(axis, Levels) for axis in basis.axes])
    signs = np.array(directions or [0] * len(levelled), np.float32)
    ordered = ~levelled | (signs != 0)  # constrained levels lie on a curve, at even steps
    scale, ramp, share = np.zeros((3, offsets[-1]), np.float32)
    firsts = np.array([axis.first for axis in basis.axes])
    for feature, (start, first) in enumerate(zip(offsets[:-1], firsts, strict=True)):
        own = slice(start + first, offsets[feature + 1])
        counts = rows_per_slot(placed[:, feature], own.stop - start)
        mass = counts if weights is None else rows_per_slot(placed[:, feature], own.stop - start, weights)
        share[own] = mass[first:] / (mass[first:].sum() or 1)
        share[start : own.start] = mass[:first] / mass.sum()
        scale[start : own.stop] = np.sqrt(counts / (counts + TRUSTED_ROWS))
        scale[start + SLOPE] = share[start + SLOPE] = 0
        if ordered[feature]:
            knots = basis.axes[feature].points[first:]
            ramp[own] = _ramp(knots, share[own])
            scale[own] = STEP_SCALE * max(len(knots) - 1, 1) ** STEP_POWER
            scale[own.start] = 0  # no step leads to the first knot
    return FeatureCurves(offsets, offsets[:-1] + firsts, ordered, signs, scale, ramp, share)


def _ramp(knots: Array, share: Array) -> Array:
    """The knots' values with outliers drawn in, at mean 0 and variance 1."""
    if len(knots) < 2:
        return np.zeros(len(knots))
    low, middle, high = np.interp([0.25, 0.5, 0.75], share.cumsum() - share / 2, knots)
    ramp = (knots - middle) / (high - low or np.ptp(knots))
    ramp /= np.hypot(1, ramp / 3)
    ramp -= (share * ramp).sum()
    return np.asarray(ramp / (np.sqrt((share * ramp**2).sum()) or 1.0))


def concept_knots(count: int) -> Array:
    return np.linspace(-REACH, REACH, count)


def concept_shapes(count: int) -> Array:
    """`[parameter, knot]`: a slope, a kink at 0, and a hinge that opens outwards at each other inner knot.

    `count` is odd. Every shape is 0 at 0, so dropping a concept out does not shift the outputs much.
    """
    knots = concept_knots(count)
    hinges = [np.sign(knot) * (knots - knot) for knot in np.delete(knots, [0, count // 2, count - 1])]
    return np.array([knots, np.abs(knots), *(HINGE_SCALE * hinge.clip(min=0) for hinge in hinges)], np.float32)


def as_hinges(votes: Array) -> Array:
    """`[curve, knot, ...]` to `[curve, hinge, ...]`: how the slope changes at each knot, on the way out from 0.

    Hinges above 0 and below it take turns. A sum of them needs no look-up, so many concepts share a vector.
    """
    middle = votes.shape[1] // 2
    sides = np.stack([votes[:, middle:], votes[:, middle::-1]], 2)
    changes = np.diff(np.diff(sides, axis=1), axis=1, prepend=0) * middle / REACH
    return np.ascontiguousarray(changes.reshape(len(votes), 2 * middle, *votes.shape[2:]), np.float32)


class ConceptCurves(NamedTuple):
    """A concept's curve is a sum of shapes."""

    shapes: Array  # [parameter, knot]
    rises: Array  # [parameter, piece]: from each knot to the next
    from_rises: Array  # [piece, parameter]: the inverse
    held: Array  # the numbers of the concepts with a constrained input, whose curves may only rise


def concept_curves(count: int, held: Array) -> ConceptCurves:
    shapes = concept_shapes(count)
    return ConceptCurves(shapes, np.diff(shapes), np.linalg.inv(np.diff(shapes)), held)
