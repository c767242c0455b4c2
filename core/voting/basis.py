"""A basis says how a voter's value picks and mixes the slots of its layer's table.

Every kind of voter is linear in a table `[slot, target]`. So masking, centring, compacting and saving are
written once, on the table, and serve both engines and converted MLPs alike.

A feature arrives as a float: its own value, or its level's number. NaN is a missing value, and a negative
level is one that training never saw. A feature's slots are `MISSING`, `MEAN`, and then its own.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from voten.additive.axes import FIRST, MEAN, MISSING


class Basis(nn.Module, ABC):
    """Shape: values and placed are `[row, voter]`, table `[slot, target]`, weights `[row, target]`."""

    kind: ClassVar[str]
    sizes: Tensor  # [voter]: how many slots each owns
    offsets: Tensor  # [voter + 1]: where they start
    owner: Tensor  # [slot]: whose it is

    def __init__(self, *, sizes: Tensor, **per_voter: Tensor) -> None:
        super().__init__()
        if bool((sizes < 2).any()) or any(len(tensor) != len(sizes) for tensor in per_voter.values()):
            raise ValueError("A basis needs one entry per voter, and two slots or more for each.")
        for name, tensor in {"sizes": sizes, **per_voter}.items():
            self.register_buffer(name, tensor)
        self.register_buffer("offsets", F.pad(sizes.cumsum(0), (1, 0)), persistent=False)
        self.register_buffer("owner", torch.repeat_interleave(sizes), persistent=False)

    def options(self) -> dict[str, Any]:
        """The constructor's arguments that are not in `state_dict()`."""
        return {}

    def select(self, voters: Tensor) -> Self:
        """The basis of these voters alone."""
        return type(self)(**{name: value[voters] for name, value in self.state_dict().items()}, **self.options())

    def on_curves(self, values: Tensor) -> Tensor:
        """With NaN for the special values, which are neither high nor low."""
        return values

    def total_of(self, values: Tensor, table: Tensor) -> Tensor:
        """`total` straight from the values, when no gradient is wanted."""
        return self.total(self.place(values), table)

    @abstractmethod
    def place(self, values: Tensor) -> Tensor:
        """Values in the form that the other methods take. For features, training does this once."""

    @abstractmethod
    def total(self, placed: Tensor, table: Tensor) -> Tensor:
        """The sum of the votes over voters: `[row, target]`."""

    @abstractmethod
    def votes(self, placed: Tensor, table: Tensor) -> Tensor:
        """Every vote on its own: `[row, voter, target]`."""

    @abstractmethod
    def weighted(self, placed: Tensor, table: Tensor, weights: Tensor) -> Tensor:
        """The sum of `weights * votes` over targets: `[row, voter]`."""

    @abstractmethod
    def moments(self, placed: Tensor, table: Tensor, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Each channel's mean and variance over the rows, whose `weights` are `[row]`: both `[voter, target]`."""


def feature_slots(values: Tensor, numeric: Tensor, categorical: Tensor, has_missing: Tensor, sizes: Tensor) -> Tensor:
    """Each feature's position among its slots, given `numeric`, the positions of the numbers that are present."""
    if maybe_any(categorical):
        known = (values >= 0) & (values < sizes - FIRST)
        numeric = torch.where(categorical, torch.where(known, values.detach().floor() + FIRST, MEAN), numeric)
    absent = values.isnan()
    return torch.where(absent, torch.where(has_missing, MISSING, MEAN), numeric) if maybe_any(absent) else numeric


def maybe_any(mask: Tensor) -> bool:
    """Off the CPU the answer is yes: to find out, the host would have to wait for the device."""
    return not mask.is_cpu or bool(mask.any())
