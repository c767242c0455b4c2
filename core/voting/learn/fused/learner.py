"""A network of direct votes and one layer of concepts, while it learns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from voten.additive.axes import FIRST
from voten.compiled.vectors import aligned
from voten.voting.learn.fused.curves import (
    REACH,
    SLOPE,
    Array,
    ConceptCurves,
    FeatureCurves,
    concept_curves,
    concept_shapes,
)
from voten.voting.learn.fused.forward import node_sums, padded, predict
from voten.voting.learn.fused.step import AVERAGE, VALUE, Draws, Updates, Weights, build_table, take_steps
from voten.voting.learn.links import Examples, losses

DIRECT_GAIN = 0.5
CONSTANT_SPREAD, BEND_SPREAD = 0.5, 0.1  # at the start
FREE_CONCEPTS = 0.5  # at most this share start without the constrained features
PATTERNS = 512  # of noise, drawn anew for each call of `train`


@dataclass(frozen=True)
class Hyperparameters:
    concepts: int
    feature_knots: int
    concept_knots: int  # odd, so that one lies at 0
    batch_size: int
    learning_rate: float
    weight_decay: float
    channel_penalty: float  # draws each channel's standard deviation towards 0
    averaging: float  # how far the kept weights move towards the latest, at each step
    exact_values: int = 0  # a number with no more values has a knot at each
    step_penalty: float = 0.0  # draws each step of a number's curve towards 0
    concept_dropout: float = 0.0
    feature_dropout: float = 0.0


@dataclass(frozen=True)
class Snapshot:
    """The function that a learner's averaged weights make. The shapes are those of `forward.py`."""

    offsets: Array
    table: Array
    constants: Array
    bends: Array  # [output, knot, concept]: the concepts' votes

    @property
    def outputs(self) -> int:
        return len(self.bends)

    @property
    def concept_nodes(self) -> slice:
        return slice(self.outputs, self.outputs + self.bends.shape[2])

    def logits(self, placed: Array) -> Array:
        return predict(self.offsets, self.table, self.constants, self.bends, placed)

    def loss(self, examples: Examples) -> float:
        each = losses(examples.link, self.logits(examples.placed), examples.targets, examples.shape)
        return float(np.average(each, weights=examples.weights))

    def sums(self, placed: Array) -> Array:
        """`[row, node]`."""
        return node_sums(self.offsets, self.table, self.constants, placed)

    def feature_votes(self, feature: int, placed: Array) -> Array:
        """`[row, node]`."""
        alone = np.ascontiguousarray(placed[:, feature : feature + 1])
        return node_sums(self.offsets[feature : feature + 2], self.table, np.zeros_like(self.constants), alone)

    def dependence(self, feature: int, placed: Array) -> Array:
        """`[slot, output]`: the mean logits of these rows, with this feature at each of its slots in turn."""
        own = self.table[self.offsets[feature] : self.offsets[feature + 1]]
        others = self.sums(placed) - self.feature_votes(feature, placed)
        # A network of two features, the slot and the row, does the sums.
        offsets, table = np.cumsum([0, len(own), len(others)]), np.vstack([own, others])
        pairs = np.indices((len(own), len(others)), np.float32).reshape(2, -1).T.copy()
        paired = replace(self, offsets=offsets, table=table, constants=np.zeros_like(self.constants))
        return np.asarray(paired.logits(pairs).reshape(len(own), len(others), -1).mean(1))

    def concept_votes(self, sums: Array) -> tuple[Array, Array]:
        """Given the concepts' sums `[row, concept]`: their votes and slopes, both `[output, row, concept]`."""
        knots = self.bends.shape[1]
        density = (knots - 1) / (2 * REACH)
        position = (sums + REACH) * density
        below = position.clip(0, knots - 2).astype(np.int32)
        concepts = np.arange(sums.shape[1])
        rise = np.diff(self.bends, axis=1)[:, below, concepts]
        return self.bends[:, below, concepts] + (position - below.astype(np.float32)) * rise, rise * density


@dataclass
class Learner:
    config: Hyperparameters
    curves: FeatureCurves
    weights: Weights
    random: np.random.Generator
    age: int = 0  # in steps

    @classmethod
    def fresh(
        cls,
        config: Hyperparameters,
        curves: FeatureCurves,
        prior: Array,
        random: np.random.Generator,
    ) -> Self:
        """Every channel is live. The outputs start near the logits `prior`."""
        outputs, features, concepts = len(prior), len(curves.ordered), config.concepts
        nodes, width = slice(outputs, outputs + concepts), padded(outputs + concepts)
        weights = Weights(
            features=aligned((4, curves.offsets[-1], width)),
            constants=np.zeros((4, width), np.float32),
            concepts=np.zeros((4, outputs, config.concept_knots - 1, concepts), np.float32),
            gain=np.zeros((features, width), np.float32),
        )
        weights.gain[:, :outputs] = DIRECT_GAIN
        weights.gain[:, nodes] = 1
        for feature, start in enumerate(curves.offsets[:-1]):
            levels = np.arange(start + FIRST, curves.offsets[feature + 1])
            slots = [start + SLOPE] if curves.ordered[feature] else levels
            weights.features[VALUE, slots, nodes] = random.normal(0, features**-0.5, (len(slots), concepts))
        weights.constants[VALUE, :outputs] = prior
        weights.constants[VALUE, nodes] = random.normal(0, CONSTANT_SPREAD, concepts)
        weights.concepts[VALUE, :, :2] = random.normal(0, BEND_SPREAD / max(concepts, 1) ** 0.5, (outputs, 2, concepts))
        learner = cls(config, curves, weights, random)
        if curves.directions.any():
            learner._start_monotone()
        for state in (weights.features, weights.constants, weights.concepts):
            state[AVERAGE] = state[VALUE]
        return learner

    def _start_monotone(self) -> None:
        """Some concepts have no constrained input, so that their curves are free to turn."""
        curves, weights, constrained = self.curves, self.weights, self.curves.directions != 0
        free = round(FREE_CONCEPTS * self.concepts * (1 - constrained.mean()) ** 2) if (~constrained).sum() > 1 else 0
        weights.gain[constrained, self.outputs : self.outputs + free] = 0
        slopes, values = curves.offsets[:-1][constrained] + SLOPE, weights.features[VALUE]
        values[slopes] = curves.directions[constrained, None] * np.abs(values[slopes])
        held = self.bending.held
        weights.concepts[VALUE, 0, 0, held] = np.abs(weights.concepts[VALUE, 0, :2][:, held]).sum(0)  # over the kink's

    @property
    def outputs(self) -> int:
        return int(self.weights.concepts.shape[1])

    @property
    def concepts(self) -> int:
        return int(self.weights.concepts.shape[3])

    @property
    def inputs(self) -> Array:
        """`[feature, concept]`: which channels into concepts are live."""
        return self.weights.gain[:, self.outputs : self.outputs + self.concepts] > 0

    @property
    def bending(self) -> ConceptCurves:
        return concept_curves(
            self.config.concept_knots, np.flatnonzero(self.inputs[self.curves.directions != 0].any(0))
        )

    @property
    def parameters(self) -> int:
        slots = np.diff(self.curves.offsets)[:, None] * (self.weights.gain > 0)
        return int(slots.sum() + self.outputs + self.concepts + self.weights.concepts[VALUE].size)

    def train(self, examples: Examples, rows: Array, rate_factors: Array) -> None:
        """Take a step on each batch of `rows[step, row]`, at the share `rate_factors[step]` of the full rate."""
        config = self.config
        kept = self.random.random((PATTERNS, self.concepts), np.float32) >= config.concept_dropout
        draws = Draws(
            rows=rows,
            patterns=self.random.integers(PATTERNS, size=rows.shape),
            present=self.random.random((PATTERNS, len(self.curves.ordered)), np.float32) >= config.feature_dropout,
            kept=kept / np.float32(1 - config.concept_dropout),
        )
        updates = Updates(
            rates=config.learning_rate * rate_factors,
            age=self.age,
            decay=config.weight_decay,
            step_penalty=config.step_penalty,
            channel_penalty=config.channel_penalty,
            averaging=config.averaging,
        )
        take_steps(self.curves, self.bending, self.weights, examples, draws, updates)
        self.age += len(rows)

    def snapshot(self) -> Snapshot:
        weights = self.weights
        bends = np.einsum("pk,opc->okc", concept_shapes(self.config.concept_knots), weights.concepts[AVERAGE])
        constants = weights.constants[AVERAGE].copy()
        return Snapshot(self.curves.offsets, build_table(self.curves, weights, AVERAGE), constants, bends)

    def with_concepts(self, concepts: Array) -> Self:
        """A copy with the concepts of these numbers, in this order."""
        nodes = np.concatenate([np.arange(self.outputs), self.outputs + concepts])

        def narrowed(array: Array) -> Array:
            out = aligned((*array.shape[:-1], padded(len(nodes))))
            out[..., : len(nodes)] = array[..., nodes]
            return out

        old = self.weights
        bends = np.ascontiguousarray(old.concepts[..., concepts])
        return replace(
            self, weights=Weights(narrowed(old.features), narrowed(old.constants), bends, narrowed(old.gain))
        )
