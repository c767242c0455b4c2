"""Fitting a model's terms again, on their own axes, after some have been edited or taken out."""

from collections.abc import Collection
from dataclasses import replace

from voten.additive.axes import Formula
from voten.additive.constraints import mended
from voten.additive.model import Additive
from voten.additive.terms import Term
from voten.data.dataset import Rows
from voten.data.encoding import Encoding
from voten.fitting.terms.candidates import MOST_WAVES, Axes
from voten.fitting.terms.choosing import CURVE_ROUNDS, guessing, with_a_say
from voten.fitting.terms.finishing import as_sum, with_bands
from voten.fitting.terms.learning import losses_for
from voten.fitting.terms.monotone import held
from voten.fitting.terms.sample import real_rows
from voten.fitting.terms.smoothing import default_part, resmoothed
from voten.fitting.terms.spaces import Space
from voten.fitting.training_set import TrainingSet

KNOTS = 32  # of the curves by which a quantile's loss gets its width


def refit_terms(model: Additive, encoding: Encoding, rows: Rows, fixed: Collection[str], seed: int) -> Additive:
    """From the labels of these training rows, with no teacher. The terms of the names `fixed` stay as they are."""
    training = TrainingSet.of(rows, encoding, seed)
    real = real_rows(training, training.folds())
    axes, free = Axes(encoding, real, KNOTS), [x for x in model.terms if x.name not in fixed and not x.concept]
    [loss] = losses_for(encoding, axes, "log" if encoding.log_link else "identity")
    real = real.on_top_of([term for term in model.terms if term not in free])

    def space(term: Term) -> Space:
        first = term.axes[0]
        alone = len(term.axes) > 1 and isinstance(first, Formula) and first.name not in {x.name for x in model.terms}
        return Space(term.axes, real, axes.ordered, MOST_WAVES, [1] if alone else None)

    fit = guessing(real, loss)
    fit = fit.with_parts([*fit.parts, *(default_part(fit, space(term)) for term in free)]).solved()
    for _ in range(CURVE_ROUNDS + 1):
        fit = resmoothed(fit, fit.parts[1:])
    demanded = [*((x.name,) for x in encoding.features if x.required), *encoding.pairs]
    directions = {name: way for name, way in encoding.directions.items() if name not in fixed}
    fit = held(with_a_say(fit, demanded), directions)
    total = with_bands(as_sum(fit, directions), fit)
    new = {old: replace(own, name=old.name) for old, own in zip(free, total.terms, strict=True)}
    terms = mended([new.get(term, term) for term in model.terms], encoding.directions)
    return replace(model, intercept=total.intercept, terms=tuple(terms))
