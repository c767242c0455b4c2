"""A pair keeps only the knots at which it bends.

It is pure at each of its knots, so with few rows at each, the chance mix of those rows would make it ragged.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from voten.additive.axes import Array, Axis, Levels
from voten.fitting.terms.solving import Fit, Part
from voten.fitting.terms.spaces import Space

SLACK = 0.1  # of the loss that is due to the table's own error: what each axis may add by having fewer knots


def coarsened(fit: Fit, part: Part) -> Space:
    space, shape = part.space, (*part.space.weights.shape, -1)
    table, curvatures = part.table.reshape(shape), (space.design.T @ fit.curvatures.T).reshape(shape)
    allowed = SLACK * sum(block.noise * block.freedom for block in part.blocks)
    axes = []
    for number, axis in enumerate(space.axes):
        lines = np.moveaxis(table, number, 0)
        if number in space.centred:  # what is ragged is the same in every line
            lines = lines - np.average(lines, 1, space.margins[1 - number], keepdims=True)
        axes.append(_with_fewer_knots(axis, lines, np.moveaxis(curvatures, number, 0), allowed))
    return Space(tuple(axes), fit.rows, space.ordered, space.most, space.centred)


def _with_fewer_knots(axis: Axis, lines: Array, curvatures: Array, allowed: float) -> Axis:
    """Those go first that a straight line replaces best. The arrays are `[slot, line, output]`."""
    if isinstance(axis, Levels):
        return axis
    knots, lines, curvatures = np.array(axis.knots), lines[axis.first :], curvatures[axis.first :]

    @cache
    def cost(start: int, end: int) -> float:
        fractions = ((knots[start:end] - knots[start]) / (knots[end] - knots[start]))[:, None, None]
        errors = lines[start] + fractions * (lines[end] - lines[start]) - lines[start:end]
        return float(np.sum(curvatures[start:end] * np.square(errors)))

    kept = list(range(len(knots)))
    while len(kept) > 2:
        rises = [cost(a, c) - cost(a, b) - cost(b, c) for a, b, c in zip(kept, kept[1:], kept[2:], strict=False)]
        if (allowed := allowed - min(rises)) < 0:
            break
        del kept[1 + int(np.argmin(rises))]
    return replace(axis, knots=tuple(knots[kept].tolist()))
