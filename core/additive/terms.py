"""A term is a table over one or two axes, and a score is a sum of terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voten.additive.axes import Array, Axis, Batch, Concept, Knots, Levels

ROWS_AT_ONCE = 8192  # so that a pass over any number of rows stays in the cache


@dataclass(frozen=True, eq=False)
class Term:
    """Of two axes, only the first may be a formula or a concept, and no feature is in both.

    The fields after `table` describe the rows, and play no part in a prediction. `measuring.py` fills them.
    """

    name: str
    axes: tuple[Axis, ...]
    table: Array  # [slot of each axis, output]
    weights: Array | None = None  # [slot of each axis]: about how many training rows lie there
    band: Array | None = None  # as `table`: half the width of the band around the term's effect
    mean: Array | None = None  # [output]: its mean vote over the background rows
    variance: Array | None = None  # [output]
    partials: tuple[Array, ...] = ()  # the tables of `partials.py`
    grids: tuple[Array, ...] = ()  # for each operand of a formula: the points at which those tables lie

    def __post_init__(self) -> None:
        if self.table.shape[:-1] != tuple(axis.size for axis in self.axes):
            raise ValueError(f"the table of {self.name} does not fit its axes")
        object.__setattr__(self, "table", read_only(self.table))

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(feature for axis in self.axes for feature in axis.features)

    @property
    def is_curve(self) -> bool:
        """Whether it is one feature's own."""
        return len(self.axes) == 1 and isinstance(self.axes[0], Knots | Levels)

    @property
    def concept(self) -> Concept | None:
        return self.axes[0] if isinstance(self.axes[0], Concept) else None

    @cached_property
    def outputs(self) -> list[int]:
        """Those for which it ever votes."""
        return np.flatnonzero(self.table.reshape(-1, self.table.shape[-1]).any(0)).tolist()

    @cached_property
    def _by_output(self) -> Array:
        return np.ascontiguousarray(self.table.reshape(-1, self.table.shape[-1]).T[self.outputs])

    def live_votes(self, batch: Batch) -> Array:
        """`[output, row]`, for its own `outputs`."""
        slots, fractions = batch.places(self.axes[-1])
        if len(self.axes) == 1:
            return _along(self._by_output, slots, fractions)
        (lines, across), width = batch.places(self.axes[0]), self.axes[1].size
        near = _along(self._by_output, lines * width + slots, fractions)
        if across is None:
            return near
        return np.asarray(near + across * (_along(self._by_output, (lines + 1) * width + slots, fractions) - near))

    def votes(self, batch: Batch) -> Array:
        """`[row, output]`."""
        if len(self.outputs) == self.table.shape[-1]:
            return self.live_votes(batch).T
        votes = np.zeros((self.table.shape[-1], batch.rows))
        votes[self.outputs] = self.live_votes(batch)
        return votes.T


def _along(table: Array, slots: Array, fractions: Array | None) -> Array:
    """A slot beyond the table's end only ever meets a fraction of 0."""
    low = table.take(slots, 1, mode="clip")
    return low if fractions is None else low + fractions * (table.take(slots + 1, 1, mode="clip") - low)


@dataclass(frozen=True, eq=False)
class Sum:
    intercept: Array  # [output]
    terms: tuple[Term, ...]

    def __post_init__(self) -> None:
        if any(term.table.shape[-1:] != self.intercept.shape for term in self.terms):
            raise ValueError("the terms do not fit the intercept")
        object.__setattr__(self, "intercept", read_only(self.intercept))

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(feature for term in self.terms for feature in term.features))

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(dict.fromkeys(axis for term in self.terms for axis in term.axes))

    def total(self, batch: Batch) -> Array:
        """`[row, output]`."""
        totals = np.repeat(self.intercept[:, None], batch.rows, 1)
        for term in self.terms:
            if len(term.outputs) == len(totals):
                totals += term.live_votes(batch)
            elif term.outputs:
                totals[term.outputs] += term.live_votes(batch)
        return totals.T

    def batches(self, values: Array) -> Iterator[tuple[slice, Batch]]:
        for start in range(0, len(values), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            yield rows, Batch.of(self.features, values[rows])

    def logits(self, values: Array) -> Array:
        """From encoded rows `[row, feature]` to `[row, output]`. Two classes, like a quantity, have one output."""
        logits = np.empty((len(values), len(self.intercept)))
        for rows, batch in self.batches(values):
            logits[rows] = self.total(batch)
        return logits


def side_by_side(sums: Sequence[Sum]) -> Sum:
    """Sums of curves with one output each, as one sum that has all those outputs and one term for each axis."""
    tables: dict[Axis, Array] = {}
    for output, own in enumerate(sums):
        for curve in own.terms:
            if (axis := curve.axes[0]) not in tables:
                tables[axis] = np.zeros((axis.size, len(sums)))
            tables[axis][:, output] += curve.table[:, 0]
    terms = tuple(Term(axis.features[0], (axis,), table) for axis, table in tables.items())
    return Sum(np.array([own.intercept[0] for own in sums]), terms)


def read_only(array: Array) -> Array:
    """A copy in double precision."""
    array = np.array(array, float, order="C")
    array.flags.writeable = False
    return array
