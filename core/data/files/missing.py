"""The user's own words for a missing value. Each stands for its value, however a cell spells that."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from voten.columns.spellings import Mark
from voten.data.files.numbers import loose_numbers
from voten.data.files.tables import as_text


class Missing:
    def __init__(self, words: Sequence[str], likelier: Mark, *, by_value: bool) -> None:
        """`likelier` is the decimal mark where a number does not show it. Format 1 did not compare `by_value`."""
        self.words, self.likelier, self.by_value = pd.Series(words, dtype="str").str.strip(), likelier, by_value
        self.numbers = [x for word in words for x in self._numbers(pd.Series([word], dtype="str")).dropna()]

    def spelled(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        """Without the words themselves. This is for cells that are read next: `read` then does the rest."""
        if self.words.empty or cells.dtype.kind in "bmM":
            return cells
        if cells.dtype.kind in "iuf":
            own = pd.Series(self.numbers, dtype=cells.dtype if cells.dtype.kind == "f" else "float64")  # as rounded
            return (cells if cells.dtype.kind == "f" else cells.convert_dtypes()).mask(cells.isin(own))
        return cells.mask(as_text(cells).str.lower().isin(self.words.str.lower()))

    def read(self, values: "pd.Series[Any]", parse: Callable[[Any], Any] | None = None) -> "pd.Series[Any]":
        """Without the values that the words stand for: as numbers, or as `parse` reads them."""
        if self.words.empty or not self.by_value:
            return values
        return values.mask(values.isin(parse(self.words).dropna() if parse else self.numbers))

    def levels(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        """For a column of any kind. A code with leading zeros is not the number that it resembles."""
        if self.words.empty or (cells.dtype.kind in "iuf" and self.by_value):
            return self.spelled(cells)
        text = as_text(cells)
        distinct = pd.Series(text.dropna().unique(), dtype="str")
        found = distinct.isin(self.words)
        if self.by_value:
            found |= distinct.str.lower().isin(self.words.str.lower())
            found |= self._numbers(distinct.where(~distinct.str.fullmatch(r"0\d+"))).isin(self.numbers)
        return cells.mask(text.isin(distinct[found])) if found.any() else cells

    def _numbers(self, text: "pd.Series[Any]") -> "pd.Series[float]":
        return loose_numbers(text.where(text.str.contains(r"\d|(?i:inf)", na=False)), self.likelier)
