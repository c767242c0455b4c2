"""How a network's steps pass gradients back. Each heatmap method is one `Rule`, and autograd does the rest.

Every rule computes the same values on the way forward.
"""

import torch
from torch import Tensor, nn
from torch.func import functional_call

Weighted = nn.Linear | nn.Conv1d | nn.Conv2d | nn.Conv3d


class Rule:
    """The true gradient: for training, and for sensitivity analysis."""

    def weigh(self, layer: Weighted, pixels: Tensor | None, activations: Tensor | None) -> Tensor:
        """Apply `layer` to its inputs. If it has both kinds, the pixels come first."""
        result: Tensor = layer(_join(pixels, activations))
        return result

    def relu(self, values: Tensor) -> Tensor:
        return values.relu()

    def gate(self, values: Tensor) -> Tensor:
        return values.sigmoid()


PLAIN = Rule()


class Guided(Rule):
    """Guided backprop (Springenberg et al., 2015): a ReLU passes back only positive gradients, and a gate none."""

    def relu(self, values: Tensor) -> Tensor:
        active = values.relu()
        if active.requires_grad:
            active.register_hook(lambda gradient: gradient.clamp(min=0))
        return active

    def gate(self, values: Tensor) -> Tensor:
        return values.detach().sigmoid()


class DeepTaylor(Rule):
    """Deep Taylor decomposition (Montavon et al., 2017): the z⁺ rule for activations and the zᴮ rule for pixels.

    An activation's relevance is its value times its gradient, so ReLUs, pooling and sums need no rule of their
    own. A pixel's relevance is its gradient.
    """

    def __init__(self, low: float | Tensor, high: float | Tensor) -> None:
        self.low, self.high = low, high

    def weigh(self, layer: Weighted, pixels: Tensor | None, activations: Tensor | None) -> Tensor:
        with torch.no_grad():
            result = super().weigh(layer, pixels, activations)
        weight = layer.weight.detach()
        if pixels is None:
            z = _unbiased(layer, weight.clamp(min=0), _join(None, activations))
        else:
            # x·w − l·w⁺ − h·w⁻ is (x − l)·w⁺ + (x − h)·w⁻, in which no term is negative.
            fixed = pixels.detach()
            one = 1 + (pixels - fixed)  # a factor whose gradient is the pixel's relevance
            own = weight if activations is None else weight[:, : pixels.shape[1]]
            z = _unbiased(layer, weight.clamp(min=0), _join(one * (fixed - self.low), activations))
            z = z + _unbiased(layer, own.clamp(max=0), one * (fixed - self.high))
        total = z.detach()
        return torch.addcmul(result, z - total, torch.where(total > 0, result / total, 0.0))

    def gate(self, values: Tensor) -> Tensor:
        return values.detach().sigmoid()


def _join(pixels: Tensor | None, activations: Tensor | None) -> Tensor:
    parts = [part for part in (pixels, activations) if part is not None]
    return parts[0] if len(parts) == 1 else torch.cat(parts, 1)


def _unbiased(layer: Weighted, weight: Tensor, inputs: Tensor) -> Tensor:
    result: Tensor = functional_call(layer, {"weight": weight, "bias": None}, inputs)  # type: ignore[dict-item]
    return result
