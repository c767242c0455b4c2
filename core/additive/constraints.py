"""Proof from the tables that the score never falls, or never rises, as a feature rises.

Missing and special values lie off the curves, and so do unseen levels.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from voten.additive.axes import Array, Axis, Batch, Concept, Formula, hat_weights
from voten.additive.model import Additive
from voten.additive.terms import Term

ROUNDING = 1e-12  # of a table's largest vote


def unproved(model: Additive, directions: Mapping[str, int]) -> Iterator[str]:
    """The features for which the tables do not prove the direction, 1 or -1."""
    for feature, direction in directions.items():
        if feature in model.features:
            terms = [term for term in model.terms if feature in term.features]
            direct = [term for term in terms if _axis_of(term, feature)]
            indirect = (keeps_direction(term, feature, direction) for term in terms if term not in direct)
            if not (_go_one_way(direct, feature, direction) and all(indirect)):
                yield feature


def keeps_direction(term: Term, feature: str, direction: int) -> bool:
    """Whether this term alone does. A ratio or a product turns with the other operand's sign, so it proves nothing."""
    if _axis_of(term, feature):
        return _go_one_way([term], feature, direction)
    axis = term.axes[0]
    if isinstance(axis, Concept):
        curves = [curve for curve in axis.inputs.terms if curve.name == feature]
        return _go_one_way(curves, feature, direction) and _never_falls(term.table[axis.first :])
    assert isinstance(axis, Formula)
    sign = -1 if axis.operation == "-" and feature == axis.right.feature else 1
    return axis.operation in "+-" and _never_falls(sign * direction * term.table[axis.first :])


def _axis_of(term: Term, feature: str) -> Axis | None:
    """The feature's own axis, if the term has it."""
    own = (x for x in term.axes if not isinstance(x, Concept | Formula) and x.feature == feature)
    return next(own, None)


def _go_one_way(terms: list[Term], feature: str, direction: int) -> bool:
    slack = ROUNDING * sum(np.abs(term.table).max() for term in terms)
    return bool((_worst_steps(terms, feature, direction) >= -slack).all())


def _worst_steps(terms: list[Term], feature: str, direction: int) -> Array:
    """`[gap, output]`: the least that these terms go the feature's way from each of its knots to the next.

    So a pair may go the wrong way as far as the curve makes up for it, wherever its other axis lies.
    """
    axes = [axis for term in terms if (axis := _axis_of(term, feature))]
    points = np.unique(np.concatenate([axis.points[axis.first :] for axis in axes]))
    batch, worst = Batch({feature: points}, len(points)), np.zeros(1)
    for term, axis in zip(terms, axes, strict=True):
        table = direction * np.moveaxis(term.table, term.axes.index(axis), 0)
        steps = np.diff(np.tensordot(hat_weights(axis, batch), table, 1), axis=0)
        worst = worst + (steps.min(1) if len(term.axes) > 1 else steps)
    return worst


def mended(terms: Sequence[Term], directions: Mapping[str, int]) -> list[Term]:
    """Each constrained curve makes up for the dips that rounding has left. It has all the knots of its pairs."""

    def mend(curve: Term) -> Term:
        [axis], direction = curve.axes, directions[curve.name]
        own = [term for term in terms if _axis_of(term, curve.name)]
        lacking = np.maximum(-_worst_steps(own, curve.name, direction), 0).cumsum(0)
        return replace(curve, table=curve.table + direction * np.pad(lacking, [(axis.first + 1, 0), (0, 0)]))

    return [mend(term) if term.is_curve and term.name in directions else term for term in terms]


def _never_falls(table: Array) -> bool:
    return bool((np.diff(table, axis=0) >= -ROUNDING * np.abs(table).max()).all())
