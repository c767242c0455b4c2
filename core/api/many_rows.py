"""A readable model's tables in one Numba kernel. The estimators use it for so many rows that compiling pays."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from voten.additive.axes import FIRST, MEAN, MISSING, Array, Batch, Concept, Formula, Levels
from voten.additive.model import Additive, class_weights
from voten.additive.terms import Sum
from voten.compiled.jit import helper, share_of, threaded
from voten.explaining.attribution import Attribution, Explainer
from voten.explaining.exact import ExactShapley
from voten.model import Model

MANY = 50_000
BLOCK, ROWS_AT_ONCE = 256, 32_768


def model_for(rows: int, model: Model) -> Model:
    return CompiledSum(model, model.features) if rows >= MANY and isinstance(model, Additive) else model


def explainer_for(rows: int, explainer: Explainer) -> Explainer:
    return CompiledShapley(explainer) if rows >= MANY and isinstance(explainer, ExactShapley) else explainer


class CompiledSum:
    def __init__(self, total: Sum, features: Sequence[str]) -> None:
        self.total, self.features = total, features
        self.derived = [axis for axis in total.axes if isinstance(axis, Concept | Formula)]
        columns, axes, numbers = [*features, *self.derived], [], list[float]()
        for axis in total.axes:
            column = columns.index(axis if isinstance(axis, Concept | Formula) else axis.feature)
            special, knots = ((), ()) if isinstance(axis, Levels) else (axis.special, axis.knots)
            axes.append([column, len(numbers), len(special), len(knots), axis.size])
            numbers += [*special, *knots, np.inf]
        # A term's second axis is -1 if it has none. The spare lines at the end only meet fractions of 0.
        tables = [term.table.reshape(-1, len(total.intercept)) for term in total.terms]
        starts, spare = np.cumsum([0, *map(len, tables)]), 2 + max((x.size for x in total.axes), default=0)
        terms = [
            [start, *map(total.axes.index, term.axes), -1][:3] for start, term in zip(starts, total.terms, strict=False)
        ]
        votes = np.ascontiguousarray(np.vstack([*tables, np.zeros((spare, len(total.intercept)))]).T)
        self.layout = np.array(axes, int).reshape(-1, 5), np.array(numbers), np.array(terms, int).reshape(-1, 3), votes

    def logits(self, values: Array) -> Array:
        logits = np.zeros((len(values), len(self.total.intercept)))
        self.add_up(logits, values, np.zeros((0, 0)), np.zeros((0, 0)))
        return np.asarray(logits + self.total.intercept)

    def add_up(self, out: Array, values: Array, weights: Array, shares: Array) -> None:
        """With `shares` `[term, column of out]`, each term's votes are first weighed by `weights` `[row, output]`."""
        needed = {name: self.features.index(name) for axis in self.derived for name in axis.features}
        for start in range(0, len(values), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            batch = Batch({name: values[rows, x].astype(float) for name, x in needed.items()}, len(values[rows]))
            derived = np.reshape([axis.values(batch) for axis in self.derived], (-1, batch.rows))
            _add_up(out[rows], np.ascontiguousarray(values[rows]), derived, weights[rows], shares, *self.layout)


class CompiledShapley:
    rule, batch_rows = "exact", ROWS_AT_ONCE

    def __init__(self, exact: ExactShapley) -> None:
        self.shapley, features = exact.shapley, exact.model.features
        self.model, self.parts = CompiledSum(exact.model, features), CompiledSum(exact.shapley.parts, features)

    def __call__(self, values: Array, classes: Array) -> Attribution:
        weights, relevance = class_weights(classes, len(self.shapley.base)), np.zeros(values.shape)
        self.parts.add_up(relevance, values, weights, self.shapley.share_table)
        return Attribution(relevance, weights @ self.shapley.base, (self.model.logits(values) * weights).sum(1))


@partial(threaded, _nrt=True)
def _add_up(
    thread: int,
    threads: int,
    out: Array,
    values: Array,
    derived: Array,
    weights: Array,
    shares: Array,
    axes: Array,
    numbers: Array,
    terms: Array,
    votes: Array,
) -> None:
    slots, fractions = np.zeros((len(axes) + 1, BLOCK), np.uint32), np.zeros((len(axes) + 1, BLOCK))
    column, own, sums = np.zeros(BLOCK), np.zeros(BLOCK), np.zeros((out.shape[1], BLOCK))
    for block in range(*share_of((len(values) + BLOCK - 1) // BLOCK, thread, threads)):
        start = block * BLOCK
        count = min(BLOCK, len(values) - start)
        sums[:] = 0
        for axis in range(len(axes)):
            source = axes[axis, 0]
            for row in range(count):
                is_feature = source < values.shape[1]
                column[row] = (
                    values[start + row, source] if is_feature else derived[source - values.shape[1], start + row]
                )
            _place(column, axes[axis], numbers, slots[axis], fractions[axis])
        for term in range(len(terms)):
            first, second = terms[term, 1], terms[term, 2]
            for output in range(len(votes)):
                table = votes[output, terms[term, 0] :]
                if second < 0:
                    for row in range(BLOCK):
                        own[row] = _along(table, slots[first, row], fractions[first, row])
                else:
                    width = np.uint32(axes[second, 4])
                    for row in range(BLOCK):
                        slot, way = slots[first, row] * width + slots[second, row], fractions[second, row]
                        near = _along(table, slot, way)
                        own[row] = near + fractions[first, row] * (_along(table, slot + width, way) - near)
                if not len(shares):
                    for row in range(BLOCK):
                        sums[output, row] += own[row]
                for feature in range(shares.shape[1]):
                    share = shares[term, feature]
                    if share != 0:
                        for row in range(count):
                            sums[feature, row] += share * own[row] * weights[start + row, output]
        for row in range(count):
            for place in range(out.shape[1]):
                out[start + row, place] = sums[place, row]


@helper
def _along(table: Array, slot: int, fraction: float) -> float:
    return table[slot] + fraction * (table[slot + np.uint32(1)] - table[slot])  # type: ignore[no-any-return]


@helper
def _place(values: Array, axis: Array, numbers: Array, slots: Array, fractions: Array) -> None:
    """As an axis's `places`. The search has no branches, and takes each step for all rows."""
    start, specials, count, size = axis[1], axis[2], axis[3], axis[4]
    if not count:
        for row in range(BLOCK):
            value = values[row]
            slots[row] = FIRST + int(value) if 0 <= value < size - FIRST else MEAN if value == value else MISSING
        return
    knots, left = numbers[start + specials :], count
    for row in range(BLOCK):
        slots[row] = 0
    while left > 1:
        half = np.uint32(left // 2)
        for row in range(BLOCK):
            slots[row] += half * np.uint32(values[row] >= knots[slots[row] + half])
        left -= left // 2
    least, most = knots[0], knots[count - 1]
    for row in range(BLOCK):
        value, slot = values[row], slots[row]
        way = (min(max(value, least), most) - knots[slot]) / (knots[slot + np.uint32(1)] - knots[slot])
        slots[row], fractions[row] = (FIRST + specials + slot, way) if value == value else (MISSING, 0.0)
    for special in range(specials):
        for row in range(BLOCK):
            if values[row] == numbers[start + special]:
                slots[row], fractions[row] = FIRST + special, 0.0
