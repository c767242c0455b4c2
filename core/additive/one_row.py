"""A sum's tables laid end to end, for a single row, where each call of NumPy costs more than a search in Python."""

from collections.abc import Sequence

import numpy as np

from voten.additive.axes import Array, Axis, Concept, Formula
from voten.additive.terms import Sum, side_by_side


class OneRow:
    def __init__(self, total: Sum, features: Sequence[str]) -> None:
        """A row will be a list of the values of these `features`."""
        concepts = [axis for axis in total.axes if isinstance(axis, Concept)]
        formulas = [axis for axis in total.axes if isinstance(axis, Formula)]
        self._concepts = OneRow(side_by_side([x.inputs for x in concepts]), features) if concepts else None
        self._formulas = [(x.value, features.index(x.left.feature), features.index(x.right.feature)) for x in formulas]
        columns = {key: column for column, key in enumerate([*features, *concepts, *formulas])}

        def column_of(axis: Axis) -> int:
            return columns[axis if isinstance(axis, Concept | Formula) else axis.feature]

        live = [(number, term) for number, term in enumerate(total.terms) if term.outputs]
        live.sort(key=lambda pair: len(pair[1].axes))
        tables = [total.intercept[None], *(term.table.reshape(-1, len(total.intercept)) for _, term in live)]
        self._table, starts = np.concatenate(tables), np.cumsum([len(table) for table in tables]).tolist()
        layout = [(start, term.axes) for start, (_, term) in zip(starts, live, strict=False)]
        self._curves = [(start, x[0].place, column_of(x[0])) for start, x in layout if len(x) == 1]
        self._pairs = [
            (start, x[1].size, x[0].place, column_of(x[0]), x[1].place, column_of(x[1]))
            for start, x in layout
            if len(x) == 2
        ]
        self.terms = [number for number, term in live for _ in range(2 ** len(term.axes))]  # of each entry but one

    def entries(self, row: list[float]) -> tuple[list[float], Array]:
        """The row's weights `[entry]` on lines `[entry, output]` of the tables. The first is the intercept."""
        derived = self._concepts(row) if self._concepts else []
        row = [*row, *derived, *(value(row[left], row[right]) for value, left, right in self._formulas)]
        slots, weights = [0], [1.0]
        for start, place, column in self._curves:
            slot, fraction = place(row[column])
            slots += start + slot, start + slot + 1
            weights += 1 - fraction, fraction
        for start, width, place, column, other_place, other_column in self._pairs:
            (line, across), (slot, along) = place(row[column]), other_place(row[other_column])
            near = start + line * width + slot
            slots += near, near + 1, near + width, near + width + 1
            weights += (1 - across) * (1 - along), (1 - across) * along, across * (1 - along), across * along
        return weights, self._table.take(slots, 0, mode="clip")

    def __call__(self, row: list[float]) -> list[float]:
        """The sum, for each output."""
        totals: list[float] = np.dot(*self.entries(row)).tolist()
        return totals
