"""Trees that split at round numbers. They learn from each value's bin, so they never see a value to save."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from voten.columns.quantiles import choose_knots
from voten.metrics import Array


@dataclass(frozen=True)
class Bins:
    """Bin `i` holds the values above border `i - 1`, up to border `i`. Both are counted from 1."""

    borders: dict[int, Array]  # by column. Any other stays as it is

    @classmethod
    def of(cls, values: Array, categorical: list[int], most: int, rarest: int) -> Self:
        numeric = [column for column in range(values.shape[1]) if column not in categorical and rarest > 1]
        return cls({column: choose_knots(values[:, column], most, rarest=rarest) for column in numeric})

    def numbers(self, values: Array) -> Array:
        numbers = values.copy() if self.borders else values
        for column, borders in self.borders.items():
            own = values[:, column]
            numbers[:, column] = np.where(np.isnan(own), np.nan, 1 + borders.searchsorted(own))
        return numbers

    def thresholds(self, columns: Array, among_numbers: Array) -> Array:
        """For splits of these columns: the thresholds that part the values as the given ones part their bins."""
        thresholds = among_numbers.copy()
        for column in self.borders.keys() & set(columns.tolist()):
            ends = np.concatenate([[-np.inf], self.borders[column], [np.inf]])
            thresholds[columns == column] = ends[among_numbers[columns == column].clip(0, len(ends) - 1).astype(int)]
        return thresholds
