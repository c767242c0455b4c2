"""A readable model's explanations, which leave nothing out, in the forms that any model's have."""

from functools import partial

import numpy as np

from voten.additive import effects
from voten.additive.axes import Batch, Knots
from voten.additive.model import Additive, class_weights
from voten.additive.shapley import Shapley
from voten.data.dataset import Rows
from voten.data.encoding import Encoding
from voten.explaining.attribution import Attribution
from voten.explaining.effects import Effects, model_effects
from voten.explaining.histograms import Histograms
from voten.metrics import Array
from voten.progress import SILENT, Progress


class ExactShapley:
    rule, batch_rows = "exact", 8192

    def __init__(self, model: Additive) -> None:
        self.model, self.shapley = model, Shapley(model)

    def __call__(self, values: Array, classes: Array) -> Attribution:
        weights = class_weights(classes, len(self.model.intercept))
        score = (self.model.logits(values) * weights).sum(1)
        return Attribution(self.shapley(values, weights), weights @ self.shapley.base, score)


class ExactTerms:
    """Every feature's effect and every interaction. Together they are the whole score."""

    exact = True

    def __init__(self, model: Additive, sample: Rows) -> None:
        self.model, self.rows, self.weights = model, sample.values.astype(float), sample.own_weights
        self.features = range(len(model.features))
        self.terms = {term.name: term for term in model.interactions if len(term.features) > 1}
        self.groups = {name: tuple(map(model.features.index, term.features)) for name, term in self.terms.items()}
        self.tables = {name: term for name, term in self.terms.items() if not term.concept}

    def dependence(self, feature: int, columns: Array) -> Array:
        return effects.dependence(self.model, self.model.features[feature], columns[:, 0])

    def effect(self, feature: int, columns: Array) -> Array:
        return effects.effect(self.model, self.model.features[feature], columns[:, 0])

    def interaction(self, name: str, columns: Array) -> Array:
        return effects.interaction(self.terms[name], Batch.of(self.terms[name].features, columns))


def exact_effects(
    model: Additive, encoding: Encoding, sample: Rows, histograms: Histograms, progress: Progress = SILENT
) -> Effects:
    def margin(feature: int, column: Array, effect: Array) -> Array:
        return effects.margin(model.curves[feature], column)

    curves = list(enumerate(model.curves))
    bends = {number: np.array(x.axes[0].knots) for number, x in curves if isinstance(x.axes[0], Knots)}
    margins = {number: partial(margin, number) for number, curve in curves if curve.band is not None}
    return model_effects(ExactTerms(model, sample), model, encoding, sample, histograms, bends, margins, progress)
