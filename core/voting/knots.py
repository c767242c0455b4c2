"""The table engine: a voting function is a straight line between each two knots."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from voten.additive.axes import FIRST, Axis, Levels
from voten.columns.quantiles import choose_knots
from voten.training.distributed import mean_over_processes, processes
from voten.voting.basis import Basis, feature_slots
from voten.voting.kernels import lookup, placing
from voten.voting.kernels.tiles import Array

VARIANCE_FLOOR = 1e-5


class KnotBasis(Basis):
    """A basis whose placed values are positions in the table."""

    def knot_counts(self) -> Tensor:
        """`[voter]`. A voter's knots are its last slots; a categorical one has none."""
        return self.sizes

    def knot_numbers(self) -> tuple[Tensor, Tensor]:
        """`knot_counts`, and each slot's place among its voter's knots, which is negative if it is no knot."""
        counts = self.knot_counts()
        return counts, torch.arange(len(self.owner)) - (self.offsets[1:] - counts)[self.owner]

    def total(self, placed: Tensor, table: Tensor) -> Tensor:
        return lookup.total(table, self.offsets, placed)

    def votes(self, placed: Tensor, table: Tensor) -> Tensor:
        return lookup.votes(table, self.offsets, placed)

    def weighted(self, placed: Tensor, table: Tensor, weights: Tensor) -> Tensor:
        return lookup.weighted(table, self.offsets, placed, weights)

    def moments(self, placed: Tensor, table: Tensor, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
        # A vote is low * table[s] + high * table[s + 1], so a few sums per slot give both moments exactly.
        total = len(placed) if weights is None else weights.to(table).sum()
        count, upper, both = lookup.usage(table, self.offsets, placed.detach(), weights)[..., None] / total

        def per_voter(terms: Tensor) -> Tensor:
            return table.new_zeros(len(self.sizes), table.shape[1]).index_add(0, self.owner, terms)

        usage = count - upper + upper.roll(1, 0)
        mean = per_voter(usage * table)
        spread = usage * (table - mean.index_select(0, self.owner)).square()
        return mean, per_voter(spread - both * (table.roll(-1, 0) - table).square()).clamp(min=0)


class FeatureKnots(KnotBasis):
    """Features meet their knots through training quantiles. Beyond the last knot they vote as at that knot.

    A number's special values have the slots from `FIRST` on, and its knots follow.
    """

    kind = "feature_knots"
    knots: Tensor  # [voter, most knots], rising, padded with infinity
    categorical: Tensor
    has_missing: Tensor

    def __init__(self, **tensors: Tensor) -> None:
        super().__init__(**tensors)
        if bool((self.knot_counts() > self.knots.shape[1]).any()):
            raise ValueError("A numeric feature has more slots than knots.")

    @classmethod
    def fit(
        cls,
        values: Tensor,
        levels: list[int | None],
        most: int,
        exact: int = 0,
        codes: Sequence[Array] = (),
        rarest: int = 1,
        weights: Array | None = None,
    ) -> Self:
        """A number gets the knots of `choose_knots`."""
        knots = torch.full((len(levels), max(most, exact)), torch.inf, dtype=values.dtype)
        special = values.new_full((len(levels), max(map(len, codes), default=0)), torch.nan)
        sizes = []
        for voter, count in enumerate(levels):
            if count is None:
                column, own = values[:, voter].numpy(), np.unique(codes[voter] if codes else [])
                chosen = choose_knots(np.where(np.isin(column, own), np.nan, column), most, exact, rarest, weights)
                knots[voter, : len(chosen)], special[voter, : len(own)] = map(torch.from_numpy, (chosen, own))
                count = len(own) + len(chosen)
            sizes.append(FIRST + count)
        return cls(
            sizes=torch.tensor(sizes),
            knots=knots,
            categorical=torch.tensor([count is not None for count in levels]),
            has_missing=values.isnan().any(0),
            **({"special": special} if special.numel() else {}),
        )

    @classmethod
    def of(cls, axes: Sequence[Axis]) -> Self:
        """In single precision, and with no voter that has a vote for a missing value."""

        def padded(parts: list[tuple[float, ...]], filler: float, least: int) -> Tensor:
            width = max([least, *map(len, parts)])
            return torch.tensor([[*part, *[filler] * (width - len(part))] for part in parts]).view(len(parts), width)

        special = padded([() if isinstance(x, Levels) else x.special for x in axes], torch.nan, 0)
        return cls(
            sizes=torch.tensor([axis.size for axis in axes], dtype=torch.int64),
            knots=padded([() if isinstance(x, Levels) else x.knots for x in axes], torch.inf, 1),
            categorical=torch.tensor([isinstance(axis, Levels) for axis in axes], dtype=torch.bool),
            has_missing=torch.zeros(len(axes), dtype=torch.bool),
            **({"special": special} if special.numel() else {}),
        )

    def special_values(self) -> Tensor:
        """`[voter, most of them]`, padded with NaN. A basis without any saves no such array."""
        return getattr(self, "special", self.knots[:, :0])

    def first_slots(self) -> Tensor:
        """`[voter]`: where the knots or the levels start among its slots."""
        return FIRST + self.special_values().isfinite().sum(1)

    def knot_counts(self) -> Tensor:
        return torch.where(self.categorical, 0, self.sizes - self.first_slots())

    def on_curves(self, values: Tensor) -> Tensor:
        for special in self.special_values().T:
            values = values.masked_fill(values == special, torch.nan)
        return values

    def place(self, values: Tensor) -> Tensor:
        if values.shape[1:] != self.sizes.shape:
            raise ValueError(f"Expected rows of {len(self.sizes)} features, not the shape {tuple(values.shape)}.")
        if values.requires_grad or not lookup.suits_kernels(values):
            return self.place_in_torch(values)
        out = torch.empty(values.shape, dtype=values.dtype)
        parts = values, self.knots, self.sizes, self.categorical, self.has_missing, self.special_values()
        placing.place_features(out.numpy(), *(part.contiguous().numpy() for part in parts))
        return out

    def total_of(self, values: Tensor, table: Tensor) -> Tensor:
        """A glass network's concepts are plain numbers with few knots, and need not be placed."""
        small = table.shape[1] == 1 and self.knots.shape[1] <= placing.FEW_KNOTS
        fits = lookup.suits_kernels(values) and values.shape[1:] == self.sizes.shape
        if not (small and fits) or (self.categorical | self.has_missing).any() or self.special_values().numel():
            return super().total_of(values, table)
        out, parts = values.new_empty(len(values)), (values, self.knots, self.offsets, table[:, 0])
        placing.add_up_lines(out.numpy(), *(part.detach().contiguous().numpy() for part in parts))
        return out[:, None]

    def place_in_torch(self, values: Tensor) -> Tensor:
        knots = torch.where(self.categorical[:, None], 0.0, self.knots)
        last = (self.sizes - self.first_slots() - 1).clamp(0, knots.shape[1] - 1)[:, None]  # [voter, 1]
        inside = values.T.contiguous().nan_to_num(0.0).clamp(knots[:, :1], knots.gather(1, last))  # [voter, row]
        below = torch.searchsorted(knots, inside.detach(), right=True).sub_(1)
        below = torch.minimum(below, (last - 1).clamp(min=0))
        widths = knots.diff(dim=1)
        widths = torch.where(widths > 0, widths, 1.0)
        numeric = (inside - knots.gather(1, below)) / widths.gather(1, below) + (below + self.first_slots()[:, None])
        numeric = numeric.T.contiguous()
        for slot, special in enumerate(self.special_values().T, FIRST):
            numeric = numeric.masked_fill(values == special, slot)
        return feature_slots(values, numeric, self.categorical, self.has_missing, self.sizes)


class ConceptKnots(KnotBasis):
    """Concepts meet evenly spaced knots through standardisation and a sigmoid, which keep their order.

    In training mode the batch's own statistics standardise. Otherwise the calibrated ones do, so that a
    row's result never depends on its batch.
    """

    kind = "concept_knots"
    centre: Tensor
    scale: Tensor

    @classmethod
    def fresh(cls, voters: int, knots: int) -> Self:
        return cls(sizes=torch.full((voters,), knots), centre=torch.zeros(voters), scale=torch.ones(voters))

    def calibrate(self, values: Tensor) -> None:
        self.centre = values.mean(0)
        self.scale = ((values - self.centre).square().mean(0) + VARIANCE_FLOOR).sqrt()

    def place(self, values: Tensor) -> Tensor:
        top = (self.sizes - 1).to(values.dtype)
        if self.training and processes() > 1:  # the batch is shared among them, and so are its statistics
            centred = values - mean_over_processes(values)
            return (centred * (mean_over_processes(centred.square()) + VARIANCE_FLOOR).rsqrt()).sigmoid() * top
        if self.training:
            return F.batch_norm(values, None, None, training=True, eps=VARIANCE_FLOOR).sigmoid() * top
        return torch.addcmul(-self.centre / self.scale, values, self.scale.reciprocal()).sigmoid_() * top

    def place_among(self, values: Tensor, batch: Tensor) -> Tensor:
        """As `place` in training mode, with the statistics of other rows."""
        variance, centre = torch.var_mean(batch, 0, correction=0)
        return ((values - centre) * (variance + VARIANCE_FLOOR).rsqrt()).sigmoid() * (self.sizes - 1)
