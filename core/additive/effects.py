"""The score as a base, an effect of each feature and the interactions, each centred on the background rows.

Shape:
    column: `[point]`, encoded; results: `[point, output]`
"""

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
    return _alone(terms, feature, column)


def dependence(model: Additive, feature: str, column: Array) -> Array:
    """The mean score, if every background row had each of these values."""
    return np.asarray(across_classes(mean_logits(model)) + _alone(list(model.terms), feature, column))


def interaction(term: Term, batch: Batch) -> Array:
    """Of a concept, without what its features do alone."""
    alone = [partial_term(term, (feature,)) for feature in term.features] if term.concept else []
    return across_classes(term.votes(batch) - term.mean - sum(part.votes(batch) for part in alone))


def _alone(terms: list[Term], feature: str, column: Array) -> Array:
    batch = Batch({feature: np.asarray(column, float)}, len(column))
    parts = [
        partial_term(term, (feature,)).votes(batch) if len(term.features) > 1 else term.votes(batch) - term.mean
        for term in terms
        if feature in term.features
    ]
    return across_classes(np.sum(parts, 0))


def margin(term: Term, batch: Batch) -> Array | None:
    """Half the width of the term's band."""
    return None if term.band is None else Term(term.name, term.axes, term.band).votes(batch)


def with_bands(model: Additive, estimates: Sum) -> Additive:
    """`estimates` holds other estimates of the features' effects, as curves with bands.

    Where the model departs from those, that counts as error too.
    """
    others = {term.name: term for term in estimates.terms if term.band is not None}

    def banded(curve: Term) -> Term:
        if curve.name not in others:
            return curve
        points, other = curve.axes[0].points, others[curve.name]
        batch = Batch({curve.name: points}, len(points))
        gaps = effect(model, curve.name, points) - other.votes(batch)
        return replace(curve, band=np.hypot(np.asarray(margin(other, batch)), REACH * gaps))

    return model.with_terms([*map(banded, model.curves), *model.interactions])


def as_estimates(model: Additive) -> Sum:
    """Its effects with their bands, for `with_bands`."""
    curves = (replace(x, table=effect(model, x.name, x.axes[0].points)) for x in model.curves)
    return Sum(model.intercept, tuple(curves))
