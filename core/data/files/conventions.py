"""Settling, once for a whole file, which of two ways each column is written in: its decimal mark, or its date order."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, Generic, TypeVar

import pandas as pd

Way = TypeVar("Way", bound=str)
WholeFile = Callable[[], Iterator[Mapping[str, "pd.Series[Any]"]]]  # each call gives its chunks anew

FIRST_ROWS = 1000  # nearly always settle it


class Convention(Generic[Way]):
    def __init__(
        self,
        count: Callable[["pd.Series[Any]"], Counter[Way | None]],
        guess: Callable[["pd.Series[Any]"], Way],
        whole_file: WholeFile | None,
        usual: Mapping[str, Way | None],
        given: Way | None,
    ) -> None:
        """`count` tells how many cells show each way, and under None how many read differently in the two.

        `guess` decides a column that nothing else does, or refuses it. `usual` has each column's way in training,
        and `given` is the user's word for all. Rows that are no `whole_file` are read as in training.
        """
        self.count, self.guess, self.whole_file, self.usual, self.given = count, guess, whole_file, usual, given
        self.ways: dict[str, Way | None] = dict.fromkeys(usual, given)
        self.telling: set[str] = set()  # columns that training left open, with a cell that alone would read otherwise
        self.doubts: dict[str, Way] = {}  # the other way that some cells of a column show

    def way(self, cells: "pd.Series[Any]") -> Way | None:
        """None, for as long as it makes no difference."""
        name = str(cells.name)
        if not self.whole_file:
            usual, counts = self.usual[name], +self.count(cells)
            if usual and counts[None] and (others := [way for way in counts if way and way != usual]):
                self.doubts[name] = others[0]
            return usual
        if self.ways[name] is None:
            self.ways[name] = self._commonest(name, self.count(cells[:FIRST_ROWS]))
        if self.ways[name] is None and (counts := +self.count(cells)):
            self.ways[name] = self._commonest(name, counts) or self._elsewhere(name) or self.guess(cells)
        return self.ways[name]

    def changes(self) -> dict[Way, list[str]]:
        """The columns that were found to be written otherwise than in training."""
        changes: dict[Way, list[str]] = {}
        for name, way in self.ways.items():
            if way and (self.usual[name] not in (None, way) or name in self.telling) and not self.given:
                changes.setdefault(way, []).append(name)
        return changes

    def _commonest(self, name: str, counts: Counter[Way | None]) -> Way | None:
        shown = [way for way in counts if way and counts[way]]
        return max(shown, key=lambda way: (counts[way], way == self.usual[name]), default=None)

    def _elsewhere(self, name: str) -> Way | None:
        """What the column's later rows show; or the other columns, if they agree and are not just as in training."""
        if name in self._shown:
            return self._shown[name]
        ways = set(self._shown.values())
        news = self.usual[name] is None or any(way != self.usual[other] for other, way in self._shown.items())
        return ways.pop() if len(ways) == 1 and news else None

    @cached_property
    def _shown(self) -> dict[str, Way]:
        """The way of each column that shows one anywhere in the file."""
        shown: dict[str, Way] = {}
        assert self.whole_file
        for chunk in self.whole_file():
            for name in self.usual:
                if name not in shown and (way := self._commonest(name, self.count(chunk[name]))):
                    shown[name] = way
        return shown
