"""A readable model as the paper's analyses need it, in which every vote is a curve of one value.

The vote of a pair or of a formula is no such curve. So it becomes a further feature, which votes along a line.
"""

from dataclasses import asdict, replace
from functools import cached_property

import numpy as np

from voten.additive.axes import Batch, Knots
from voten.additive.constraints import mended
from voten.additive.model import Additive
from voten.additive.terms import Term
from voten.data.encoding import Encoding, Feature
from voten.explaining.attribution import Attribution, Explainer
from voten.metrics import Array


class Unfolded:
    def __init__(self, model: Additive, encoding: Encoding) -> None:
        self.source, self.source_encoding = model, encoding
        self.further = {  # by name: the term, and which of its outputs
            term.name + f": {name}" * (len(encoding.outputs) > 1): (term, output)
            for term in model.interactions
            for output, name in enumerate(encoding.outputs)
            if output in term.outputs and not term.concept
        }

    @cached_property
    def encoding(self) -> Encoding:
        own = self.source_encoding
        return replace(own, features=[*own.features, *(Feature(name, "numeric") for name in self.further)])

    @cached_property
    def model(self) -> Additive:
        lines = []
        for name, (term, output) in self.further.items():
            axis = Knots(name, (-(reach := float(np.float32(1.01 * np.abs(term.table).max()))), reach))
            table = np.outer(np.nan_to_num(axis.points), np.eye(len(self.source.intercept))[output])
            lines.append(Term(name, (axis,), table, mean=term.mean, variance=term.variance))
        terms = [*self.source.curves, *lines, *(term for term in self.source.interactions if term.concept)]
        return Additive.of(asdict(self.encoding), self.source.intercept, terms)

    def votes(self, values: Array) -> list[Array]:
        """The further features' columns, for encoded rows."""
        batch = Batch.of(self.source.features, values)
        return [batch.votes(term)[:, output].astype(values.dtype) for term, output in self.further.values()]

    def rows(self, values: Array) -> Array:
        return np.column_stack([values, *self.votes(values)]) if self.further else values

    @cached_property
    def shares(self) -> Array:
        """`[feature here, feature of the source]`: an interaction belongs to its columns in equal parts."""
        groups = [*((name,) for name in self.source.features), *(term.features for term, _ in self.further.values())]
        return np.array([np.isin(self.source.features, own) / len(own) for own in groups])

    def folded(self, changed: Additive) -> Additive:
        """The way back, once some of `model`'s votes were cut or scaled."""
        tables: dict[Term, Array] = {}
        for name, (term, output) in self.further.items():
            if name in changed.features:
                votes = changed.curve(name).votes(Batch.of([name], term.table[..., output].reshape(-1, 1)))
                tables[term] = tables.get(term, 0) + votes.reshape(term.table.shape)
        needed = {*changed.features, *(name for term in tables for name in term.features)}
        curves = [
            changed.curve(x.name) if x.name in changed.features else Term(x.name, x.axes, 0 * x.table)
            for x in self.source.curves
            if x.name in needed
        ]
        interactions = [Term(term.name, term.axes, table, band=term.band) for term, table in tables.items()]
        terms = mended([*curves, *interactions, *changed.interactions], self.encoding.directions)
        return replace(self.source.with_terms(terms), intercept=changed.intercept)


class FoldedExplainer:
    """Hands what another finds for the features of `Unfolded` on to the source's."""

    def __init__(self, explainer: Explainer, unfolded: Unfolded) -> None:
        self.explainer, self.unfolded = explainer, unfolded
        self.rule, self.batch_rows = explainer.rule, explainer.batch_rows

    def __call__(self, values: Array, classes: Array) -> Attribution:
        found = self.explainer(values, classes)
        return replace(found, values=found.values @ self.unfolded.shares)
