"""The direct engine: each voter's function is worked out on every row, with no knots and no squashing."""

import math
from collections.abc import Callable
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from voten.additive.axes import FIRST
from voten.voting.basis import Basis, feature_slots, maybe_any
from voten.voting.kernels import lookup
from voten.voting.voter_networks import initial_layers, run_layers

ACTIVATIONS: dict[str, Callable[..., Tensor]] = {
    "identity": lambda values: values,
    "relu": F.relu,
    "leaky_relu": F.leaky_relu,
    "elu": F.elu,
    "gelu": F.gelu,
    "silu": F.silu,
    "softplus": F.softplus,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}
FARTHEST = 1e12  # standardised values stop here, so that an infinite input gives a finite vote
ROWS_AT_ONCE = 512  # of `moments`, which needs every vote


class DirectBasis(Basis):
    """A numeric voter's slots after `MEAN` are the bias and weights of its function's last, linear layer.

    The layers before that are `weight0`, `bias0`, `weight1`, ..., with one entry per numeric voter. With
    none, the voter has the closed form `w * activation(x) + b`, which is how an MLP's weights vote.
    """

    kind = "direct"
    categorical: Tensor
    has_missing: Tensor
    centre: Tensor
    scale: Tensor
    numeric: Tensor  # the numeric voters' numbers
    unit_slots: Tensor  # [numeric voter, unit]

    def __init__(self, *, activation: str, arguments: dict[str, Any], **tensors: Tensor) -> None:
        layers = {name: tensors.pop(name) for name in sorted(tensors) if name.startswith(("weight", "bias"))}
        super().__init__(**tensors)
        self.activation, self.arguments, self.depth = activation, arguments, len(layers) // 2
        self.function = ACTIVATIONS[activation]
        for name, tensor in layers.items():
            self.register_parameter(name, nn.Parameter(tensor))
        units = torch.arange(self.layers()[-1][0].shape[2] if layers else 1, device=self.sizes.device)
        numeric = (~self.categorical).nonzero()[:, 0]
        self.register_buffer("numeric", numeric, persistent=False)
        self.register_buffer("unit_slots", self.offsets[numeric, None] + FIRST + 1 + units, persistent=False)

    @classmethod
    def fresh(
        cls, levels: list[int | None], widths: list[int], activation: str = "leaky_relu", **arguments: Any
    ) -> Self:
        layers = initial_layers(levels.count(None), widths) if widths else []
        units = widths[-1] if widths else 1
        return cls(
            activation=activation,
            arguments=arguments,
            sizes=torch.tensor([FIRST + (1 + units if count is None else count) for count in levels]),
            categorical=torch.tensor([count is not None for count in levels]),
            has_missing=torch.zeros(len(levels), dtype=torch.bool),
            centre=torch.zeros(len(levels)),
            scale=torch.ones(len(levels)),
            **{f"weight{depth}": weight for depth, (weight, _) in enumerate(layers)},
            **{f"bias{depth}": bias for depth, (_, bias) in enumerate(layers)},
        )

    @classmethod
    def fit(
        cls,
        values: Tensor,
        levels: list[int | None],
        widths: list[int],
        activation: str = "leaky_relu",
        rarest: int = 1,
    ) -> Self:
        """A basis for features, standardised on these training rows. Above a `rarest` of 1, by round numbers."""
        basis = cls.fresh(levels, widths, activation)
        basis.has_missing = values.isnan().any(0)
        for voter in basis.numeric.tolist():
            finite = values[:, voter][values[:, voter].isfinite()].double()
            if len(finite) >= rarest:
                centre, scale = float(finite.mean()), float(finite.std(correction=0)) or 1.0
                if rarest > 1:
                    centre, scale = (round(x, 1 - math.floor(math.log10(scale))) for x in (centre, scale))
                basis.centre[voter], basis.scale[voter] = centre, scale
        return basis

    def layers(self) -> list[tuple[Tensor, Tensor]]:
        return [(getattr(self, f"weight{depth}"), getattr(self, f"bias{depth}")) for depth in range(self.depth)]

    def options(self) -> dict[str, Any]:
        return {"activation": self.activation, "arguments": self.arguments}

    def select(self, voters: Tensor) -> Self:
        among_numeric = ((~self.categorical).cumsum(0) - 1)[voters][~self.categorical[voters]]
        tensors: dict[str, Any] = {name: value.detach()[among_numeric] for name, value in self.named_parameters()}
        tensors |= {name: value[voters] for name, value in self.state_dict().items() if name not in tensors}
        return type(self)(**tensors, **self.options())

    def place(self, values: Tensor) -> Tensor:
        return ((values - self.centre) / self.scale).clamp(-FARTHEST, FARTHEST)

    def _parts(self, placed: Tensor) -> tuple[Tensor, Tensor]:
        """The slot that each voter casts whole `[row, voter]`, and the units `[numeric voter, row, unit]`."""
        position = feature_slots(placed, torch.full_like(placed, FIRST), self.categorical, self.has_missing, self.sizes)
        inputs = placed[:, self.numeric].T
        absent = inputs.isnan()
        inputs = inputs.masked_fill(absent, 0.0)

        def activate(units: Tensor) -> Tensor:
            return self.function(units, **self.arguments)

        units = run_layers(inputs, self.layers(), activate) if self.depth else activate(inputs[..., None])
        return position, units.masked_fill(absent[..., None], 0.0) if maybe_any(absent) else units

    def total(self, placed: Tensor, table: Tensor) -> Tensor:
        position, units = self._parts(placed)
        computed = units.transpose(0, 1).flatten(1) @ table[self.unit_slots.flatten()]
        return computed + lookup.total(table, self.offsets, position)

    def votes(self, placed: Tensor, table: Tensor) -> Tensor:
        position, units = self._parts(placed)
        computed = (units @ table[self.unit_slots]).transpose(0, 1)
        return lookup.votes(table, self.offsets, position).index_add(1, self.numeric, computed)

    def weighted(self, placed: Tensor, table: Tensor, weights: Tensor) -> Tensor:
        position, units = self._parts(placed)
        computed = (weights @ table[self.unit_slots].mT * units).sum(2).T
        return lookup.weighted(table, self.offsets, position, weights).index_add(1, self.numeric, computed)

    def moments(self, placed: Tensor, table: Tensor, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
        own = table.to(placed.dtype)
        shift = self.votes(placed[:1], own).detach()  # deviations from one row's votes do not cancel badly
        first = second = table.new_zeros(shift.shape[1:])
        weights = placed.new_ones(len(placed)) if weights is None else weights.to(placed)
        for rows, its in zip(placed.split(ROWS_AT_ONCE), weights[:, None, None].split(ROWS_AT_ONCE), strict=True):
            deviation = self.votes(rows, own) - shift
            first, second = first + (its * deviation).sum(0), second + (its * deviation.square()).sum(0)
        total = weights.to(table).sum()
        return first / total + shift[0], (second / total - (first / total).square()).clamp(min=0)
