"""Fitting given terms: the loss, plus half the sum of the squared coefficients.

A term's prior lies in its basis, so a smooth term has few tables there, and a weak one has small ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import block_diag, csr_array, vstack

from voten.additive.axes import Array
from voten.fitting.terms.losses import Loss
from voten.fitting.terms.row_sums import crossed
from voten.fitting.terms.sample import RealRows, Sample
from voten.fitting.terms.spaces import Space

STEPS = 40
STEP_SHARES = 1.0, 0.3, 0.0
TOLERANCE = 0.05  # standard errors, for each coefficient


@dataclass(frozen=True, eq=False)
class Block:
    """A term's table for one output."""

    basis: Any  # [slot, coefficient]. It is sparse for a column of many levels
    coefficients: Array
    curvatures: Array  # [coefficient]: of the loss. Between two of these there is next to none
    noise: float  # the variance of the loss's slope, over its curvature: for the squared error, the errors' variance

    @property
    def table(self) -> Array:
        return np.asarray(self.basis @ self.coefficients)

    @property
    def freedom(self) -> float:
        """Its effective number of parameters."""
        return float(np.sum(self.curvatures / (1 + self.curvatures)))


@dataclass(frozen=True, eq=False)
class Part:
    """A term while it is learned."""

    space: Space
    blocks: tuple[Block, ...]  # by output
    evidence: float = 0.0  # the log of the Bayes factor for having it

    @property
    def table(self) -> Array:
        """`[slot, output]`."""
        return np.column_stack([block.table for block in self.blocks])

    def directions(self, output: int) -> Array:
        """`[row, coefficient]`, for the real rows."""
        return np.asarray(self.space.design @ self.blocks[output].basis)


@dataclass(frozen=True, eq=False)
class Fit:
    """Some terms, and how they suit the real rows. The intercept is first."""

    rows: RealRows
    loss: Loss
    parts: tuple[Part, ...]

    @cached_property
    def coefficients(self) -> Array:
        """Those of all blocks in turn."""
        return np.concatenate([block.coefficients for part in self.parts for block in part.blocks])

    @cached_property
    def logits(self) -> Array:
        return np.asarray(sum((part.space.design @ part.table for part in self.parts), self.rows.offsets))

    @cached_property
    def total(self) -> float:
        return float(self.rows.weights @ self.loss.at(self.logits, self.rows.targets)[0])

    @cached_property
    def scores(self) -> Array:
        """`[output, row]`: how fast the loss falls with each logit."""
        return np.ascontiguousarray(-self.loss.at(self.logits, self.rows.targets)[1].T * self.rows.weights)

    @cached_property
    def curvatures(self) -> Array:
        """`[output, row]`."""
        return np.ascontiguousarray(self.loss.curvatures(self.logits, self.rows.targets).T * self.rows.weights)

    @cached_property
    def noise(self) -> float:
        return float(np.square(self.scores).sum() / self.curvatures.sum()) or 1.0

    @cached_property
    def freedom(self) -> float:
        """For each output."""
        return sum(block.freedom for part in self.parts for block in part.blocks) / len(self.scores)

    @property
    def expected_total(self) -> float:
        """The loss to expect of as many new rows, by Takeuchi's criterion."""
        return self.total + sum(block.noise * block.freedom for part in self.parts for block in part.blocks)

    def gram(self, parts: Sequence[Part], output: int) -> Array:
        """Of the loss's curvatures, for these parts' coefficients. Each block is kept, for the next term that asks."""
        known = self._grams
        for first, second in combinations_with_replacement(parts, 2):
            if (first, second, output) not in known:
                by_slot = crossed(first.space.design, self.curvatures[output], second.space.design)
                block = first.blocks[output].basis.T @ by_slot @ second.blocks[output].basis
                known[first, second, output], known[second, first, output] = block, block.T
        return np.vstack([np.hstack([known[first, second, output] for second in parts]) for first in parts])

    @cached_property
    def _grams(self) -> dict[tuple[Part, Part, int], Array]:
        return {}

    def with_parts(self, parts: Sequence[Part]) -> Self:
        return replace(self, parts=tuple(parts))

    def with_part(self, part: Part) -> Self:
        """Solved. A new term's table is one Newton step, which can overshoot so far that no solver finds back."""
        tables = part.space.design @ part.table
        share = min(
            STEP_SHARES, key=lambda x: self.rows.weights @ self.loss.at(self.logits + x * tables, self.rows.targets)[0]
        )
        start = replace(part, blocks=tuple(replace(x, coefficients=share * x.coefficients) for x in part.blocks))
        return self.with_parts([*self.parts, start]).solved()

    def solved(self, steps: int = STEPS) -> Self:
        return self.solved_on([part.space.by_slot for part in self.parts], self.rows, 1, steps)

    def solved_on(self, by_slot: Sequence[csr_array], rows: Sample, penalty: float, steps: int) -> Self:
        """By L-BFGS, in units of each coefficient's standard error. The rows weigh as much as the real ones.

        `by_slot` are the parts' transposed designs for these rows.
        """
        transposed, targets, weights = vstack(by_slot, format="csr"), rows.targets, rows.weights
        loss = self.loss if rows is self.rows else self.loss.for_answers(weights)
        design, ends = transposed.T, np.cumsum([x.shape[0] for x in by_slot])
        blocks = [(x, number, output) for number, part in enumerate(self.parts) for output, x in enumerate(part.blocks)]
        errors = np.sqrt(self.noise / (penalty + np.concatenate([block.curvatures for block, *_ in blocks])))
        cuts = np.cumsum([0, *(len(block.coefficients) for block, *_ in blocks)])
        layout = [
            (block.basis, slice(*cuts[place : place + 2]), (slice(ends[x] - block.basis.shape[0], ends[x]), output))
            for place, (block, x, output) in enumerate(blocks)
        ]

        def objective(change: Array) -> tuple[float, Array]:
            coefficients, tables = self.coefficients + errors * change, np.empty((ends[-1], targets.shape[1]))
            for basis, own, slots in layout:
                tables[slots] = basis @ coefficients[own]
            losses, slopes = loss.at(design @ tables + rows.offsets, targets)
            pulls = transposed @ (slopes * weights[:, None])
            gradient = np.concatenate([pulls[slots] @ basis for basis, _, slots in layout]) + penalty * coefficients
            total = weights @ losses + penalty * (coefficients @ coefficients) / 2
            return total / self.noise, errors * gradient / self.noise

        options = {"maxiter": steps, "gtol": TOLERANCE, "ftol": 0.0}
        found = minimize(objective, np.zeros_like(errors), jac=True, method="L-BFGS-B", options=options)
        return self.with_coefficients(self.coefficients + errors * found.x)

    def with_coefficients(self, coefficients: Array) -> Self:
        sizes = [len(block.coefficients) for part in self.parts for block in part.blocks]
        own = iter(np.split(coefficients, np.cumsum(sizes)))
        return self.with_parts(
            [replace(x, blocks=tuple(replace(block, coefficients=next(own)) for block in x.blocks)) for x in self.parts]
        )

    def precision(self, parts: Sequence[Part], output: int) -> Array:
        """Of the posterior of these parts' coefficients, in units of the noise."""
        transposed = vstack([part.space.by_slot for part in parts], format="csr")
        gram = transposed @ transposed.multiply(self.curvatures[output]).T.tocsr()
        basis = block_diag([part.blocks[output].basis for part in parts], format="csr")
        return np.asarray(basis.T @ (gram @ basis).toarray() + np.eye(basis.shape[1]))
