"""A frozen voting network of the table engine, in double precision."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MISSING, MEAN, FIRST = 0, 1, 2  # a voter's slots; its special values follow, and then its knots or levels


@dataclass(frozen=True)
class Voter:
    name: str
    votes: Array  # [slot, target]
    targets: list[int]  # those that hear it
    knots: list[float]  # none if it has levels
    special: list[float]

    @property
    def first(self) -> int:
        """The slot of its first knot or level."""
        return FIRST + len(self.special)

    def positions(self, values: Array) -> Array:
        """Among its slots: 2.25 mixes three quarters of slot 2 with a quarter of slot 3."""
        if not self.knots:
            return np.where(np.isnan(values), MISSING, np.where(values < 0, MEAN, values + FIRST))
        positions = np.interp(values, self.knots, np.arange(self.first, len(self.votes)))
        for slot, code in enumerate(self.special, FIRST):
            positions[values == code] = slot
        return np.where(np.isnan(values), MISSING, positions)

    def cast(self, values: Array, targets: Sequence[int]) -> Array:
        """Its votes `[target, row]`."""
        positions, votes = self.positions(values), self.votes.T[targets]
        below = positions.astype(np.intp)
        if not self.knots:
            return votes.take(below, 1)
        rises = np.diff(votes, append=votes[:, -1:])
        return np.asarray(votes.take(below, 1) + (positions - below) * rises.take(below, 1))


class Layer:
    """With `centre` and `scale`, the values are standardised, and a sigmoid takes them between 0 and the last knot."""

    def __init__(
        self,
        voters: list[Voter],
        targets: list[str],
        constant: Array,
        centre: Array | None = None,
        scale: Array | None = None,
    ) -> None:
        self.voters, self.targets, self.constant, self.centre, self.scale = voters, targets, constant, centre, scale
        self.table = np.concatenate([*(voter.votes for voter in voters), constant[None]])
        self.tops = np.array([len(voter.knots) - 1 for voter in voters], float)
        self.starts: list[int] = np.cumsum([0, *(len(voter.votes) for voter in voters)]).tolist()
        self._plain = [(start, x.first, x.knots, x.special) for start, x in zip(self.starts, voters, strict=False)]

    def squashed(self, values: Array) -> Array:
        """`[..., voter]`."""
        if self.centre is None:
            return values
        return np.asarray((1 + np.tanh((values - self.centre) / self.scale / 2)) * self.tops / 2)  # exp may overflow

    def __call__(self, values: Array) -> Array:
        """From `[row, voter]` to `[row, target]`."""
        totals = np.repeat(self.constant[:, None], len(values), 1)
        for voter, column in zip(self.voters, self.squashed(values).T, strict=True):
            if voter.targets:
                totals[voter.targets] += voter.cast(column, voter.targets)
        return totals.T

    def one_row(self, values: list[float]) -> list[float]:
        """The same for a single row, where each call of NumPy costs more than a search in Python."""
        if self.centre is not None:
            values = self.squashed(np.array(values)).tolist()
        slots, shares = [self.starts[-1]], [1.0]
        for value, (start, first, knots, special) in zip(values, self._plain, strict=True):
            share = 1.0
            if value != value:
                slot = MISSING
            elif not knots:
                slot = MEAN if value < 0 else first + int(value)
            elif value in special:
                slot = FIRST + special.index(value)
            elif 0 < (above := bisect_right(knots, value)) < len(knots):
                slot, share = first + above - 1, (knots[above] - value) / (knots[above] - knots[above - 1])
                slots.append(start + slot + 1)
                shares.append(1 - share)
            else:
                slot = first + max(above - 1, 0)
            slots.append(start + slot)
            shares.append(share)
        totals: list[float] = np.dot(shares, self.table.take(slots, 0)).tolist()
        return totals
