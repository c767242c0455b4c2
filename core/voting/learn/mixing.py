"""A fixed sparse matrix, by which a table's rows are mixed from rows of parameters."""

from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class _Sums(nn.Module):
    """Result `i` is the sum of `weight * matrix[source]` over the entries whose `result` is `i`."""

    sources: Tensor
    weights: Tensor
    starts: Tensor

    def __init__(self, results: Tensor, sources: Tensor, weights: Tensor, count: int) -> None:
        super().__init__()
        results, order = results.sort(stable=True)
        starts = torch.searchsorted(results, torch.arange(count + 1))
        for name, tensor in {"sources": sources[order], "weights": weights[order], "starts": starts}.items():
            self.register_buffer(name, tensor, persistent=False)

    def forward(self, matrix: Tensor, factor: float) -> Tensor:
        weights = factor * self.weights
        return F.embedding_bag(self.sources, matrix, self.starts[:-1], mode="sum", per_sample_weights=weights)

    def arrays(self) -> list[Any]:
        return [tensor.numpy() for tensor in (self.starts, self.sources, self.weights)]


class Mixing(nn.Module):
    """The way back is a sum of the same kind, which is many times faster than `embedding_bag`'s own."""

    def __init__(self, results: Tensor, sources: Tensor, weights: Tensor, shape: tuple[int, int]) -> None:
        super().__init__()
        used = weights != 0
        self.onward = _Sums(results[used], sources[used], weights[used], shape[0])
        self.back = _Sums(sources[used], results[used], weights[used], shape[1])

    def forward(self, matrix: Tensor, factor: float) -> Tensor:
        return cast(Tensor, _Mix.apply(matrix, self, factor))  # type: ignore[no-untyped-call]


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: Tensor, mixing: Mixing, factor: float) -> Tensor:
        context.mixing, context.factor = mixing, factor
        return cast(Tensor, mixing.onward(matrix.detach(), factor))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.mixing.back(gradient.contiguous(), context.factor), None, None
