"""The score as a base, an effect of each feature and the interactions, each centred on the background rows.

Shape:
    column: `[point]`, encoded; results: `[point, output]`
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voten.additive.axes import Array, Batch
from voten.additive.model import Additive, across_classes
from voten.additive.partials import partial_term
from voten.additive.shapley import mean_logits
from voten.additive.terms import Sum, Term

REACH = 2.0  # of a band to either side, in standard errors


def effect(model: Additive, feature: str, column: Array) -> Array:
    """The feature's curve, and what it does alone in each concept."""
    terms = [term for term in model.terms if term.is_curve or term.concept]
    return _alone(model, terms, feature, column)


def dependence(model: Additive, feature: str, column: Array) -> Array:
    """The mean score, if every background row had each of these values."""
    return np.asarray(across_classes(mean_logits(model)) + _alone(model, model.terms, feature, column))


def interaction(term: Term, batch: Batch) -> Array:
    """Of a concept, without what its features do alone."""
    alone = [partial_term(term, (feature,)) for feature in term.features] if term.concept else []
    return np.asarray(across_classes(term.votes(batch) - term.mean - sum(part.votes(batch) for part in alone)))


def _alone(model: Additive, terms: Sequence[Term], feature: str, column: Array) -> Array:
    batch = Batch.of([feature], column[:, None])
    parts = [
        partial_term(term, (feature,)).votes(batch) if len(term.features) > 1 else term.votes(batch) - term.mean
        for term in terms
        if feature in term.features
    ]
    return across_classes(sum(parts, np.zeros((len(column), len(model.intercept)))))


def margin(curve: Term, column: Array) -> Array:
    """Half the width of its band."""
    return Term(curve.name, curve.axes, np.asarray(curve.band)).votes(Batch.of(curve.features, column[:, None]))


def margin_around(estimate: Term, column: Array, effects: Array) -> Array:
    """From another estimate of a feature's effect, with its band. A departure from that counts as error too."""
    gaps = effects - estimate.votes(Batch.of(estimate.features, column[:, None]))
    return np.asarray(np.hypot(margin(estimate, column), REACH * gaps))


def with_bands(model: Additive, estimates: Sum) -> Additive:
    """`estimates` holds curves for `margin_around`."""
    others = {term.name: term for term in estimates.terms if term.band is not None}

    def banded(curve: Term) -> Term:
        points = curve.axes[0].points
        return replace(curve, band=margin_around(others[curve.name], points, effect(model, curve.name, points)))

    return model.with_terms([banded(x) if x.is_curve and x.name in others else x for x in model.terms])


def as_estimates(model: Additive) -> Sum:
    """Its effects with their bands, for `with_bands`."""
    curves = (replace(x, table=effect(model, x.name, x.axes[0].points)) for x in model.curves)
    return Sum(model.intercept, tuple(curves))
