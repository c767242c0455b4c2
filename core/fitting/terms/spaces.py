"""The tables that a term may have: pure ones, made of waves along its axes and of single steps and spikes.

Shape:
    tables are laid flat, and stand side by side: `[slot, table]`
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from voten.additive.axes import FIRST, MEAN, Array, Axis, Formula, Levels
from voten.data.encoding import PAIR_LEVELS, Feature
from voten.fitting.terms.row_sums import crossed
from voten.fitting.terms.sample import RealRows, by_slot

MOST_WAVES = 32  # along one axis
FINE_SLOTS = 500  # a table with more is there for its detail, so it tries neither jumps nor the smoothest prior


class Family(NamedTuple):
    """A prior for a table: waves whose sizes fall with a power of their frequency."""

    by_value: bool  # whether they are even in the values, or else about even in the rows
    power: float
    price: float  # in log evidence, so that a table is rough only where the rows insist


FAMILIES = Family(True, 3.0, 0.0), Family(False, 2.0, 0.0), Family(False, 1.0, 2.0)


def ranks(weights: Array) -> Array:
    """Places from 0 to 1 for knots with these weights. A value that many rows share stands a little apart."""
    places = np.append(0, np.sqrt(weights[1:] + weights[:-1] + 1e-9 * weights.mean()).cumsum())
    return np.asarray(places / (places[-1] or 1))


class Space:
    """With no axes, it is the intercept's."""

    def __init__(
        self,
        axes: tuple[Axis, ...],
        rows: RealRows,
        ordered: frozenset[str] = frozenset(),
        most: int = 1 << 10,
        centred: Sequence[int] | None = None,
    ) -> None:
        """It has at `most` so many waves. A pair averages 0 at each slot of the axes that are `centred`: of both."""
        self.axes, self.ordered, self.most = axes, ordered, most
        self.centred = range(len(axes)) if centred is None else centred
        self.features = tuple(feature for axis in axes for feature in axis.features)
        self.design = rows.design(axes)
        self.weights: Array = (self.design.T @ rows.own_weights).reshape([axis.size for axis in axes])
        self._known_waves: dict[Family, Array] = {}
        self.is_fine = self.weights.size > FINE_SLOTS
        self.has_many_levels = len(axes) == 1 and self.first_in_order(0) > FIRST + PAIR_LEVELS  # see `credibility.py`
        self.margins = [self.weights.sum(1 - x) if len(axes) > 1 else self.weights for x in range(len(axes))]

    def first_in_order(self, number: int) -> int:
        """The slot of that axis from which on each lies next to the last."""
        axis = self.axes[number]
        return axis.size if isinstance(axis, Levels) and axis.feature not in self.ordered else axis.first

    def met(self, number: int) -> Array:
        """Which slots of that axis have votes of their own. The others cast the mean vote."""
        slots = np.arange(self.axes[number].size)
        return np.asarray((slots != MEAN) & ((self.margins[number] > 0) | (slots >= self.first_in_order(number))))

    @cached_property
    def by_slot(self) -> csr_array:
        return by_slot(self.design)

    def gram(self, weights: Array) -> Any:
        """`[slot, slot]`, with these weights of the rows. It is sparse if the table is fine."""
        if self.is_fine:
            return self.by_slot.multiply(weights).tocsr() @ self.design
        return crossed(self.design, weights, self.design)

    @cached_property
    def families(self) -> Sequence[Family]:
        in_order = any(axis.size - self.first_in_order(x) > 2 for x, axis in enumerate(self.axes))
        return FAMILIES[self.is_fine :] if in_order else FAMILIES[:1]

    def waves(self, family: Family) -> Array:
        """At their relative sizes."""
        if family not in self._known_waves:
            self._known_waves[family] = self._waves(family)
        return self._known_waves[family]

    @cached_property
    def jumps(self) -> Array:
        """Steps between knots, and spikes at single slots. Those of a pair are its corners and its cells."""
        if self.is_fine:
            return np.zeros((self.weights.size, 0))
        return self.purified(reduce(np.kron, (np.hstack(self.jumps_along(x)) for x in range(len(self.axes)))))

    def jumps_along(self, number: int) -> tuple[Array, Array]:
        """The spikes and the steps of that axis alone."""
        first, slots = self.first_in_order(number), np.arange(self.axes[number].size)
        spikes = self.met(number) & ((slots < first) | (len(self.axes) == 1))
        return np.eye(len(slots))[:, spikes], slots[:, None] > slots[first:-1]

    def purified(self, tables: Array) -> Array:
        """Without their means, and without what either axis can say alone."""
        met, margins, solver = self._purifier
        return np.asarray(met[:, None] * tables - margins @ (solver @ tables))

    @cached_property
    def _purifier(self) -> tuple[Array, Array, Array]:
        met = reduce(np.kron, map(self.met, range(len(self.axes)))).astype(float)
        margins, axis = met[:, None], self.axes[0]
        if len(self.axes) == 1 and isinstance(axis, Formula) and axis.operation in "+-":
            line = np.nan_to_num(axis.points)  # along a sum, a straight line is its columns' own to say
            margins = margins * np.column_stack([met, line / (np.abs(line).max() or 1)])
        if len(self.axes) > 1:
            slots = np.indices(self.weights.shape).reshape(2, -1)
            margins = margins * np.hstack([np.eye(self.axes[x].size)[slots[x]] for x in self.centred])
        weighted = margins.T * self.weights.ravel()
        return met, margins, np.linalg.pinv(weighted @ margins, rcond=1e-11, hermitian=True) @ weighted

    def _waves(self, family: Family) -> Array:
        along = [self._waves_along(number, family.by_value) for number in range(len(self.axes))]
        if len(along) == 1:
            [(waves, frequencies)] = along
            return self.purified(waves * frequencies**-family.power)
        (first, first_frequencies), (second, second_frequencies) = along
        sizes = (first_frequencies[:, None] ** 2 + second_frequencies**2 - 1) ** (-(family.power + 0.5) / 2)
        variances = np.square(first).T @ self.weights @ np.square(second) * np.square(sizes)
        left, right = np.unravel_index(np.argsort(-variances, axis=None, kind="stable")[: self.most], sizes.shape)
        waves = first[:, None, left] * (second[:, right] * sizes[left, right])
        return self.purified(waves.reshape(self.weights.size, len(left)))

    def _waves_along(self, number: int, by_value: bool) -> tuple[Array, Array]:
        """One for each slot that stands alone, then a straight line, and sines. With their frequencies."""
        axis, first = self.axes[number], self.first_in_order(number)
        alone = np.eye(axis.size)[:, np.flatnonzero(self.met(number)[:first])] / 2
        if (knots := axis.size - first) < 2:
            return alone, np.ones(alone.shape[1])
        points = axis.points[first:]
        places = (points - points[0]) / np.ptp(points) if by_value else ranks(self.margins[number][first:])
        turns = np.arange(min(knots - 1, MOST_WAVES))
        waves = np.where(turns, np.sin(np.pi * places[:, None] * turns), places[:, None])
        waves -= np.average(waves, 0, self.margins[number][first:] + 1e-9)
        return np.hstack([alone, np.pad(waves, [(first, 0), (0, 0)])]), np.append(np.ones(alone.shape[1]), turns + 1)


def ordered_levels(features: Sequence[Feature]) -> frozenset[str]:
    return frozenset(x.name for x in features if x.kind == "categorical" and (x.ordered or x.direction))
