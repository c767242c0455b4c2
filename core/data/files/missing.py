"""The user's own words for a missing value."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from voten.data.files.cells import without_missing


class Missing:
    def __init__(self, words: Sequence[str], likelier: str, *, by_value: bool) -> None:
        self.words = words

    def levels(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        return without_missing(cells, self.words)
