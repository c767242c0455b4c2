"""Holding a fit to monotone constraints, in the form that `additive/constraints.py` proves.

Between two knots, a pair may go the wrong way only as far as the feature's own curve makes up for it.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from voten.additive.axes import Array, Axis, hats
from voten.fitting.terms.smoothing import widened
from voten.fitting.terms.solving import Fit
from voten.fitting.terms.spaces import FAMILIES

ROUNDS = 30


def held(fit: Fit, directions: Mapping[str, int]) -> Fit:
    """The nearest fit, by the curvature of the loss, that keeps the constraints but for rounding. It has one output.

    There is a condition for each choice of a line from each pair, so those that fail are added until none does.
    """
    directions = {name: way for name, way in directions.items() if any(name in x.space.features for x in fit.parts)}
    if not directions:
        return fit
    for family in range(-len(FAMILIES), 0):  # a prior that suited the rows may have no table that also goes one way
        bound = [x for x in fit.parts if directions.keys() & set(x.space.features)]
        fit = fit.with_parts([widened(fit, x, family) if x in bound else x for x in fit.parts])
    start = coefficients = fit.coefficients
    root, conditions = np.linalg.cholesky(fit.precision(fit.parts, 0)), np.zeros((0, len(start)))
    steps = [list(_steps_by_coefficient(fit, name, way)) for name, way in directions.items()]
    for _ in range(ROUNDS):
        worst = np.vstack([_worst_steps(own, coefficients) for own in steps])
        rises = worst @ coefficients
        failing = worst[rises < -1e-7 * np.abs(worst @ start).max(initial=0)]
        if not len(failing):
            break
        conditions = np.vstack([conditions, failing])
        normals = solve_triangular(root, conditions.T, lower=True)
        normals /= np.linalg.norm(normals, axis=0)
        pushes = nnls(normals, -root.T @ start, maxiter=50 * len(conditions))[0]
        coefficients = start + solve_triangular(root.T, normals @ pushes)
    return fit.with_coefficients(coefficients)


def _steps(axes: Sequence[Axis], tables: Array, curve: Axis) -> Array:
    """`[gap between the curve's knots, line, table]`: the steps of flat tables along the curve's feature."""
    [number] = [place for place, axis in enumerate(axes) if axis.features == curve.features]
    rises = np.diff(hats(axes[number], axes[number].places(curve.points[curve.first :])), axis=0)
    tables = np.moveaxis(tables.reshape(*(axis.size for axis in axes), tables.shape[-1]), number, 0)
    return np.tensordot(rises, tables if len(axes) > 1 else tables[:, None], 1)


def _steps_by_coefficient(fit: Fit, feature: str, direction: int) -> Iterator[tuple[slice, Array]]:
    [curve] = [part.space.axes[0] for part in fit.parts if part.space.features == (feature,)]
    end = 0
    for part in fit.parts:
        basis = part.blocks[0].basis
        own, end = slice(end, end + basis.shape[1]), end + basis.shape[1]
        if feature in part.space.features:
            yield own, direction * _steps(part.space.axes, basis, curve)


def _worst_steps(steps: list[tuple[slice, Array]], coefficients: Array) -> Array:
    """`[gap, coefficient]`: the step of the whole score, where each term has its worst line."""
    gaps = np.arange(len(steps[0][1]))
    worst = np.zeros((len(gaps), len(coefficients)))
    for own, by_line in steps:
        worst[:, own] = by_line[gaps, (by_line @ coefficients[own]).argmin(1)]
    return worst
