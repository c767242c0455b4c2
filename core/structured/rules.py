"""How a weighted step hands relevance back to its inputs. Each heatmap method but `sa` is one `Rule`.

A unit's *terms* are the products of its inputs and its weights. Those *for* it have the sign of its value.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

Parts = dict[str, Tensor]  # of a shadow
EVIDENCE, COUNTER = "evidence", "counter"  # the second only where `dtd` keeps the negative terms of a sum apart
BOUNDED = ABOVE, BELOW = "above", "below"  # of pixels: x − l and x − h. Their positive terms are those of the zᴮ rule
GAMMA, EPSILON = 0.25, 1e-6


@dataclass(frozen=True)
class Step:
    """A dense layer or a convolution, without its bias."""

    apply: Callable[[Tensor, Tensor], Tensor]  # to an input and a weight
    weight: Tensor
    inputs: Parts
    convolution: bool = False


class Rule(ABC):
    @abstractmethod
    def handed(self, step: Step, result: Tensor, gradient: Tensor) -> Tensor:
        """What, summed and differentiated, gives the gradients of the step's inputs."""

    def weigh(self, step: Step, result: Tensor) -> Tensor:
        """The step's `result`, with this rule as its way back."""
        result, inputs = result.clone(), {name: x.detach().requires_grad_() for name, x in step.inputs.items()}
        alone = replace(step, inputs=inputs)

        def back(gradient: Tensor) -> tuple[Tensor, ...]:
            with torch.enable_grad():
                return torch.autograd.grad(self.handed(alone, result, gradient).sum(), list(inputs.values()))

        weighed: Tensor = _WayBack.apply(result, back, *step.inputs.values())  # type: ignore[no-untyped-call]
        return weighed

    def relu(self, values: Tensor) -> Tensor:
        return values.relu()

    def before_sum(self, parts: Parts) -> Parts:
        return parts

    def at_output(self) -> "Rule":
        return self


class Guided(Rule):
    """Guided backprop (Springenberg et al., 2015): a ReLU passes back only positive gradients."""

    def handed(self, step: Step, result: Tensor, gradient: Tensor) -> Tensor:
        return step.apply(step.inputs[EVIDENCE], step.weight) * gradient

    def relu(self, values: Tensor) -> Tensor:
        active = values.relu()
        active.register_hook(lambda gradient: gradient.clamp(min=0))
        return active


class DeepTaylor(Rule):
    """Deep Taylor decomposition (Montavon et al., 2017): the z⁺ rule for activations and the zᴮ rule for pixels."""

    def handed(self, step: Step, result: Tensor, gradient: Tensor) -> Tensor:
        return _Terms(step, step.inputs.values(), result).sharing(result * gradient)

    def before_sum(self, parts: Parts) -> Parts:
        signed = [x for name, x in parts.items() if name not in BOUNDED]
        if len(signed) < 2 and all(x.min() >= 0 for x in signed):
            return parts
        apart = {EVIDENCE: _total(x.clamp(min=0) for x in signed), COUNTER: _total(x.clamp(max=0) for x in signed)}
        return parts | apart


@dataclass(frozen=True)
class Lrp(Rule):
    """Layer-wise relevance propagation (Montavon et al., 2019): the epsilon, gamma and zᴮ rules.

    As published, a bias keeps its share. With `conserve`, that goes on to the terms for the unit.
    """

    gamma: float = GAMMA
    dense_gamma: float = 0.0  # in dense layers before the last
    conserve: bool = True

    def at_output(self) -> Rule:
        return replace(self, dense_gamma=0.0)

    def handed(self, step: Step, result: Tensor, gradient: Tensor) -> Tensor:
        relevance, gamma = result * gradient, self.gamma if step.convolution else self.dense_gamma
        pixels = _Terms(step, [x for name, x in step.inputs.items() if name in BOUNDED], result)
        if EVIDENCE not in step.inputs:
            return pixels.sharing(relevance)
        terms = _Terms(step, [step.inputs[EVIDENCE]], result)
        favoured = terms.positive + terms.negative + gamma * terms.supporting
        with torch.no_grad():
            sign, bias = torch.where(result < 0, -1, 1), result - terms.positive - terms.negative
            per_term = relevance / (result + gamma * (terms.supporting + sign * (sign * bias).relu()) + sign * EPSILON)
            rest = relevance - favoured * per_term
        if pixels.inputs:  # beside a state, they take what it leaves
            return favoured * per_term + pixels.sharing(rest)
        return favoured * per_term + terms.sharing(rest) if self.conserve else favoured * per_term


class _Terms:
    """For each unit, sums of its terms. Each costs a pass through the layer, so waits until it is needed."""

    def __init__(self, step: Step, inputs: Iterable[Tensor], result: Tensor) -> None:
        self.step, self.inputs, self.below_zero = step, list(inputs), result < 0

    @cached_property
    def positive(self) -> Tensor:
        return self._sum(self.step.weight.clamp(min=0), self.step.weight.clamp(max=0))

    @cached_property
    def negative(self) -> Tensor:
        return self._sum(self.step.weight.clamp(max=0), self.step.weight.clamp(min=0))

    @cached_property
    def supporting(self) -> Tensor:
        return torch.where(self.below_zero, self.negative, self.positive)

    def sharing(self, relevance: Tensor) -> Tensor:
        """Among the terms for each unit. One that owes its sign to its bias has only the others to give it to."""
        wanted = relevance != 0
        takers = self.supporting if (self.below_zero & wanted).any() else self.positive
        if ((takers == 0) & wanted).any():
            takers = torch.where(takers == 0, self.positive + self.negative, takers)
        return takers * torch.where(takers == 0, 0, relevance / takers.detach())

    def _sum(self, for_positive: Tensor, for_negative: Tensor) -> Tensor:
        """With one weight for positive inputs, and another for negative ones."""
        sums = []
        for values in self.inputs:
            least, most = values.min(), values.max()
            if least < 0 < most:
                sums.append(self.step.apply(values.clamp(min=0), for_positive))
                sums.append(self.step.apply(values.clamp(max=0), for_negative))
            else:
                sums.append(self.step.apply(values, for_negative if least < 0 else for_positive))
        return _total(sums)


class _WayBack(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, result: Tensor, back: Callable[[Tensor], Any], *_: Tensor) -> Tensor:
        context.back = back
        return result.detach()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return None, None, *context.back(gradient)


def _total(parts: Iterable[Tensor]) -> Tensor:
    first, *others = parts
    return sum(others, first)
