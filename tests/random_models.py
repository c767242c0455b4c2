"""Untrained additive models with every kind of term, and a plain way to work them out."""

import math
from dataclasses import asdict
from itertools import combinations

import numpy as np

from voten.additive.axes import FIRST, MEAN, MISSING, Concept, Formula, Knots, Levels
from voten.additive.model import Additive
from voten.additive.terms import Sum, Term
from voten.data.encoding import Encoding, Feature

CODE = -9.0
FEATURES = [
    Feature("a", "numeric", missing=5, low=-3, high=3, special=(CODE,)),
    Feature("b", "numeric", low=0, high=4, offset=1.0),
    Feature("c", "categorical", missing=5, levels=["x", "y", "z"], counts=[20, 20, 20]),
    Feature("d", "numeric", low=-3, high=3),
]
A = Knots("a", (-3.0, -1.0, -0.25, 0.0, 0.5, 3.0), (CODE,))
B = Knots("b", (0.0, 0.5, 1.0, 2.0, 4.0))
C = Levels("c", 3)
D = Knots("d", (-3.0, -0.5, 0.0, 1.0, 3.0))


def random_values(rows, seed=0):
    """Within the outer knots."""
    random = np.random.default_rng(seed)
    a, d = random.normal(size=(2, rows)).clip(-3, 3)
    values = np.column_stack([a, random.uniform(0, 4, rows), random.integers(3, size=rows), d])
    values[2::7, 0] = values[3::11, 2] = np.nan
    values[4::9, 0] = CODE
    return values.astype(np.float32)


def random_model(outputs=1, seed=0, kinds=("pair", "formula", "concept")):
    random = np.random.default_rng(seed)

    def term(name, *axes, outputs=outputs):
        return Term(name, axes, random.normal(size=(*(axis.size for axis in axes), outputs)))

    def concept(*axes):
        inputs = Sum(random.normal(size=1), tuple(term(axis.feature, axis, outputs=1) for axis in axes))
        return Concept(inputs, (-20.0, -2.0, -1.0, 0.5, 2.0, 20.0))

    knots = (-4.0, -1.0, 0.0, 0.5, 3.0)
    interactions = {
        "pair": [term("a × c", Knots("a", (-2.0, 0.0, 1.0), (CODE,)), C), term("b × d", B, D)],
        "formula": [
            term("a / b", Formula(A, "/", B, knots, (0.0, 1.0))),
            term("a * d", Formula(A, "*", D, knots)),
            term("(d - b) × c", Formula(D, "-", B, knots, (0.0, 1.0)), C),
            term("(a + b) × d", Formula(A, "+", B, knots, (0.0, 1.0)), D),
        ],
        "concept": [term("L1H1", concept(A, B)), term("L1H2", concept(A, B, C, D))],
    }
    terms = [term(axis.feature, axis) for axis in (A, B, C, D)] + [x for kind in kinds for x in interactions[kind]]
    return Additive.of(asdict(encoding_for(outputs)), random.normal(size=outputs), terms)


def encoding_for(outputs):
    return Encoding("multiclass" if outputs > 1 else "binary", "label", list("pqr"[: max(2, outputs)]), FEATURES)


def by_hand(total, row):
    """The sum's outputs for a dict of encoded values, slot by slot."""
    result = total.intercept.copy()
    for term in total.terms:
        votes = term.table
        for axis in term.axes:
            votes = np.tensordot(_slot_weights(axis, row), votes, 1)
        result += votes
    return result


def _slot_weights(axis, row):
    slots = np.eye(axis.size)
    if isinstance(axis, Concept):
        value = by_hand(axis.inputs, row)[0]
    elif isinstance(axis, Formula):
        left, right = (row[name] for name in axis.features)
        coded = left in axis.left.special or right in axis.right.special
        left, right = left + axis.offsets[0], right + axis.offsets[1]
        results = {"/": left / right if right else math.nan, "*": left * right, "-": left - right, "+": left + right}
        value = math.nan if coded else results[axis.operation]
    else:
        value = row[axis.feature]
    if math.isnan(value):
        return slots[MISSING]
    if isinstance(axis, Levels):
        return slots[MEAN if value < 0 else FIRST + int(value)]
    if value in axis.special:
        return slots[FIRST + axis.special.index(value)]
    return np.array([np.interp(value, axis.knots, slot[axis.first :]) for slot in slots])


def shapley_by_brute_force(model, row, background, weights=None):
    """`[feature, output]`."""
    count = len(row)

    def worth(known):
        rows = background.copy()
        rows[:, list(known)] = row[list(known)]
        return np.average(model.logits(rows), 0, weights)

    values = np.zeros((count, len(model.intercept)))
    for feature in range(count):
        for size in range(count):
            for known in combinations(set(range(count)) - {feature}, size):
                values[feature] += (worth((*known, feature)) - worth(known)) / (count * math.comb(count - 1, size))
    return values
